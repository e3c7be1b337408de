"""Answers a query that may span folders. Its messages go by their numbers, in place of UIDs."""

import asyncio
from functools import partial

import numpy as np

from mailstore.mail.model.criteria import InFolder
from mailstore.mail.model.message_queries import NEWEST_FIRST, MessageQuery
from mailstore.mail.model.orders import Order, age_key
from mailstore.mail.model.uids import UidIndex, bitmap_of
from mailstore.mail.model.values import Kind
from mailstore.mail.reads.folders import whole_index
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.offloading import offload
from mailstore.search.folders import filtering
from mailstore.search.folders.source import Source
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.query.index import outlasting_runs
from mailstore.search.query.ordering import Hits
from mailstore.search.storage.columns import in_order_of
from mailstore.search.storage.packing import Integers

_AT_ONCE = 16  # folders


async def listing(indexer: Indexer, snapshot: Snapshot, query: MessageQuery) -> Hits:
    """A client asks again for each page, so a worker keeps the answer for this state."""
    store = snapshot.store
    key = ("across", store.account, snapshot.head.state, query)
    numbers: Integers | None = store.worker.cache.get(key)
    if numbers is None:
        entries = await _entries(snapshot, query)
        numbers = await outlasting_runs(
            indexer, store, lambda: _ranked(Source(indexer, snapshot), entries, query)
        )
        if not (snapshot.is_fleeting or snapshot.may_mix):
            store.worker.cache.put(key, numbers, numbers.nbytes + 1000)
    return Hits(snapshot, Order.DATE, numbers, numbers, partial(_key_at, numbers))


def _key_at(numbers: Integers, position: int) -> bytes:
    """As if each were a second older than the one before."""
    return age_key(-position, int(numbers[position]))


async def _entries(snapshot: Snapshot, query: MessageQuery) -> UidIndex:
    """Of the folders that the answer depends on, without what is flagged as deleted."""
    folders = [each.folder for each in query.required if isinstance(each, InFolder)][:1]
    if not folders or query.looks_across_threads:
        every = await all_collections(snapshot)
        folders = [each.number for each in every if each.kind is Kind.FOLDER and each.counts.total]
    parts = [UidIndex.of([])]
    for start in range(0, len(folders), _AT_ONCE):
        some = folders[start : start + _AT_ONCE]
        parts += await asyncio.gather(*(whole_index(snapshot, folder) for folder in some))
    return await offload(
        snapshot.account, sum(map(len, parts)), partial(_by_number, parts, snapshot)
    )


def _by_number(parts: list[UidIndex], snapshot: Snapshot) -> UidIndex:
    """A read beside a commit may find a message in two folders, or one that is yet to come."""
    joined = UidIndex.join(parts)
    is_deleted = np.array([flags.deleted for flags in joined.palette], bool)[joined.flags]
    shown = joined.where(~is_deleted & (joined.numbers < snapshot.head.next_message))
    _, places = np.unique(shown.numbers, return_index=True)
    rows = shown.rows[places]
    rows["uid"] = rows["number"]
    return UidIndex(rows, shown.palette)


async def _ranked(source: Source, entries: UidIndex, query: MessageQuery) -> Integers:
    everything = bitmap_of(entries.uids)
    # Of messages that nothing tells apart, the latest to come is first.
    places = np.flatnonzero(await filtering.matching(source, entries, query.criteria, everything))
    numbers, keys = entries.numbers[places[::-1]].astype(np.int64), []
    for by, is_ascending in dict.fromkeys([*query.comparators, NEWEST_FIRST]):
        if isinstance(by, str):
            values = (await source.column(by, numbers)).values
        else:
            meets = await filtering.matching(source, entries, by, everything)
            values = meets[places[::-1]].astype(np.int64)
        keys.append(values if is_ascending else -values)
    work = partial(in_order_of, keys)
    numbers = numbers[await offload(source.snapshot.account, len(numbers) * len(keys), work)]
    if query.collapses_threads:
        _, firsts = np.unique(await source.threads(numbers), return_index=True)
        return numbers[np.sort(firsts)]
    return numbers
