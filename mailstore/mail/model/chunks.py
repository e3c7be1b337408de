"""A body as it is stored. Each chunk is its own zstd frame, so a range costs only its chunks."""

from collections.abc import Sequence

import zstandard

CHUNK_BYTES = 256 << 10  # of the raw message


def compress(raw: bytes) -> tuple[bytes, ...]:
    frame_of, view = zstandard.ZstdCompressor(3).compress, memoryview(raw)
    return tuple(frame_of(view[at : at + CHUNK_BYTES]) for at in starts(len(raw) or 1))


def decompress(chunks: Sequence[bytes]) -> bytes:
    """It also takes a whole body of format 1, which is one frame cut into chunks."""
    if len(chunks) == 1:
        return zstandard.decompress(chunks[0])
    frames = zstandard.ZstdDecompressor().stream_reader(b"".join(chunks), read_across_frames=True)
    return frames.readall()


def rough_size(chunks: Sequence[bytes]) -> int:
    return max(zstandard.frame_content_size(chunks[0]), (len(chunks) - 1) * CHUNK_BYTES)


def starts(size: int) -> range:
    return range(0, size, CHUNK_BYTES)
