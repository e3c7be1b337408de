"""From a plan to its writes: the rows that it replaced, and the difference in their facts."""

import asyncio
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.engines.port import Key, Put, Row, Write
from mailstore.mail.commit.plan import Plan, Replaced, row_writes
from mailstore.mail.commit.segments import needs_upkeep
from mailstore.mail.model.facts import facts_of
from mailstore.mail.model.rulers import Segment
from mailstore.mail.model.values import BUILT_IN, BodyRef, ChangeSet, Collection, Delta
from mailstore.mail.storage import rows
from mailstore.mail.storage.bitmaps import CHUNK
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import (
    COLLECTION_INDEX,
    COLLECTIONS,
    HEADERS,
    MEMBERS,
    RULERS,
    THREADS,
)

T = TypeVar("T")

_ROW_OF: dict[Table, Callable[[Any], Row]] = {
    THREADS: rows.thread_row,
    COLLECTIONS: rows.collection_row,
}


class Difference(NamedTuple):
    writes: list[Write]
    change: ChangeSet
    dropped: list[BodyRef]  # bodies that nothing names once the writes are applied
    unbalanced: set[int]  # views that are left with a segment to split or rewrite


async def difference(plan: Plan) -> Difference:
    replaced = plan.replaced()
    records, threads = replaced[HEADERS].values(), replaced[THREADS].values()
    before = facts_of([h for h, _ in records if h], [t for t, _ in threads if t])
    after = facts_of([h for _, h in records if h], [t for _, t in threads if t])
    counts = Counter(after.counts)
    counts.subtract(before.counts)
    unbalanced, _, _ = await asyncio.gather(
        plan_entries(plan, *_apart(before.entries, after.entries)),
        plan_bits(plan, *_apart(before.bits, after.bits)),
        plan_counts(plan, counts),
    )

    replaced = plan.replaced()
    change = ChangeSet(
        messages=_delta(replaced[HEADERS], lambda record: record),
        threads=_thread_delta(replaced),
        collections=_delta(replaced[COLLECTIONS], lambda c: None if c.deleted else c),
        delivered=tuple(plan.delivered),
        earlier_states=tuple([(old.number, old.state) for old, new in records if old and new]),
    )
    dropped = [old.fixed.body for old, new in records if old and not new]
    return Difference([*_writes(plan, replaced), *plan.blind_writes], change, dropped, unbalanced)


async def plan_entries(
    plan: Plan, gone: Mapping[int, set[bytes]], come: Mapping[int, set[bytes]]
) -> set[int]:
    """Takes keys out of views and puts others in. Gives the views that then need upkeep."""
    puts: list[Row] = []
    deletes: list[Key] = []
    recounted: list[Row] = []
    unbalanced = set()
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
        if needs_upkeep(ruler, changed, plan.store.worker.tuning.segment_size):
            unbalanced.add(view)
    plan.write(*row_writes(COLLECTION_INDEX, puts, deletes), *row_writes(RULERS, recounted, []))
    return unbalanced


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
            puts = [rows.record_row(new) for old, new in pairs.values() if new and not old]
            refiled = [(b.number, rows.pack(b.state)) for a, b in pairs.values() if a and b]
            if refiled:
                yield Put(HEADERS, refiled, ("number", "filing"))
        else:
            row_of = _ROW_OF.get(table, tuple)
            puts = [row_of(new) for _, new in pairs.values() if new is not None]
        yield from row_writes(table, puts, deletes, plan.ttls.get(table))


def _thread_delta(replaced: Mapping[Table, Replaced]) -> Delta:
    """An open thread shows its messages, and so more of each than the thread's own row holds."""
    own = _delta(replaced[THREADS], lambda thread: thread.members)
    refiled = {new.state.thread for old, new in replaced[HEADERS].values() if old and new}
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


async def plan_bits(plan: Plan, gone: Mapping[int, set[int]], come: Mapping[int, set[int]]) -> None:
    """Takes numbers out of sets and puts others in."""
    edits: dict[Key, tuple[BitMap, BitMap]] = defaultdict(lambda: (BitMap(), BitMap()))
    for side, sets in enumerate((gone, come)):
        for set_number, numbers in sets.items():
            for number in numbers:
                edits[set_number, number // CHUNK][side].add(number)
    stored = await plan.rows(MEMBERS, edits)
    for key, (out, into) in edits.items():
        bitmap = (BitMap.deserialize(stored[key][-1]) - out | into) if key in stored else into
        if bitmap:
            bitmap.run_optimize()
            plan.put(MEMBERS, (*key, bitmap.serialize()))
        else:
            plan.delete(MEMBERS, key)
