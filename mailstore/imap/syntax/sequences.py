"""Sets of sequence numbers or UIDs, such as `1:4,7,9:*`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pyroaring import AbstractBitMap, BitMap

STAR = 0  # the highest number in use


@dataclass(frozen=True, slots=True)
class SequenceSet:
    ranges: tuple[tuple[int, int], ...]  # as they were written

    def spans(self, last: int) -> Iterator[tuple[int, int]]:
        """The ranges in order, each from low to high, and none touching another."""
        low = high = -1
        for start, end in sorted(sorted((a or last, b or last)) for a, b in self.ranges):
            if start > high + 1:
                if high > 0:
                    yield low, high
                low = start
            low, high = max(low, 1), max(high, end)
        if high > 0:
            yield low, high

    def up_to(self, last: int) -> BitMap:
        """Its numbers, where `last` is the highest there is."""
        numbers = BitMap()
        for low, high in self.spans(last):
            if low <= last:
                numbers.add_range(low, min(high, last) + 1)
        return numbers


SAVED = SequenceSet(())  # `$`, the result that a search saved (RFC 5182)


def format_set(numbers: AbstractBitMap | Sequence[int] | NDArray[np.uint32]) -> str:
    """In the order given, with each ascending run as a range."""
    values = np.asarray(
        numbers.to_array() if isinstance(numbers, AbstractBitMap) else numbers, np.int64
    )
    if not len(values):
        return ""
    breaks = np.flatnonzero(np.diff(values) != 1)
    firsts, lasts = values[np.append(0, breaks + 1)], values[np.append(breaks, -1)]
    return ",".join(
        str(first) if first == last else f"{first}:{last}"
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
    )
