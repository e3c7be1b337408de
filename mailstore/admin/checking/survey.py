"""One pass over an account, which names whatever looks wrong."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from pyroaring import BitMap

from mailstore.admin.checking import destroyed, origins, shared_bodies
from mailstore.admin.checking.checksums import Checksums
from mailstore.admin.checking.expectations import Expectations, blocks
from mailstore.admin.checking.lookups import LOOKUPS
from mailstore.admin.checking.suspects import (
    Bit,
    ExtraEntry,
    LiveCount,
    LostBody,
    LostEntry,
    Members,
    RulerStart,
    Suspect,
)
from mailstore.admin.checking.uids import ExtraUid, FolderCounters, LostUid, UidBit
from mailstore.engines.port import Key, Row
from mailstore.mail.model.orders import LOWEST_KEY, message_of, parts_of
from mailstore.mail.model.uids import parts_of_uid_set
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import bodies, heads, rows, uid_indexes
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.pooling import each_of
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import (
    COLLECTION_INDEX,
    COLLECTIONS,
    HEADERS,
    MEMBERS,
    MESSAGES,
    RULERS,
    THREAD_LINKS,
    THREADS,
    UID_INDEX,
)

_PAGE = 4000
_PACKS_AT_ONCE = 16


@dataclass(frozen=True)
class Survey:
    expected: Expectations
    threads: list[Suspect] = field(default_factory=list)
    ruler_starts: list[Suspect] = field(default_factory=list)
    rows: list[Suspect] = field(default_factory=list)
    live_counts: list[Suspect] = field(default_factory=list)


async def survey(store: AccountStore) -> Survey:
    head = await heads.current(store)
    expected = Expectations(store, head)
    found = Survey(expected)
    checksums = [Checksums(store, head, lookup) for lookup in LOOKUPS]

    def expect(table: Table, owners: Sequence[object]) -> None:
        for each in checksums:
            if each.lookup.owners.table is table:
                each.expect(owners)

    async for block, records in blocks(store, HEADERS, head, rows.record_of):
        expected.add_records(block, records)
        expect(HEADERS, records)
        found.rows.extend(await _lost_bodies(store, records))

    claimants: dict[int, set[int]] = defaultdict(set)
    async for block, threads in blocks(store, THREADS, head, rows.thread_of):
        claimants.update((number, set()) for number in expected.add_threads(block, threads))
        expect(THREADS, threads)
    for number in expected.unthreaded:
        claimants[expected.thread_of[number]].add(number)

    numbered = await store.engine.slice(
        COLLECTIONS, store.account, end=head.next_collection, level=store.level
    )
    expect(COLLECTIONS, list(map(rows.collection_of, numbered)))
    links: dict[int, list[Key]] = defaultdict(list)
    for each in checksums:
        for suspect in await each.suspects():
            found.rows.append(suspect)
            if each.lookup.table is THREAD_LINKS:
                links[suspect.number].append(suspect.key)
    found.threads.extend(
        Members(thread, frozenset(held), tuple(links[thread])) for thread, held in claimants.items()
    )

    found.rows.extend(await destroyed.suspects(expected))
    found.rows.extend(await shared_bodies.suspects(expected))
    found.rows.extend(await origins.suspects(Snapshot(store, head)))
    await _survey_uids(store, found)
    for set_number in expected.sets.keys() | await _distinct(store, MEMBERS):
        stored = await load_set(Snapshot(store, head), set_number)
        of_uids = parts_of_uid_set(set_number)
        found.rows.extend(
            UidBit(*of_uids, member) if of_uids else Bit(set_number, member)
            for member in stored ^ expected.sets[set_number]
        )

    in_use = await _distinct(store, RULERS) | await _distinct(store, COLLECTION_INDEX)
    for view in sorted(expected.views.keys() | in_use):
        await _survey_view(store, view, found)
    return found


async def _survey_uids(store: AccountStore, found: Survey) -> None:
    """In the order of mending: the counters, the indexes, and after this the sets."""
    expected = found.expected
    for folder, uid in expected.last_uids.items():
        found.rows.append(FolderCounters(folder, uid, expected.last_modseqs[folder]))
    for folder in await _distinct(store, UID_INDEX):
        entries = await uid_indexes.load_whole(Snapshot(store, expected.head), folder)
        found.rows.extend(
            ExtraUid(folder, uid) for uid in expected.add_uid_entries(folder, entries)
        )
    found.rows.extend(map(LostUid, expected.unindexed))


async def _survey_view(store: AccountStore, view: int, found: Survey) -> None:
    expected, (_, order) = found.expected, parts_of(view)
    ruler = await Snapshot(store, await heads.current(store)).ruler(view)
    segments = ruler.segments()
    if segments[0].first != LOWEST_KEY:
        found.ruler_starts.append(RulerStart(view))
    unseen, live = BitMap(expected.views[view]), Counter[int]()
    for generation in await _distinct(store, COLLECTION_INDEX, (view,)):
        async for page in _keys(store, view, generation):
            for (key,) in page:
                index, number = ruler.holding(key), message_of(key, order)
                in_segment = segments[index].generation == generation
                live[index] += in_segment
                if in_segment and number in unseen and expected.has_key(order, number, key):
                    unseen.remove(number)
                else:
                    found.rows.append(ExtraEntry(view, generation, key))
    found.rows.extend(LostEntry(view, number) for number in unseen)
    found.live_counts.extend(
        LiveCount(view, segment.first)
        for index, segment in enumerate(segments)
        if segment.live != live[index]
    )


async def _keys(store: AccountStore, view: int, generation: int) -> AsyncIterator[list[Row]]:
    start = None
    while True:
        page = await store.engine.slice(
            COLLECTION_INDEX,
            store.account,
            (view, generation),
            start=start,
            limit=_PAGE,
            level=store.level,
            columns=("sort_key",),
        )
        yield page
        if len(page) < _PAGE:
            return
        start = page[-1][0] + b"\x00"


async def _distinct(store: AccountStore, table: Table, prefix: Key = ()) -> set[int]:
    """The values of the clustering column after `prefix`, at one short read for each."""
    values: set[int] = set()
    column, start = (table.columns[len(prefix)],), None
    while found := await store.engine.slice(
        table, store.account, prefix, start=start, limit=1, level=store.level, columns=column
    ):
        values.add(found[0][0])
        start = found[0][0] + 1
    return values


async def _lost_bodies(store: AccountStore, records: list[MessageRecord]) -> list[Suspect]:
    packs: dict[str, dict[Key, int]] = defaultdict(dict)
    for record in records:
        body = record.fixed.body
        packs[body.pack] |= dict.fromkeys(bodies.chunk_keys(body), record.number)

    async def lacking(pack: str) -> set[int]:
        chunks = packs[pack]
        there = await store.engine.get_many(
            MESSAGES, pack, list(chunks), level=store.level, columns=("part", "chunk")
        )
        return {chunks[key] for key in chunks.keys() - set(there)}

    lost = await each_of(packs, lacking, _PACKS_AT_ONCE)
    return [LostBody(number) for numbers in lost for number in numbers]
