"""Which bytes of a message go to the object store, and the recipes that bring them back.

Each large part is a blob, decoded if it is base64 that can be written again byte for byte. So a
file is the same blob whatever its name, its line length and its line endings. The rest of the
body, if that is large too, is one more blob. The message's header stays in the store.
"""

import binascii
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import NamedTuple

import zstandard

from mailstore.mail.model import chunks, recipes
from mailstore.mail.model.outlines import Outline
from mailstore.mail.model.recipes import BLOCK_BYTES, Block, Lines, Recipe, Slice
from mailstore.mime.line_ends import crlf_size
from mailstore.mime.parts import Part

# Compressed. For less, the request and the rows of a blob take months to pay for themselves.
MIN_BLOB_BYTES = 8 << 10
MAX_PARTS = 32  # the largest of a message; its others go with the rest
_MIN_GAP_BYTES = 512  # less between two parts is a boundary and a header
_MIN_WIDTH = 16  # narrower lines would be slow to write again
_BLOCK_CHARACTERS = BLOCK_BYTES // 3 * 4
_FIRST_LINE = re.compile(rb"[A-Za-z0-9+/]{%d,998}(\r?\n)?" % _MIN_WIDTH)


class _Placed(NamedTuple):
    """A block, and where it lies in the message."""

    span: range
    lines: Lines | None
    content: bytes | memoryview


class Blob(NamedTuple):
    digest: str  # of its data
    data: bytes
    blocks: list[tuple[range, Lines | None, range]]  # in the message, as what, and in the data


def split(raw: bytes, outline: Outline) -> list[Blob]:
    bodies = [part.body for part in _leaves(outline.root) if len(part.body) >= MIN_BLOB_BYTES]
    blobs, gaps, end = [], [], _place_of(raw, outline, outline.root.body_start)
    for body in sorted(sorted(bodies, key=len)[-MAX_PARTS:], key=lambda body: body.start):
        span = range(_place_of(raw, outline, body.start), _place_of(raw, outline, body.stop))
        try:
            blob = _blob_of(_decoded(raw, span))
        except ValueError:
            blob = _blob_of(_verbatim(raw, [span]))
        if len(blob.data) >= MIN_BLOB_BYTES:
            blobs.append(blob)
            gaps.append(range(end, span.start))
            end = span.stop
    gaps.append(range(end, len(raw)))
    rest = _blob_of(_verbatim(raw, [gap for gap in gaps if len(gap) >= _MIN_GAP_BYTES]))
    return [*blobs, rest] if len(rest.data) >= MIN_BLOB_BYTES else blobs


def recipes_for(raw: bytes, blobs: Iterable[Blob], names: Mapping[str, str]) -> dict[int, bytes]:
    """By number, for the chunks that the blobs have a share in. `names` are by digest."""
    slices: dict[int, list[tuple[int, Slice]]] = {}
    for blob in blobs:
        for span, lines, frame in blob.blocks:
            block = Block(names[blob.digest], frame.start, frame.stop)
            for number in range(span[0] // chunks.CHUNK_BYTES, span[-1] // chunks.CHUNK_BYTES + 1):
                start = max(span.start, number * chunks.CHUNK_BYTES)
                stop = min(span.stop, (number + 1) * chunks.CHUNK_BYTES)
                piece = Slice(block, lines, start - span.start, stop - span.start)
                slices.setdefault(number, []).append((start, piece))
    return {number: _recipe(raw, number, placed) for number, placed in slices.items()}


def _recipe(raw: bytes, number: int, slices: list[tuple[int, Slice]]) -> bytes:
    at, end = number * chunks.CHUNK_BYTES, (number + 1) * chunks.CHUNK_BYTES
    digest = recipes.digest_of(memoryview(raw)[at:end])
    pieces: list[bytes | Slice] = []
    for start, piece in sorted(slices, key=lambda each: each[0]):
        pieces += [raw[at:start], piece]
        at = start + piece.stop - piece.start
    return recipes.encode(Recipe(digest, [piece for piece in (*pieces, raw[at:end]) if piece]))


def _leaves(part: Part) -> Iterator[Part]:
    if not part.children:
        yield part
    for child in part.children:
        yield from _leaves(child)


def _place_of(raw: bytes, outline: Outline, offset: int) -> int:
    """Where an offset of the outline, which counts CRLF, is in the raw bytes."""
    if outline.chunk_ends[-1] == len(raw):
        return offset
    number = bisect_right(outline.chunk_ends, offset, hi=len(outline.chunk_ends) - 1)
    start, before = number * chunks.CHUNK_BYTES, outline.chunk_ends[number - 1] if number else 0
    ends = range(start, min(start + chunks.CHUNK_BYTES, len(raw)))
    return start + bisect_left(ends, offset - before, key=lambda end: crlf_size(raw, start, end))


def _verbatim(raw: bytes, spans: Iterable[range]) -> Iterator[_Placed]:
    for span in spans:
        for at in range(0, len(span), BLOCK_BYTES):
            block = span[at : at + BLOCK_BYTES]
            yield _Placed(block, None, memoryview(raw)[block.start : block.stop])


def _decoded(raw: bytes, span: range) -> Iterator[_Placed]:
    """Raises ValueError unless these bytes are base64 in even lines."""
    tail = raw[max(span.start, span.stop - 1000) : span.stop]
    span = span[: len(span) - len(tail) + len(tail.rstrip())]
    if not (first := _FIRST_LINE.match(raw, span.start, span.stop)):
        raise ValueError("not base64")
    ending = first[1] or b""
    width = len(first[0]) - len(ending)

    def place_of(characters: int) -> int:
        return characters + characters // width * len(ending)

    at = 0
    while block := span[place_of(at) : place_of(at + _BLOCK_CHARACTERS)]:
        text, lines = raw[block.start : block.stop], Lines(width, ending, at % width)
        content = binascii.a2b_base64(text)
        if not recipes.as_base64(content, lines).startswith(text):
            raise ValueError("not the base64 that would be written")
        yield _Placed(block, lines, content)
        at += _BLOCK_CHARACTERS


def _blob_of(placed: Iterable[_Placed]) -> Blob:
    """Its frames use no dictionary, so that a file stays the same blob from release to release."""
    compressor, frames, blocks, size = zstandard.ZstdCompressor(6), [], [], 0
    digest = sha256()
    for span, lines, content in placed:
        frames.append(frame := compressor.compress(content))
        digest.update(frame)
        blocks.append((span, lines, range(size, size + len(frame))))
        size += len(frame)
    return Blob(digest.hexdigest(), b"".join(frames), blocks)
