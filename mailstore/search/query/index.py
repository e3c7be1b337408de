"""An account's index as one query sees it: runs and tail together, complete up to its head."""

import asyncio
from array import array
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from pyroaring import BitMap

from mailstore.errors import Unavailable
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.query import infixes, lookup
from mailstore.search.storage import columns, manifest, runs, tail
from mailstore.search.storage.columns import Column
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.storage.packing import Integers
from mailstore.search.storage.runs import Run, RunGone
from mailstore.search.text.syntax import Phrase
from mailstore.search.text.tokens import Infix

T = TypeVar("T")

_TRIES = 5
_RETRY_SECONDS = 5
_SCAN_SPEEDUP = 8  # tokens are searched at least this much faster than mail is parsed


@dataclass(frozen=True, slots=True)
class Index:
    store: AccountStore
    runs: Sequence[Run]
    tail: Sequence[IndexEntry]
    tail_numbers: range
    files: Sequence[Run]
    has_unread_files: bool

    async def find(self, phrase: Phrase) -> tuple[BitMap, bool]:
        """The messages that have it, destroyed ones too, and whether a prefix was cut short."""
        found = await asyncio.gather(*(lookup.find(self.store, run, phrase) for run in self.runs))
        size = sum(len(entry.tokens) for entry in self.tail) // _SCAN_SPEEDUP
        newest = await offload(self.store.account, size, partial(tail.find, self.tail, phrase))
        numbers = BitMap.union(BitMap(newest), *(to_bitmap(numbers) for numbers, _ in found))
        return numbers, any(cut_short for _, cut_short in found)

    async def find_in_files(self, phrase: Phrase) -> tuple[BitMap, bool]:
        """The same for the text of attachments, as far as they have been read."""
        found = await asyncio.gather(*(lookup.find(self.store, run, phrase) for run in self.files))
        numbers = BitMap().union(*(to_bitmap(numbers) for numbers, _ in found))
        return numbers, any(cut_short for _, cut_short in found)

    async def find_infix(self, infix: Infix) -> BitMap:
        found = await asyncio.gather(*(infixes.find(self.store, run, infix) for run in self.runs))
        size = sum(len(entry.tokens) for entry in self.tail) // _SCAN_SPEEDUP
        newest = await offload(self.store.account, size, partial(tail.find_infix, self.tail, infix))
        return BitMap(newest).union(*map(to_bitmap, found))

    async def find_in_column(self, name: str, text: bytes) -> BitMap:
        """The messages whose value has `text` in it."""
        first, end = self.tail_numbers.start, self.tail_numbers.stop
        stored = await asyncio.gather(*(self._column(run, name) for run in self.runs))

        def scan() -> Integers:
            found = [c.holding(text) + run.first for c, run in zip(stored, self.runs, strict=True)]
            newest = Column.of(name, self.tail, first, end).holding(text) + first
            return np.concatenate([*found, newest])

        size = sum(each.memory for each in stored) // _SCAN_SPEEDUP
        return to_bitmap(await offload(self.store.account, size, scan))

    async def column(self, name: str, numbers: Integers) -> Column:
        """The values of ascending `numbers`. Only the runs that hold some of them are read."""
        first, end = self.tail_numbers.start, self.tail_numbers.stop
        *shares, newest = np.split(numbers, np.searchsorted(numbers, [r.end for r in self.runs]))
        wanted = [(run, share) for run, share in zip(self.runs, shares, strict=True) if len(share)]
        stored = await asyncio.gather(*(self._column(run, name) for run, _ in wanted))

        def join() -> Column:
            parts = [
                column.take(share - run.first)
                for column, (run, share) in zip(stored, wanted, strict=True)
            ]
            if len(newest):
                parts.append(Column.of(name, self.tail, first, end).take(newest - first))
            return Column.join(parts)

        if name not in columns.TEXTS:
            return join()
        return await offload(self.store.account, sum(each.memory for each in stored), join)

    async def _column(self, run: Run, name: str) -> Column:
        cache, key = self.store.worker.cache, ("column", run.id, name)
        column: Column | None = cache.get(key)
        if column is None:
            data = await runs.read_column(self.store, run, name)
            column = await offload(self.store.account, len(data), partial(Column.decode, data))
            cache.put(key, column, 500 + column.weigh())
        return column


async def open_index(indexer: Indexer, snapshot: Snapshot) -> Index:
    """Search is never behind: mail not yet indexed is read here, or waited for if it is much."""
    store, end = snapshot.store, snapshot.head.next_message
    current = await manifest.load(store)
    most = indexer.sizes.steps[1]
    if end - current.covered > most:
        await indexer.hurry(store.account)
        current = await manifest.load(store)
    if end - current.covered > most:
        raise Unavailable(
            f"The search index is being built, and has reached message {current.covered:,} of "
            f"{end - 1:,}. Try again shortly.",
            _RETRY_SECONDS,
        ).plainly("Your mail is still being made ready for searching. Try again shortly.")
    numbers = range(current.covered, max(end, current.covered))
    newest = await _tail(indexer, snapshot, numbers)
    if has_unread_files := current.has_unread_files(newest):
        indexer.read_files(store.account)
    return Index(store, current.runs, newest, numbers, current.files, has_unread_files)


async def outlasting_runs(
    indexer: Indexer, store: AccountStore, attempt: Callable[[], Awaitable[T]]
) -> T:
    """Starts over if a run is deleted under `attempt`, which opens the index itself."""
    for _ in range(_TRIES):
        try:
            return await attempt()
        except RunGone as gone:
            if store.may_be_stale:  # it may be gone from this replica alone
                raise Unavailable("Part of the search index is not on this replica.") from None
            await indexer.retire(store, await manifest.forget(store, gone.run))
    raise Unavailable("The search index is changing too fast to be read.")


def to_bitmap(numbers: Integers) -> BitMap:
    return BitMap(array("I", numbers.astype(np.uint32).tobytes()), optimize=False)


def to_array(numbers: BitMap) -> Integers:
    return np.frombuffer(numbers.to_array(), np.uint32).astype(np.int64)


async def _tail(indexer: Indexer, snapshot: Snapshot, numbers: range) -> list[IndexEntry]:
    store, cache = snapshot.store, snapshot.store.worker.cache
    key = ("tail", store.account, snapshot.head.epoch, numbers.start)
    # Entries never change, so those from an earlier query only need adding to.
    reached, entries = cache.get(key) or (max(numbers.start, 1), [])
    if further := range(reached, numbers.stop):
        stored = await tail.load(store, further)
        added = [entry async for entry in tail.complete(store, further, stored)]
        if len(added) > len(stored):
            indexer.wake(store.account)
        entries = entries + added
        cache.put(key, (further.stop, entries), sum(1500 + len(e.tokens) for e in entries) + 200)
    return [entry for entry in entries if entry.number < numbers.stop]
