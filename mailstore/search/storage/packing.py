"""Arrays of integers as compressed bytes.

An array is stored as planes: all its lowest bytes, then all the next, as far as its largest value
needs. Each plane is a zstd block with an entropy code of its own, which comes close to bit packing
in size and leaves all the work to C.
"""

import struct
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Planes = NDArray[np.uint8]

_SHAPE = struct.Struct("<BI")  # planes, values


def pack(*parts: Integers | bytes) -> bytes:
    arrays = [_planes(part) for part in parts]
    record = bytes([len(arrays)]) + b"".join(_SHAPE.pack(*array.shape) for array in arrays)
    size = sum(array.size for array in arrays)
    compressor = zstandard.ZstdCompressor(level=1).compressobj(size)
    output = [record]
    for array in arrays:
        for plane in array:
            output.append(compressor.compress(plane.tobytes()))
            output.append(compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK))
    return b"".join([*output, compressor.flush()])


def unpack(data: bytes) -> list[Planes]:
    """The parts, of which `integers` need widen only the stretch that is wanted."""
    end = 1 + data[0] * _SHAPE.size
    rest = np.frombuffer(zstandard.decompress(data[end:]), np.uint8)
    parts = []
    for width, length in _SHAPE.iter_unpack(data[1:end]):
        parts.append(rest[: width * length].reshape(width, length))
        rest = rest[width * length :]
    return parts


def integers(planes: Planes, start: int = 0, end: int | None = None) -> Integers:
    values = planes[-1, start:end].astype(np.int64)
    for plane in planes[-2::-1, start:end]:
        values <<= 8
        values |= plane
    return values


def _planes(part: Integers | bytes) -> Planes:
    if isinstance(part, bytes):
        return np.frombuffer(part, np.uint8).reshape(1, -1)
    values = np.ascontiguousarray(part, "<i8")
    width = max(1, (int(values.view("<u8").max(initial=0)).bit_length() + 7) // 8)
    return values.view(np.uint8).reshape(-1, 8).T[:width]
