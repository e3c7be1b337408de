"""What an account's records and threads imply, in about eighty bytes a message."""

import asyncio
from array import array
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TypeVar

from pyroaring import BitMap

from mailstore.engines.port import Row
from mailstore.mail.model.facts import Facts, facts_of
from mailstore.mail.model.orders import Order, message_of, parts_of
from mailstore.mail.model.threads import member_of
from mailstore.mail.model.uids import UidIndex
from mailstore.mail.model.values import Head, Kind, MessageRecord, Thread
from mailstore.mail.reads import changes
from mailstore.mail.storage import rows
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import HEADERS, THREADS

T = TypeVar("T")

# Rows are read by ranges of numbers, so no read passes over more dead rows than this.
BLOCK = 512
USAGE = (0, "usage")  # among the counts
_NAMED = "named"  # there too, so that a collection which counts nothing is missed if it is lost


class Expectations:
    def __init__(self, store: AccountStore, head: Head) -> None:
        self.store = store
        self.head = head
        size = head.next_message
        self.views: dict[int, BitMap] = defaultdict(BitMap)  # the messages that their keys name
        self.sets: dict[int, BitMap] = defaultdict(BitMap)
        self.kinds: dict[int, Kind] = {}  # of the collections that records name
        self.last_uids: dict[int, int] = defaultdict(int)  # by folder, as are the modseqs
        self.last_modseqs: dict[int, int] = defaultdict(int)
        self.unindexed = BitMap()  # messages that no UID index has been found to hold as they are
        self.body_hashes = array("q", [0]) * size
        self._entry_hashes = array("q", [0]) * size
        self.thread_of = array("i", [0]) * size
        self.unthreaded = BitMap()  # messages that no thread has been found to hold as they are
        self._key_hashes = [array("q", [0]) * size for _ in Order]
        self._member_hashes = array("q", [0]) * size
        self._counts: dict[tuple[Table, int], dict[tuple[int, str], int]] = {}
        self._counted_at = head.seq

    def add_records(self, block: int, records: list[MessageRecord]) -> None:
        self._add(facts := self._count_records(block, records))
        for (folder, _), entry in facts.uids.items():
            self._entry_hashes[entry.number] = hash((folder, entry))
        for record in records:
            self.unindexed.add(record.number)
            self.body_hashes[record.number] = hash(record.fixed.body.key)
            self.thread_of[record.number] = record.state.thread
            self._member_hashes[record.number] = hash(member_of(record))
            self.unthreaded.add(record.number)

    def add_threads(self, block: int, threads: list[Thread]) -> Iterable[int]:
        """Follows all records. Gives the threads with a member that is not as its record says."""
        self._add(self._count_threads(block, threads))
        for thread in threads:
            for member in thread.members:
                number = member.number
                if (
                    number in self.unthreaded
                    and self.thread_of[number] == thread.number
                    and self._member_hashes[number] == hash(member)
                ):
                    self.unthreaded.remove(number)
                else:
                    yield thread.number

    def add_uid_entries(self, folder: int, entries: UidIndex) -> Iterable[int]:
        """Follows all records. Gives the UIDs of the entries that are not as a record says."""
        for entry in entries:
            number = entry.number
            if number in self.unindexed and self._entry_hashes[number] == hash((folder, entry)):
                self.unindexed.remove(number)
            else:
                yield entry.uid

    def has_key(self, order: Order, number: int, key: bytes) -> bool:
        return number < self.head.next_message and self._key_hashes[order][number] == hash(key)

    async def counts_at(self, head: Head) -> Counter[tuple[int, str]]:
        """Counts again the blocks that have changed since the last time.

        The sum is exact if the head is still `head` afterwards.
        """
        stale: set[tuple[Table, int]] = set()
        seq = self._counted_at
        while logged := await changes.logged(self.store, seq, head):
            seq += len(logged)
            for change in logged:
                for table, delta in ((HEADERS, change.messages), (THREADS, change.threads)):
                    numbers = delta.created + delta.updated + delta.destroyed
                    stale.update((table, number // BLOCK) for number in numbers)
        for table, block in stale:
            found = await _read_block(self.store, table, block, head)
            if table is HEADERS:
                self._count_records(block, list(map(rows.record_of, found)))
            else:
                self._count_threads(block, list(map(rows.thread_of, found)))
        self._counted_at = seq
        total: Counter[tuple[int, str]] = Counter()
        for counts in self._counts.values():
            total.update(counts)
        return total

    def _count_records(self, block: int, records: list[MessageRecord]) -> Facts:
        facts = facts_of(records)
        usage = sum(record.fixed.size for record in records)
        kinds: dict[int, Kind] = {}
        for state in (record.state for record in records):
            kinds[state.folder] = Kind.FOLDER
            kinds |= dict.fromkeys(state.tags, Kind.TAG)
            kinds |= dict.fromkeys(state.keywords, Kind.KEYWORD)
            self.last_uids[state.folder] = max(self.last_uids[state.folder], state.uid)
            self.last_modseqs[state.folder] = max(self.last_modseqs[state.folder], state.modseq)
        self.kinds |= kinds
        named = {(number, _NAMED): 1 for number in kinds}
        self._counts[HEADERS, block] = facts.counts | named | {USAGE: usage}
        return facts

    def _count_threads(self, block: int, threads: list[Thread]) -> Facts:
        facts = facts_of(threads=threads)
        self._counts[THREADS, block] = facts.counts
        return facts

    def _add(self, facts: Facts) -> None:
        for set_number, numbers in facts.bits.items():
            self.sets[set_number].update(numbers)
        for view, keys in facts.entries.items():
            _, order = parts_of(view)
            hashes, listed = self._key_hashes[order], self.views[view]
            for key in keys:
                if (number := message_of(key, order)) < len(hashes):
                    hashes[number] = hash(key)
                    listed.add(number)


async def blocks(
    store: AccountStore, table: Table, head: Head, decode: Callable[[Row], T], *, start: int = 0
) -> AsyncIterator[tuple[int, list[T]]]:
    """The records or threads that `head` has numbered, from the block of `start` on."""
    numbers = range(start // BLOCK, head.next_message // BLOCK + 1)
    for first in range(0, len(numbers), 4):
        some = numbers[first : first + 4]
        found = await asyncio.gather(*(_read_block(store, table, n, head) for n in some))
        for block, block_rows in zip(some, found, strict=True):
            yield block, list(map(decode, block_rows))


async def _read_block(store: AccountStore, table: Table, block: int, head: Head) -> list[Row]:
    start, end = block * BLOCK, min((block + 1) * BLOCK, head.next_message)
    if start >= end:
        return []
    return await store.engine.slice(table, store.account, start=start, end=end, level=store.level)
