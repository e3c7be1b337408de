"""From a plan to its writes: the rows that it replaced, and the difference in their facts."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.engines.port import Key, Put, Row, Write
from mailstore.mail.commit.change_sets import change_set
from mailstore.mail.commit.entries import plan_entries
from mailstore.mail.commit.plan import Plan, Replaced, row_writes
from mailstore.mail.model import recounts, uids
from mailstore.mail.model.facts import facts_of
from mailstore.mail.model.uids import UidEntry, UidIndex
from mailstore.mail.model.values import ChangeSet
from mailstore.mail.storage import rows
from mailstore.mail.storage.bitmaps import CHUNK
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import (
    COLLECTIONS,
    HEADERS,
    MEMBERS,
    THREADS,
    UID_INDEX,
)

T = TypeVar("T")

_ROW_OF: dict[Table, Callable[[Any], Row]] = {
    THREADS: rows.thread_row,
    COLLECTIONS: rows.collection_row,
}


class Difference(NamedTuple):
    writes: list[Write]
    change: ChangeSet
    unbalanced: set[int]  # views that are left with a segment to split or rewrite


async def difference(plan: Plan) -> Difference:
    replaced = plan.replaced()
    records, threads = replaced[HEADERS].values(), replaced[THREADS].values()
    before = facts_of([h for h, _ in records if h], [t for t, _ in threads if t])
    after = facts_of([h for _, h in records if h], [t for _, t in threads if t])
    counts = Counter(after.counts)
    counts.subtract(before.counts)
    touched = _touched(plan, before.uids, after.uids)
    unbalanced, *_ = await asyncio.gather(
        plan_entries(plan, *_apart(before.entries, after.entries)),
        plan_bits(plan, *_apart(before.bits, after.bits)),
        plan_uid_entries(plan, {(f, uid): after.uids.get((f, uid)) for f, uid, _ in touched}),
        _plan_collections(plan, counts, touched),
    )
    plan.head = replace(plan.head, recounts=recounts.noted(plan.base, plan.recounts))
    replaced = plan.replaced()
    change = change_set(replaced, plan.delivered, touched, plan.sends)
    return Difference([*_writes(plan, replaced), *plan.blind_writes], change, unbalanced)


async def plan_uid_entries(plan: Plan, edits: Mapping[tuple[int, int], UidEntry | None]) -> None:
    """Sets or removes entries, by folder and UID."""
    by_chunk: dict[Key, dict[int, UidEntry | None]] = defaultdict(dict)
    for (folder, uid), entry in edits.items():
        by_chunk[folder, uid // uids.CHUNK][uid] = entry
    stored = await plan.rows(UID_INDEX, by_chunk)
    for key, entries in by_chunk.items():
        old = UidIndex.decode(stored[key][-1]) if key in stored else uids.EMPTY
        if new := old.edited(entries):
            plan.put(UID_INDEX, (*key, new.encode()))
        else:
            plan.delete(UID_INDEX, key)


def _touched(
    plan: Plan,
    before: Mapping[tuple[int, int], UidEntry],
    after: Mapping[tuple[int, int], UidEntry],
) -> list[tuple[int, int, int]]:
    """The folder, UID and modseq of each entry that came, changed or went."""
    gone = [(*key, plan.modseq) for key in before.keys() - after.keys()]
    return gone + [(*key, new.modseq) for key, new in after.items() if new != before.get(key)]


async def _plan_collections(
    plan: Plan, growth: Mapping[tuple[int, str], int], touched: list[tuple[int, int, int]]
) -> None:
    amounts: dict[int, dict[str, int]] = defaultdict(dict)
    for (number, field), amount in growth.items():
        if amount:
            amounts[number][field] = amount
    modseqs: dict[int, int] = defaultdict(int)
    for folder, _, modseq in touched:
        modseqs[folder] = max(modseqs[folder], modseq)
    for number, old in (await plan.collections(amounts.keys() | modseqs.keys())).items():
        sums = {field: getattr(old.counts, field) + n for field, n in amounts[number].items()}
        highest = max(old.highest_modseq, modseqs[number])
        new = replace(old, counts=old.counts._replace(**sums), highest_modseq=highest)
        plan.set_collection(number, new)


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
            puts, refiled = [], []
            for old, new in pairs.values():
                if old and new and (old.summary, old.fixed) == (new.summary, new.fixed):
                    refiled.append((new.number, rows.pack(new.state)))
                elif new:
                    puts.append(rows.record_row(new))
            if refiled:
                yield Put(HEADERS, refiled, ("number", "filing"))
        else:
            row_of = _ROW_OF.get(table, tuple)
            puts = [row_of(new) for _, new in pairs.values() if new is not None]
        yield from row_writes(table, puts, deletes, plan.ttls.get(table))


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
