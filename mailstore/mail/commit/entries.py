"""Putting keys into views and taking them out, with the counts in their rulers."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping

from mailstore.engines.port import Key, Put, Row
from mailstore.mail.commit.plan import Plan, row_writes
from mailstore.mail.commit.segments import needs_upkeep
from mailstore.mail.model.rulers import Ruler, Segment
from mailstore.schema.tables.mail import COLLECTION_INDEX, RULERS

_COUNTS = RULERS.columns[:-1]  # all but the bounds of the later segments


async def plan_entries(
    plan: Plan, gone: Mapping[int, set[bytes]], come: Mapping[int, set[bytes]]
) -> set[int]:
    """Takes keys out of views and puts others in. Gives the views that then need upkeep."""
    puts: list[Row] = []
    deletes: list[Key] = []
    recounted: list[Row] = []
    unbalanced = set()
    for view, old in (await plan.rulers(gone.keys() | come.keys())).items():
        counts: dict[int, tuple[int, int]] = {}
        for index, (_, generation, live, dead), keys in _by_segment(old, gone.get(view, ())):
            deletes += [(view, generation, key) for key in keys]
            counts[index] = live - len(keys), dead + len(keys)
        for index, (_, generation, live, dead), keys in _by_segment(old, come.get(view, ())):
            puts += [(view, generation, key, True) for key in keys]
            live, dead = counts.get(index, (live, dead))
            counts[index] = live + len(keys), dead
        new = old.recounted(counts)
        plan.set_ruler(view, new, counts)
        pairs = zip(old.strips, new.strips, strict=True)
        recounted += [(view, *strip[:-1]) for before, strip in pairs if strip is not before]
        if needs_upkeep(plan, new, counts):
            unbalanced.add(view)
    plan.write(*row_writes(COLLECTION_INDEX, puts, deletes))
    if recounted:
        plan.write(Put(RULERS, recounted, _COUNTS))
    return unbalanced


def _by_segment(ruler: Ruler, keys: Iterable[bytes]) -> Iterator[tuple[int, Segment, list[bytes]]]:
    ordered, start = sorted(keys), 0
    while start < len(ordered):
        index, stop = ruler.holding(ordered[start]), start + 1
        if stop < len(ordered):
            stop = bisect_left(ordered, ruler.end(index), stop)
        yield index, ruler[index], ordered[start:stop]
        start = stop
