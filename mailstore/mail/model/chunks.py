"""A body as it is stored. Each chunk is its own zstd frame, so a range costs only its chunks."""

import threading
from collections.abc import Sequence
from importlib.resources import files

import zstandard

CHUNK_BYTES = 256 << 10  # of the raw message

# Common phrases of mail, which every frame may quote. Stored frames cannot be read without these
# very bytes, so the file must never change. A frame that was made without it reads the same.
DICTIONARY = zstandard.ZstdCompressionDict(
    b"\r\n".join(files(__package__).joinpath("dictionary.txt").read_bytes().splitlines()),
    zstandard.DICT_TYPE_RAWCONTENT,
)


class _Contexts(threading.local):
    """Making one costs as much as using it on a small message, and threads cannot share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(3, DICTIONARY)
        self.decompressor = zstandard.ZstdDecompressor(DICTIONARY)


_contexts = _Contexts()


def frame_of(data: bytes | memoryview) -> bytes:
    return _contexts.compressor.compress(data)


def compress(raw: bytes) -> tuple[bytes, ...]:
    view = memoryview(raw)
    return tuple([frame_of(view[at : at + CHUNK_BYTES]) for at in starts(len(raw) or 1)])


def decompress(chunks: Sequence[bytes]) -> bytes:
    """It also takes a whole body of format 1, which is one frame cut into chunks."""
    if len(chunks) == 1:
        return _contexts.decompressor.decompress(chunks[0])
    decompressor = zstandard.ZstdDecompressor(DICTIONARY)
    return decompressor.stream_reader(b"".join(chunks), read_across_frames=True).readall()


def rough_size(chunks: Sequence[bytes]) -> int:
    return max(zstandard.frame_content_size(chunks[0]), (len(chunks) - 1) * CHUNK_BYTES)


def starts(size: int) -> range:
    return range(0, size, CHUNK_BYTES)
