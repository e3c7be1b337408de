"""The upkeep of segments, which keeps every slice short. No answer depends on it.

A segment that has grown too large is *split*: that adds ruler rows and moves nothing. Segments
with many dead rows, or neighbours with few live ones, are *rewritten*: their live rows are copied
to a fresh generation. Cassandra passes over deleted rows one by one until it compacts them, even
under a range delete, but a slice of the new generation never meets them.
"""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mailstore.engines.port import DeleteRange, Key
from mailstore.mail.commit.plan import Plan, row_writes
from mailstore.mail.model.rulers import Ruler, Segment
from mailstore.schema.tables.mail import COLLECTION_INDEX, RULERS


class Stretch(NamedTuple):
    """Neighbouring segments of one view, to be cut anew."""

    view: int
    indexes: range
    rewrite: bool


def needs_upkeep(ruler: Ruler, changed: Iterable[int], size: int) -> bool:
    segments = ruler.segments
    for index in changed:
        segment = segments[index]
        if segment.live > size or _is_decayed(segment, size):
            return True
        if segment.live <= size // 8 and any(
            segment.live + segments[other].live <= size // 8
            for other in (index - 1, index + 1)
            if 0 <= other < len(segments)
        ):
            return True
    return False


async def rebalance(plan: Plan, views: Iterable[int]) -> set[int]:
    """Plans as much upkeep as fits one commit, and gives the views that need more."""
    tuning = plan.store.worker.tuning
    room, chosen, left = tuning.max_writes // 2, [], set()
    for view, ruler in (await plan.rulers(views)).items():
        for stretch in _stretches(view, ruler, tuning.segment_size):
            if room <= 0:
                left.add(view)
                break
            chosen.append(stretch)
            live = sum(ruler.segments[index].live for index in stretch.indexes)
            room -= 2 * len(stretch.indexes) + (live if stretch.rewrite else live // 8)
    await recut(plan, chosen)
    return left


async def recut(plan: Plan, stretches: Sequence[Stretch]) -> None:
    """Counts and cuts stretches anew from their rows. They are in order, and do not overlap.

    The commit must change no entry of these views.
    """
    rulers = await plan.rulers({stretch.view for stretch in stretches})
    found = await asyncio.gather(*(_keys(plan, s, rulers[s.view]) for s in stretches))
    edited = {view: ruler.segments.copy() for view, ruler in rulers.items()}
    for stretch, keys in reversed(list(zip(stretches, found, strict=True))):
        indexes = stretch.indexes
        new = _replace(plan, stretch, rulers[stretch.view], keys)
        edited[stretch.view][indexes.start : indexes.stop] = new
    for view, segments in edited.items():
        plan.set_ruler(view, Ruler(segments))


def _is_decayed(segment: Segment, size: int) -> bool:
    """Waiting for three dead rows to a live one keeps the copying to a third of the deleting."""
    return segment.dead > size or (segment.dead >= size // 4 and segment.dead > 3 * segment.live)


def _stretches(view: int, ruler: Ruler, size: int) -> Iterator[Stretch]:
    segments, start = ruler.segments, 0
    while start < len(segments):
        stop, live = start + 1, segments[start].live
        while stop < len(segments) and live + segments[stop].live <= size // 8:
            live += segments[stop].live
            stop += 1
        rewrite = stop - start > 1 or _is_decayed(segments[start], size)
        if rewrite or live > size:
            yield Stretch(view, range(start, stop), rewrite)
        start = stop


async def _keys(plan: Plan, stretch: Stretch, ruler: Ruler) -> list[bytes]:
    slices = await asyncio.gather(
        *(
            plan.keys(stretch.view, ruler.segments[i].generation, ruler.firsts[i], ruler.end(i))
            for i in stretch.indexes
        )
    )
    return [key for keys in slices for key in keys]


def _replace(plan: Plan, stretch: Stretch, ruler: Ruler, keys: list[bytes]) -> list[Segment]:
    view, indexes, rewrite = stretch
    old = ruler.segments[indexes.start : indexes.stop]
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
    kept = {segment.first for segment in new}
    gone: list[Key] = [(view, segment.first) for segment in old if segment.first not in kept]
    plan.write(*row_writes(RULERS, [(view, *segment) for segment in new], gone))
    if rewrite:
        copies = [(view, generation, key, True) for key in keys]
        plan.write(*row_writes(COLLECTION_INDEX, copies, []))
        for index, segment in zip(indexes, old, strict=True):
            prefix = (view, segment.generation)
            plan.write(DeleteRange(COLLECTION_INDEX, prefix, segment.first, ruler.end(index)))
    return new
