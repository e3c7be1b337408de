"""Gives each distinct term a number, without making a Python object of each occurrence.

Occurrences are hashed into a table by numpy, and one in each cell stands for those that equal it.
Only these, the long terms and the losers of a collision are looked up in a dictionary. So a
collision costs a little time, and never gives a wrong number.
"""

from collections import defaultdict
from itertools import count

import numpy as np
from numpy.typing import NDArray

from mailstore.search.storage.packing import Integers

_COMPARED_BYTES = 16  # of a term and the space after it, as two integers
_MASKS = np.tril(np.full((_COMPARED_BYTES + 1, _COMPARED_BYTES), 0xFF, np.uint8), -1).view("<u8")
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


class Vocabulary:
    def __init__(self) -> None:
        self.ids: defaultdict[bytes, int] = defaultdict(count().__next__)

    def read(self, tokens: bytes) -> tuple[Integers, Integers]:
        """The id of each term in turn, and its offset in `tokens`."""
        text = b" %b%b" % (tokens, b" " * _COMPARED_BYTES)
        is_space = np.frombuffer(text, np.uint8) == ord(" ")
        bounds = np.flatnonzero(is_space[1:] != is_space[:-1])
        starts, ends = bounds[::2], bounds[1::2]
        twins = _twins(memoryview(text)[1:], starts, ends)
        own = np.flatnonzero(twins == np.arange(len(twins)))
        spans = zip(starts[own].tolist(), ends[own].tolist(), strict=True)
        ids = np.empty(len(twins), np.int32)
        ids[own] = [self.ids[tokens[start:end]] for start, end in spans]
        return ids.take(twins), starts


def _twins(text: memoryview, starts: Integers, ends: Integers) -> Integers:
    """For each occurrence, one with the same bytes that is its own twin."""
    sizes = ends - starts + 1
    windows = np.ndarray(len(text) - _COMPARED_BYTES + 1, f"V{_COMPARED_BYTES}", text, strides=(1,))
    heads: NDArray[np.uint64] = windows[starts].view("<u8").reshape(-1, 2)
    heads &= _MASKS.take(sizes, axis=0, mode="clip")

    bits = len(starts).bit_length() + 1
    cells = ((heads[:, 1] * _MIXER + heads[:, 0]) * _MIXER >> np.uint64(64 - bits)).view(np.int64)
    table, each = np.empty(1 << bits, np.int32), np.arange(len(starts), dtype=np.int32)
    table[cells] = each
    twins = table.take(cells)
    differences = heads.take(twins, axis=0) ^ heads
    alone = (differences[:, 0] | differences[:, 1] != 0) | (sizes > _COMPARED_BYTES)
    return np.where(alone, each, twins)
