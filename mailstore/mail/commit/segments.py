"""The upkeep of segments, which keeps every slice short. No answer depends on it.

A segment that has grown too large is *split*: that only changes the ruler. Segments
with many dead rows, or neighbours with few live ones, are *rewritten*: their live rows are copied
to a fresh generation. Cassandra passes over deleted rows one by one until it compacts them, even
under a range delete, but a slice of the new generation never meets them.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mailstore.engines.port import DeleteRange
from mailstore.mail.commit.plan import Plan, row_writes
from mailstore.mail.model.rulers import Recounts, Ruler, Segment
from mailstore.schema.tables.mail import COLLECTION_INDEX, RULERS

# How many times its size a segment may reach while splits are put off. A split reads its whole
# segment and takes a commit, so a few, into many pieces, cost less.
_OVERFILL = 8


class Stretch(NamedTuple):
    """Neighbouring segments of one view, to be cut anew."""

    view: int
    indexes: range
    rewrite: bool


def needs_upkeep(plan: Plan, ruler: Ruler, changed: Recounts) -> bool:
    tuning = plan.store.worker.tuning
    size, overfill = tuning.segment_size, _OVERFILL if plan.puts_off_splits else 1
    for index, (live, dead) in changed.items():
        if live > size * overfill or _is_decayed(live, dead, size):
            return True
        if live <= size // 8 and any(
            live + ruler[other].live <= size // 8
            for other in (index - 1, index + 1)
            if 0 <= other < len(ruler)
        ):
            return True
    return ruler.is_loose(tuning.strip_size)


async def rebalance(plan: Plan, views: Iterable[int]) -> set[int]:
    """Plans as much upkeep as fits one commit, and gives the views that need more."""
    tuning = plan.store.worker.tuning
    room, chosen, left = tuning.max_writes // 2, [], set()
    for view, ruler in (await plan.rulers(views)).items():
        segments = ruler.segments()
        if ruler.is_loose(tuning.strip_size):
            left.add(view)
            if room > 0:
                set_segments(plan, view, ruler, segments, joins=room // 2 + 1)
                room -= len(ruler.strips)
            continue
        for stretch in _stretches(view, segments, tuning.segment_size):
            if room <= 0:
                left.add(view)
                break
            chosen.append(stretch)
            live = sum(segments[index].live for index in stretch.indexes)
            room -= 2 * len(stretch.indexes) + (live if stretch.rewrite else live // 8)
            room -= tuning.strip_size // 2  # for the bytes of the strip that is written again
    await recut(plan, chosen)
    return left


async def recut(plan: Plan, stretches: Sequence[Stretch]) -> None:
    """Counts and cuts stretches anew from their rows. They are in order, and do not overlap.

    The commit must change no entry of these views.
    """
    rulers = await plan.rulers({stretch.view for stretch in stretches})
    found = await asyncio.gather(*(_keys(plan, s, rulers[s.view]) for s in stretches))
    edited = {view: ruler.segments() for view, ruler in rulers.items()}
    for stretch, keys in reversed(list(zip(stretches, found, strict=True))):
        indexes = stretch.indexes
        new = _replace(plan, stretch, rulers[stretch.view], keys)
        edited[stretch.view][indexes.start : indexes.stop] = new
    for view, segments in edited.items():
        set_segments(plan, view, rulers[view], segments)


def set_segments(
    plan: Plan, view: int, old: Ruler, segments: Sequence[Segment], joins: int = 0
) -> None:
    """Writes the strips that differ from those of the view's `old` ruler."""
    new = old.repacked(segments, plan.store.worker.tuning.strip_size, joins)
    stored, kept = set(old.strips), {strip.first for strip in new.strips}
    plan.write(
        *row_writes(
            RULERS,
            [(view, *strip) for strip in new.strips if strip not in stored],
            [(view, strip.first) for strip in old.strips if strip.first not in kept],
        )
    )
    plan.set_ruler(view, new)


def _is_decayed(live: int, dead: int, size: int) -> bool:
    """Waiting for three dead rows to a live one keeps the copying to a third of the deleting."""
    return dead > size or (dead >= size // 4 and dead > 3 * live)


def _stretches(view: int, segments: Sequence[Segment], size: int) -> Iterator[Stretch]:
    start = 0
    while start < len(segments):
        stop, live = start + 1, segments[start].live
        while stop < len(segments) and live + segments[stop].live <= size // 8:
            live += segments[stop].live
            stop += 1
        rewrite = stop - start > 1 or _is_decayed(live, segments[start].dead, size)
        if rewrite or live > size:
            yield Stretch(view, range(start, stop), rewrite)
        start = stop


async def _keys(plan: Plan, stretch: Stretch, ruler: Ruler) -> list[bytes]:
    slices = await asyncio.gather(
        *(
            plan.keys(stretch.view, ruler[i].generation, ruler[i].first, ruler.end(i))
            for i in stretch.indexes
        )
    )
    return [key for keys in slices for key in keys]


def _replace(plan: Plan, stretch: Stretch, ruler: Ruler, keys: list[bytes]) -> list[Segment]:
    view, indexes, rewrite = stretch
    old = [ruler[index] for index in indexes]
    generation = plan.seq if rewrite else old[0].generation
    size = plan.store.worker.tuning.segment_size
    pieces = len(keys) // (size // 2) if len(keys) > size else 1
    cuts = [len(keys) * piece // pieces for piece in range(pieces + 1)]
    # Where a split segment's dead rows lie is unknown, so each piece answers for all of them.
    dead = 0 if rewrite else old[0].dead
    new = [
        Segment(keys[start] if start else old[0].first, generation, stop - start, dead)
        for start, stop in pairwise(cuts)
    ]
    if rewrite:
        copies = [(view, generation, key, True) for key in keys]
        plan.write(*row_writes(COLLECTION_INDEX, copies, []))
        for index, segment in zip(indexes, old, strict=True):
            prefix = (view, segment.generation)
            plan.write(DeleteRange(COLLECTION_INDEX, prefix, segment.first, ruler.end(index)))
    return new
