"""A ruler cuts a view into segments and counts each, so a position costs one slice.

A segment is the index rows of its generation from its first key up to the next segment's. A
slice never leaves its segment, and so never passes the dead rows of an earlier generation.
"""

from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from mailstore.mail.model.orders import LOWEST_KEY, PAST_ALL_KEYS

_SEGMENT_BYTES = 250  # in memory, with its share of the two lists


class Segment(NamedTuple):
    first: bytes
    generation: int  # the commit that last rewrote it
    live: int
    dead: int


class Ruler:
    """Immutable, so that snapshots can share it."""

    def __init__(self, segments: list[Segment], firsts: list[bytes] | None = None) -> None:
        self.segments = segments or [Segment(LOWEST_KEY, 0, 0, 0)]
        self.firsts = firsts or [segment.first for segment in self.segments]

    @cached_property
    def starts(self) -> list[int]:
        """The position of each segment's first row, and then the total."""
        return list(accumulate([segment.live for segment in self.segments], initial=0))

    @property
    def memory(self) -> int:
        return _SEGMENT_BYTES * len(self.segments)

    def holding(self, key: bytes) -> int:
        return max(bisect_right(self.firsts, key) - 1, 0)

    def end(self, index: int) -> bytes:
        return self.firsts[index + 1] if index + 1 < len(self.firsts) else PAST_ALL_KEYS

    def recounted(self, changed: Mapping[int, Segment]) -> "Ruler":
        segments = self.segments.copy()
        for index, segment in changed.items():
            segments[index] = segment
        return Ruler(segments, self.firsts)
