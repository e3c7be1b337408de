"""A ruler cuts a view into segments and counts each, so a position costs one slice.

A segment is the index rows of its generation from its first key up to the next segment's. A
slice never leaves its segment, and so never passes the dead rows of an earlier generation.

Neighbouring segments are packed into *strips*, each of which is one stored row. A ruler stays in
that form in memory, and unpacks only the strips that are asked about.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import Raw, msgpack

from mailstore.mail.model.orders import LOWEST_KEY, PAST_ALL_KEYS

Recounts = Mapping[int, tuple[int, int]]  # live and dead rows, by the index of their segment

_STRIP_BYTES = 400  # in memory, apart from its packed values
_RULER_BYTES = 500
_UNPACKED_STRIPS = 256  # that a process keeps at hand
_first_list = msgpack.Decoder(tuple[list[int], Raw]).decode
_second_list = msgpack.Decoder(tuple[Raw, list[int]]).decode


class Segment(NamedTuple):
    first: bytes
    generation: int  # the commit that last rewrote it
    live: int
    dead: int


class Strip(NamedTuple):
    """A segment, and any that follow it. Their counts change often, and their bounds seldom."""

    first: bytes
    generation: int
    live: int
    dead: int
    later_counts: bytes = b""
    later_bounds: bytes = b""

    @classmethod
    def of(cls, segments: Sequence[Segment]) -> "Strip":
        firsts, generations, lives, deads = zip(*segments, strict=True)
        return cls(*segments[0], _pack_later(lives, deads), _pack_later(firsts, generations))

    def segments(self) -> list[Segment]:
        return list(map(Segment, *_unpack(self)))

    def recounted(self, changed: Recounts) -> "Strip":
        _, _, *counts = _unpack(self)
        lives, deads = map(list, counts)
        for index, (live, dead) in changed.items():
            lives[index], deads[index] = live, dead
        later = _pack_later(lives, deads)
        return Strip(self.first, self.generation, lives[0], deads[0], later, self.later_bounds)


class _Unpacked(NamedTuple):
    firsts: Sequence[bytes]
    generations: Sequence[int]
    lives: Sequence[int]
    deads: Sequence[int]


def _pack_later(one: Sequence[object], other: Sequence[object]) -> bytes:
    return msgpack.encode((one[1:], other[1:])) if len(one) > 1 else b""


@lru_cache(_UNPACKED_STRIPS)
def _unpack(strip: Strip) -> _Unpacked:
    firsts, generations = msgpack.decode(strip.later_bounds) if strip.later_bounds else ((), ())
    lives, deads = msgpack.decode(strip.later_counts) if strip.later_counts else ([], [])
    if len(lives) != (size := len(firsts)):  # a replica can have counts without the split before
        lives, deads = [*lives, *[0] * size][:size], [*deads, *[0] * size][:size]
    return _Unpacked(
        (strip.first, *firsts),
        (strip.generation, *generations),
        (strip.live, *lives),
        (strip.dead, *deads),
    )


def _measure(strip: Strip) -> tuple[int, int]:
    """How many segments and live rows it has. It passes over the keys, which are most of it."""
    later = len(_second_list(strip.later_bounds)[1]) if strip.later_bounds else 0
    lives = _first_list(strip.later_counts)[0][:later] if strip.later_counts else ()
    return 1 + later, strip.live + sum(lives)


class Ruler:
    """Immutable, so that snapshots can share it. Segments are named by their index."""

    __slots__ = ("_firsts", "_indexes", "_measures", "_starts", "memory", "strips")

    def __init__(
        self, strips: Iterable[Strip] = (), measures: list[tuple[int, int]] | None = None
    ) -> None:
        self.strips = list(strips) or [Strip(LOWEST_KEY, 0, 0, 0)]
        self._measures = measures or list(map(_measure, self.strips))
        self._firsts, *_, counts, bounds = zip(*self.strips, strict=True)
        sizes, lives = zip(*self._measures, strict=True)
        # Of each strip's first segment, and then of the end.
        self._indexes = list(accumulate(sizes, initial=0))
        self._starts = list(accumulate(lives, initial=0))
        packed = sum(map(len, counts + bounds))
        self.memory = _RULER_BYTES + _STRIP_BYTES * len(self.strips) + packed

    def __len__(self) -> int:
        return self._indexes[-1]

    def __getitem__(self, index: int) -> Segment:
        at, place = self._find(index)
        firsts, generations, lives, deads = _unpack(self.strips[at])
        return Segment(firsts[place], generations[place], lives[place], deads[place])

    @property
    def total(self) -> int:
        return self._starts[-1]

    def segments(self) -> list[Segment]:
        return [segment for strip in self.strips for segment in strip.segments()]

    def holding(self, key: bytes) -> int:
        at = max(bisect_right(self._firsts, key) - 1, 0)
        return self._indexes[at] + max(bisect_right(_unpack(self.strips[at]).firsts, key) - 1, 0)

    def at(self, position: int) -> int:
        """The segment that has the row at a position, which lies within the total."""
        at = bisect_right(self._starts, position) - 1
        ends = list(accumulate(_unpack(self.strips[at]).lives))
        return self._indexes[at] + bisect_right(ends, position - self._starts[at])

    def start(self, index: int) -> int:
        """The position of a segment's first row."""
        at, place = self._find(index)
        return self._starts[at] + sum(_unpack(self.strips[at]).lives[:place])

    def end(self, index: int) -> bytes:
        return self[index + 1].first if index + 1 < len(self) else PAST_ALL_KEYS

    def recounted(self, changed: Recounts) -> "Ruler":
        by_strip: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
        for index, counts in changed.items():
            at, place = self._find(index)
            by_strip[at][place] = counts
        strips, measures = self.strips.copy(), self._measures.copy()
        for at, edits in by_strip.items():
            lives, (size, live) = _unpack(strips[at]).lives, measures[at]
            measures[at] = size, live + sum([new - lives[n] for n, (new, _) in edits.items()])
            strips[at] = strips[at].recounted(edits)
        return Ruler(strips, measures)

    def is_loose(self, strip_size: int) -> bool:
        """Whether two neighbouring strips are so short that they should be one."""
        return any(a + b <= strip_size // 2 for (a, _), (b, _) in pairwise(self._measures))

    def repacked(self, segments: Sequence[Segment], strip_size: int, joins: int) -> "Ruler":
        """A ruler of `segments` whose strips begin where these do, so that few rows differ.

        A strip that has grown too long is cut, and up to `joins` short ones join the one before.
        """
        firsts = set(self._firsts)
        starts = [n for n, segment in enumerate(segments) if n == 0 or segment.first in firsts]
        cuts: list[int] = []
        for start, stop in pairwise([*starts, len(segments)]):
            if joins and cuts and stop - cuts[-1] <= strip_size // 2:
                joins -= 1
            else:
                size = stop - start
                pieces = size // (strip_size // 2) if size > strip_size else 1
                cuts += [start + size * piece // pieces for piece in range(pieces)]
        return Ruler(Strip.of(segments[a:b]) for a, b in pairwise([*cuts, len(segments)]))

    def _find(self, index: int) -> tuple[int, int]:
        """A segment's strip, and its place there."""
        at = bisect_right(self._indexes, index) - 1
        return at, index - self._indexes[at]
