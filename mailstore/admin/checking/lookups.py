"""Tables that find a message, a thread or a collection by something other than its number.

Each row is a key and the number of its *owner*, and the owner says which keys are its own. To
have another such table checked and mended, describe it in `LOOKUPS`.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from mailstore.admin.checking.suspects import Finding
from mailstore.engines.port import Key, Row, Value
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.values import BUILT_IN, Collection, MessageRecord, Thread
from mailstore.mail.storage.catalog import keyword_key, name_keys
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.writes import collections
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import (
    COLLECTION_NAMES,
    COLLECTIONS,
    FINGERPRINTS,
    HEADERS,
    THREAD_LINKS,
    THREADS,
)
from mailstore.schema.tables.writing import DRAFTS

Owner = TypeVar("Owner", MessageRecord, Thread, Collection)


@dataclass(frozen=True)
class Owners(Generic[Owner]):
    table: Table
    load: Callable[[Snapshot, Iterable[int]], Awaitable[Mapping[int, Owner]]]
    id_of: Callable[[Ids, int], str]


@dataclass(frozen=True)
class Lookup(Generic[Owner]):
    table: Table  # whose first column after the key is the owner's number
    owners: Owners[Owner]
    keys_of: Callable[[Owner], Sequence[Key]]
    # The first key column at a 64-bit fraction of its spread, so that it can be read in ranges.
    key_at: Callable[[int], Value] | None = None
    # While a row was lost, a second owner may have taken its key. This makes one of them let go,
    # where it does harm that they share it.
    give_up: Callable[[Plan, Owner, Key], Awaitable[None]] | None = None
    rest: Row = ()  # the further columns of a row that is made again

    def split(self, row: Row) -> tuple[Key, int]:
        """A row's key and owner."""
        width = len(self.table.clustering)
        return row[:width], row[width] or 0

    async def load(self, snapshot: Snapshot, numbers: Iterable[int]) -> dict[int, Owner]:
        """Leaves out the survivor that stands in for a merged thread."""
        found = await self.owners.load(snapshot, numbers)
        return {number: owner for number, owner in found.items() if owner.number == number}


@dataclass(frozen=True, slots=True)
class LookupRow:
    """A key that the table gives to an owner, or that an owner claims, but not both."""

    lookup: Lookup[Any]
    key: Key
    number: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        lookup, holder = self.lookup, await self._holder(snapshot)
        table, id = lookup.table.name, lookup.owners.id_of(snapshot.ids, self.number)
        is_due = await self._claims(snapshot, self.number)
        if is_due == (holder == self.number):
            return None
        if not is_due:
            return Finding(f"{table} has a stray row for {id}", self._remove)
        if holder is None or not await self._claims(snapshot, holder):
            return Finding(f"{table} lacks a row for {id}", self._restore)
        if lookup.give_up is None:
            return None
        other = lookup.owners.id_of(snapshot.ids, holder)
        text = f"{id} claims a row of {table} that belongs to {other}"
        return Finding(text, partial(self._give_up, lookup.give_up))

    async def _holder(self, snapshot: Snapshot) -> int | None:
        row = await snapshot.row(self.lookup.table, self.key)
        return self.lookup.split(row)[1] if row else None

    async def _claims(self, snapshot: Snapshot, number: int) -> bool:
        owner = (await self.lookup.load(snapshot, [number])).get(number)
        return owner is not None and self.key in self.lookup.keys_of(owner)

    async def _remove(self, plan: Plan) -> None:
        if await self._holder(plan) == self.number:  # or this commit has given it to its owner
            plan.delete(self.lookup.table, self.key)

    async def _restore(self, plan: Plan) -> None:
        plan.put(self.lookup.table, (*self.key, self.number, *self.lookup.rest))

    async def _give_up(
        self, give_up: Callable[[Plan, Any, Key], Awaitable[None]], plan: Plan
    ) -> None:
        await give_up(plan, (await self.lookup.load(plan, [self.number]))[self.number], self.key)


def _links(thread: Thread) -> list[Key]:
    return [(link,) for link in thread.links]


async def _unlink(plan: Plan, thread: Thread, key: Key) -> None:
    kept = tuple(link for link in thread.links if (link,) != key)
    plan.set_thread(thread.number, replace(thread, links=kept))


def _names(collection: Collection) -> list[Key]:
    return [] if collection.deleted else name_keys(collection)


async def _rename(plan: Plan, collection: Collection, key: Key) -> None:
    if collection.number in BUILT_IN:
        renamed = replace(collection, keyword="")
    elif key == keyword_key(collection.keyword):
        renamed = replace(collection, keyword=await collections.free_keyword(plan, collection))
    else:
        mark = f" ({plan.ids.collection(collection.number)})"
        name = collection.name[: collections.MAX_NAME - len(mark)] + mark
        renamed = replace(collection, name=name)
    for new in {*_names(renamed)} - {*_names(collection)}:
        plan.put(COLLECTION_NAMES, (*new, renamed.number))
    plan.set_collection(renamed.number, renamed)


def _fingerprints(record: MessageRecord) -> list[Key]:
    return [(record.fixed.fingerprint,)] if record.fixed.fingerprint else []


def _draft_ids(record: MessageRecord) -> list[Key]:
    draft_id = summary_of(record.summary).draft_id
    return [(draft_id,)] if draft_id else []


_MESSAGES = Owners(HEADERS, Snapshot.records, Ids.message)
_THREADS = Owners(THREADS, Snapshot.threads, Ids.thread)
_COLLECTIONS = Owners(COLLECTIONS, Snapshot.collections, Ids.collection)

LOOKUPS: tuple[Lookup[Any], ...] = (
    Lookup(THREAD_LINKS, _THREADS, _links, key_at=lambda at: at - 2**63, give_up=_unlink),
    Lookup(COLLECTION_NAMES, _COLLECTIONS, _names, give_up=_rename),
    Lookup(FINGERPRINTS, _MESSAGES, _fingerprints, key_at=lambda at: at.to_bytes(8)),
    Lookup(DRAFTS, _MESSAGES, _draft_ids, key_at=lambda at: f"d{at:016x}", rest=("", "")),
)
