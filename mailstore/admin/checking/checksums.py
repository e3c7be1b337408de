"""Comparing a lookup table with its owners, in eight bytes an owner.

Each key is XORed into its owner's sum twice: as the owner claims it, and as the table has it.
Only the owners whose sums are not zero then have their keys compared one by one.
"""

from array import array
from collections.abc import AsyncIterator, Iterable
from itertools import pairwise
from typing import Any

from pyroaring import BitMap

from mailstore.admin.checking.expectations import BLOCK
from mailstore.admin.checking.lookups import Lookup, LookupRow
from mailstore.engines.port import Key
from mailstore.mail.model.values import Head
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import COLLECTIONS


class Checksums:
    def __init__(self, store: AccountStore, head: Head, lookup: Lookup[Any]) -> None:
        self.store = store
        self.head = head
        self.lookup = lookup
        size = head.next_collection if lookup.owners.table is COLLECTIONS else head.next_message
        self._sums = array("q", [0]) * size

    def expect(self, owners: Iterable[Any]) -> None:
        for owner in owners:
            for key in self.lookup.keys_of(owner):
                self._sums[owner.number] ^= hash(key)

    async def suspects(self) -> list[LookupRow]:
        """Follows all owners."""
        numbered, differing = range(len(self._sums)), set()
        async for key, number in self._rows():
            if number in numbered:
                self._sums[number] ^= hash(key)
            else:
                differing.add((key, number))
        if doubted := BitMap(number for number, left in enumerate(self._sums) if left):
            differing |= {
                (key, number)
                async for key, number in self._rows()
                if number in numbered and number in doubted
            }
        for start in range(0, len(doubted), BLOCK):
            snapshot = Snapshot(self.store, self.head)
            owners = await self.lookup.load(snapshot, doubted[start : start + BLOCK])
            differing ^= {(key, n) for n in owners for key in self.lookup.keys_of(owners[n])}
        return [LookupRow(self.lookup, key, number) for key, number in sorted(differing)]

    async def _rows(self) -> AsyncIterator[tuple[Key, int]]:
        """Keys are spread evenly, so each range has about a block's share, living or dead."""
        store, lookup, ranges = self.store, self.lookup, len(self._sums) // BLOCK + 1
        key_at = lookup.key_at
        cuts = [key_at((n << 64) // ranges) for n in range(1, ranges)] if key_at else []
        for start, end in pairwise([None, *cuts, None]):
            for row in await store.engine.slice(
                lookup.table, store.account, start=start, end=end, level=store.level
            ):
                yield lookup.split(row)
