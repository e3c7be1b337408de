"""Compressed files as streams: whole archives, and the single messages that Dovecot compresses.

A small file can expand without bound, so every decompressor gives its output a piece at a time.
The file objects of bz2, lzma and zstandard are of no use here: they can take a damaged or
truncated frame for the end.
"""

import bz2
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lz4.block
import zstandard

from mailstore.transfer.disk.streams import CHUNK, Stream, Unreadable

SUFFIX = r"\.(?:gz|bz2|xz|zst)"

_DOVECOT_LZ4 = b"Dovecot-LZ4\r*\x9b\xc5"
_MAX_LZ4_BLOCK = 2**20  # as in Dovecot's own reader
_MAX_XZ_MEMORY = 2**27  # `xz -9` needs half of it

Reader = Callable[[Stream], Iterator[bytes]]


def is_compressed(start: bytes) -> bool:
    return _reader(start) is not None


def without_suffix(name: str) -> str:
    return re.sub(f"(?i){SUFFIX}$", "", name)


def decompressed(stream: Stream) -> Callable[[int], bytes]:
    """Reads up to so many bytes of what a stream that `is_compressed` holds."""
    read = _reader(stream.peek(len(_DOVECOT_LZ4)))
    assert read
    pieces, held = filter(None, read(stream)), memoryview(b"")

    def pull(size: int) -> bytes:
        nonlocal held
        try:
            held = held or memoryview(next(pieces, b""))
        except (lzma.LZMAError, zstandard.ZstdError, lz4.block.LZ4BlockError) as error:
            raise Unreadable(stream.name, f"is damaged: {error}") from None
        data, held = held[:size], held[size:]
        return bytes(data)

    return pull


def _frames(
    new: Callable[[], Any],
    expand: Callable[[Any, bytes], Iterator[bytes]],
    step: int,
    stream: Stream,
) -> Iterator[bytes]:
    """Frames may follow one another, with zeros between. `step` bytes are given at a time."""
    decompressor = None
    while chunk := stream.read():
        for at in range(0, len(chunk), step):
            data = chunk[at : at + step]
            while data := data if decompressor else data.lstrip(b"\0"):
                decompressor = decompressor or new()
                yield from expand(decompressor, data)
                if not decompressor.eof:
                    break
                data, decompressor = decompressor.unused_data, None
    if decompressor:
        raise EOFError


def _at_once(decompressor: Any, data: bytes) -> Iterator[bytes]:
    yield decompressor.decompress(data)


def _in_chunks(
    decompressor: bz2.BZ2Decompressor | lzma.LZMADecompressor, data: bytes
) -> Iterator[bytes]:
    while piece := decompressor.decompress(data, CHUNK):
        yield piece
        if decompressor.eof:
            return
        data = b""


def _dovecot_lz4(stream: Stream) -> Iterator[bytes]:
    """The magic and the largest size of a block's content, then each block after its length."""

    def exactly(size: int) -> bytes:
        if len(data := stream.read_fully(size)) < size:
            raise EOFError
        return data

    def length(limit: int) -> int:
        if not 0 < (found := int.from_bytes(exactly(4))) <= limit:
            raise Unreadable(stream.name, "is damaged: a block in it has an impossible length")
        return found

    exactly(len(_DOVECOT_LZ4))
    largest = length(_MAX_LZ4_BLOCK)
    while stream.peek(1):
        yield lz4.block.decompress(exactly(length(2 * _MAX_LZ4_BLOCK)), uncompressed_size=largest)


# gzip expands at most a thousandfold and zstd 32,768-fold, so their steps give at most 16 MiB.
_READERS: dict[bytes, Reader] = {
    rb"\x1f\x8b\x08": partial(_frames, partial(zlib.decompressobj, wbits=31), _at_once, 2**13),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(
        _frames, lambda: zstandard.ZstdDecompressor().decompressobj(), _at_once, 2**9
    ),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": partial(_frames, bz2.BZ2Decompressor, _in_chunks, 2**13),
    rb"\xfd7zXZ\0": partial(
        _frames, partial(lzma.LZMADecompressor, memlimit=_MAX_XZ_MEMORY), _in_chunks, 2**13
    ),
    re.escape(_DOVECOT_LZ4): _dovecot_lz4,
}
_MAGIC = re.compile(b"|".join(b"(%b)" % magic for magic in _READERS))


def _reader(start: bytes) -> Reader | None:
    match = _MAGIC.match(start)
    return list(_READERS.values())[match.lastindex - 1] if match and match.lastindex else None
