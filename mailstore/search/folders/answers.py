"""Answers a query of a folder. This is what the service calls."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from hashlib import blake2b
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pyroaring import AbstractBitMap, BitMap

from mailstore.mail.model.criteria import Criteria, Forest, Found, Sorting, Threading
from mailstore.mail.model.uids import UidIndex
from mailstore.mail.reads.folders import whole_index
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.folders import filtering, threads
from mailstore.search.folders.source import Source
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.query.index import outlasting_runs
from mailstore.search.storage.columns import in_order_of
from mailstore.search.storage.packing import Integers

T = TypeVar("T")

_THREADING_BYTES = 64  # a message is threaded in the time that so many bytes of mail are parsed


async def find(
    indexer: Indexer,
    store: AccountStore,
    folder: int,
    uids: AbstractBitMap,
    criteria: Criteria,
    order: Sequence[Sorting],
) -> Found:
    async def finish(source: Source, entries: UidIndex, places: Integers) -> Found:
        if order:
            places = places[await _sorting(source, folder, entries.numbers[places], order)]
        return Found(entries.uids.take(places), entries.modseqs.take(places))

    return await _answer(indexer, store, folder, uids, criteria, finish)


async def thread(
    indexer: Indexer,
    store: AccountStore,
    folder: int,
    uids: AbstractBitMap,
    criteria: Criteria,
    algorithm: Threading,
) -> Forest:
    async def finish(source: Source, entries: UidIndex, places: Integers) -> Forest:
        if not len(places):
            return Forest(np.empty(0, np.uint32), np.empty(0, np.int64))
        chosen, numbers = entries.uids[places], entries.numbers[places]
        digest = blake2b(chosen.tobytes() + numbers.tobytes(), digest_size=16).digest()
        key = ("threads", store.account, source.snapshot.head.epoch, algorithm, digest)
        forest: Forest | None = store.worker.cache.get(key)
        if forest is None:
            forest = await _threads(source, chosen, numbers, algorithm)
            store.worker.cache.put(key, forest, forest.uids.nbytes + forest.parents.nbytes)
        return forest

    return await _answer(indexer, store, folder, uids, criteria, finish)


async def _answer(
    indexer: Indexer,
    store: AccountStore,
    folder: int,
    uids: AbstractBitMap,
    criteria: Criteria,
    finish: Callable[[Source, UidIndex, Integers], Awaitable[T]],
) -> T:
    """Only the UID index is read at one state. The rest never changes, so no commit voids it."""
    entries, head = await read(store, lambda snapshot: whole_index(snapshot, folder))
    if len(entries) and entries.numbers.max() >= head.next_message:  # it is of a later state
        entries = entries.where(entries.numbers < head.next_message)
    searched = BitMap(uids)

    async def attempt() -> T:
        source = Source(indexer, Snapshot(store, head))
        matches = await filtering.matching(source, entries, criteria, searched)
        return await finish(source, entries, np.flatnonzero(matches))

    return await outlasting_runs(indexer, store, attempt)


async def _sorting(
    source: Source, folder: int, numbers: NDArray[np.uint32], order: Sequence[Sorting]
) -> Integers:
    """The places of those messages, in that order. An app asks again for each page that it shows,
    so a worker keeps the last answer. No key ever changes, so it holds for the same messages."""
    account, cache = source.snapshot.account, source.snapshot.store.worker.cache
    name = ("sorted", account, source.snapshot.head.epoch, folder, *order)
    places: Integers
    earlier, places = cache.get(name) or ((), np.empty(0, np.int64))
    if not np.array_equal(earlier, numbers):
        keys = []
        for key, reverse in order:
            values = (await source.column(key.value, numbers)).values
            keys.append(-values if reverse else values)
        places = await offload(account, len(numbers) * len(keys), partial(in_order_of, keys))
        cache.put(name, (numbers, places), numbers.nbytes + places.nbytes)
    return places


async def _threads(
    source: Source, uids: NDArray[np.uint32], numbers: Integers, algorithm: Threading
) -> Forest:
    column = partial(source.column, numbers=numbers)
    dates, subjects = await column("sent_at"), await column("base_subject")
    messages = threads.Messages(uids, dates.values, subjects.values)
    account, size = source.snapshot.account, len(uids) * _THREADING_BYTES
    if algorithm is Threading.ORDEREDSUBJECT:
        return await offload(account, size, partial(threads.by_subject, messages))
    is_reply, ids = await column("is_reply"), await column("message_id")
    references = await column("references")
    work = partial(threads.by_references, messages, is_reply.values, ids.values, references)
    return await offload(account, size + len(references.labels), work)
