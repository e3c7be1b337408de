"""From a plan to its writes: the rows that it replaced, and the difference in their facts."""

import asyncio
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from mailstore.engines.port import Key, Put, Row, Write
from mailstore.mailbox import rows
from mailstore.mailbox.facts import facts_of
from mailstore.mailbox.members import plan_bits
from mailstore.mailbox.model import BUILT_IN, Change, Collection, Delta, Location
from mailstore.mailbox.plan import Plan, Replaced, row_writes
from mailstore.mailbox.rulers import Segment
from mailstore.mailbox.segments import needs_upkeep
from mailstore.schema.table import Table
from mailstore.schema.tables.mailbox import COLLECTION_INDEX, COLLECTIONS, HEADERS, RULERS, THREADS

T = TypeVar("T")

_ROW_OF: dict[Table, Callable[[Any], Row]] = {
    THREADS: rows.thread_row,
    COLLECTIONS: rows.collection_row,
}


class Difference(NamedTuple):
    writes: list[Write]
    change: Change
    dropped: list[Location]  # bodies that nothing names once the writes are applied
    untidy: set[int]  # views that are left with a segment to split or rewrite


async def difference(plan: Plan) -> Difference:
    replaced = plan.replaced()
    headers, threads = replaced[HEADERS].values(), replaced[THREADS].values()
    before = facts_of([h for h, _ in headers if h], [t for t, _ in threads if t])
    after = facts_of([h for _, h in headers if h], [t for _, t in threads if t])
    counts = Counter(after.counts)
    counts.subtract(before.counts)
    untidy, _, _ = await asyncio.gather(
        plan_entries(plan, *_apart(before.entries, after.entries)),
        plan_bits(plan, *_apart(before.bits, after.bits)),
        plan_counts(plan, counts),
    )

    replaced = plan.replaced()
    change = Change(
        messages=_delta(replaced[HEADERS], lambda header: header),
        threads=_thread_delta(replaced),
        collections=_delta(replaced[COLLECTIONS], lambda c: None if c.deleted else c),
        delivered=tuple(plan.delivered),
        refiled=tuple([(old.number, old.filing) for old, new in headers if old and new]),
    )
    dropped = [old.traits.body for old, new in headers if old and not new]
    return Difference([*_writes(plan, replaced), *plan.blind_writes], change, dropped, untidy)


async def plan_entries(
    plan: Plan, gone: Mapping[int, set[bytes]], come: Mapping[int, set[bytes]]
) -> set[int]:
    """Takes keys out of views and puts others in. Gives the views that then need upkeep."""
    puts: list[Row] = []
    deletes: list[Key] = []
    recounted: list[Row] = []
    untidy = set()
    for view, ruler in (await plan.rulers(gone.keys() | come.keys())).items():
        firsts, segments = ruler.firsts, ruler.segments
        died: dict[int, int] = defaultdict(int)
        born: dict[int, int] = defaultdict(int)
        for key in sorted(gone.get(view, ())):
            index = bisect_right(firsts, key) - 1
            deletes.append((view, segments[index].generation, key))
            died[index] += 1
        for key in sorted(come.get(view, ())):
            index = bisect_right(firsts, key) - 1
            puts.append((view, segments[index].generation, key, True))
            born[index] += 1
        changed = {}
        for index in died.keys() | born.keys():
            first, generation, live, dead = segments[index]
            changed[index] = Segment(
                first, generation, live + born[index] - died[index], dead + died[index]
            )
            recounted.append((view, *changed[index]))
        plan.set_ruler(view, ruler := ruler.recounted(changed))
        if needs_upkeep(ruler, changed, plan.mailbox.worker.tuning.segment_size):
            untidy.add(view)
    plan.write(*row_writes(COLLECTION_INDEX, puts, deletes), *row_writes(RULERS, recounted, []))
    return untidy


async def plan_counts(plan: Plan, growth: Mapping[tuple[int, str], int]) -> None:
    by_collection: dict[int, dict[str, int]] = defaultdict(dict)
    for (number, field), amount in growth.items():
        if amount:
            by_collection[number][field] = amount
    for number, collection in (await plan.collections(by_collection)).items():
        counts = collection.counts
        sums = {field: getattr(counts, field) + n for field, n in by_collection[number].items()}
        plan.set_collection(number, replace(collection, counts=counts._replace(**sums)))


def _apart(
    before: Mapping[int, set[T]], after: Mapping[int, set[T]]
) -> tuple[dict[int, set[T]], dict[int, set[T]]]:
    """What each side has that the other lacks."""
    nothing: set[T] = set()
    return (
        {n: only for n, held in before.items() if (only := held - after.get(n, nothing))},
        {n: only for n, held in after.items() if (only := held - before.get(n, nothing))},
    )


def _writes(plan: Plan, replaced: Mapping[Table, Replaced]) -> Iterator[Write]:
    for table, pairs in replaced.items():
        deletes = [key for key, (_, new) in pairs.items() if new is None]
        if table is HEADERS:
            puts = [rows.header_row(new) for old, new in pairs.values() if new and not old]
            refiled = [(b.number, rows.pack(b.filing)) for a, b in pairs.values() if a and b]
            if refiled:
                yield Put(HEADERS, refiled, ("number", "filing"))
        else:
            row_of = _ROW_OF.get(table, tuple)
            puts = [row_of(new) for _, new in pairs.values() if new is not None]
        yield from row_writes(table, puts, deletes, plan.ttls.get(table))


def _thread_delta(replaced: Mapping[Table, Replaced]) -> Delta:
    """An open thread shows its messages, and so more of each than the thread's own row holds."""
    own = _delta(replaced[THREADS], lambda thread: thread.members)
    refiled = {new.filing.thread for old, new in replaced[HEADERS].values() if old and new}
    return Delta(own.created, tuple(refiled.union(own.updated) - {*own.created}), own.destroyed)


def _delta(pairs: Replaced, shown: Callable[[Any], object]) -> Delta:
    """What a client would notice, if `shown` is all that it sees of a value."""
    created, updated, destroyed = [], [], []
    for old, new in pairs.values():
        if old is None and isinstance(new, Collection):
            old = BUILT_IN.get(new.number)
        was, now = old and shown(old), new and shown(new)
        if now and not was:
            created.append(new.number)
        elif was and not now:
            destroyed.append(old.number)
        elif was and was != now:
            updated.append(new.number)
    return Delta(tuple(created), tuple(updated), tuple(destroyed))
