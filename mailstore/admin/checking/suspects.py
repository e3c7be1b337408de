"""Each kind of difference: how to make sure of it from its own rows, and how to mend it.

A mend sets the one row that is wrong. It does not go through the facts, which assume that the
store is right.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from mailstore.admin.checking.expectations import USAGE, Expectations
from mailstore.engines.port import Delete, Key, Put, Write
from mailstore.mail.commit.difference import plan_bits
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.segments import Stretch, recut, set_segments
from mailstore.mail.model import orders
from mailstore.mail.model.facts import sets_of
from mailstore.mail.model.orders import LOWEST_KEY, Order
from mailstore.mail.model.rulers import Segment
from mailstore.mail.model.summaries import summary_of
from mailstore.mail.model.threads import member_of
from mailstore.mail.model.values import (
    BUILT_IN,
    DELETED,
    MERGED,
    TIMED,
    UNREAD,
    Collection,
    Counts,
    Kind,
    Thread,
)
from mailstore.mail.reads.listings import View
from mailstore.mail.storage import bodies, rows
from mailstore.mail.storage.bitmaps import holds
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.writes import collections
from mailstore.schema.tables.mail import (
    COLLECTION_INDEX,
    COLLECTIONS,
    MESSAGES,
    THREAD_LINKS,
    THREADS,
)


class Finding(NamedTuple):
    text: str
    mend: Callable[[Plan], Awaitable[None]] | None


class Suspect(Protocol):
    async def examine(self, snapshot: Snapshot) -> Finding | None: ...


@dataclass(frozen=True, slots=True)
class Members:
    thread: int
    claimants: frozenset[int]  # messages whose records name it
    links: tuple[Key, ...]  # rows that may name it, from which a lost thread gets its links back

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        stored = await _stored_thread(snapshot, self.thread)
        numbers = self.claimants | {member.number for member in stored.members}
        records = await snapshot.records(numbers)
        members = sorted(member_of(r) for r in records.values() if r.state.thread == self.thread)
        if tuple(members) == stored.members:
            return None
        write: Write = Delete(THREADS, [(self.thread,)])
        if members:
            subject = stored.subject or summary_of(records[members[0].number].summary).subject
            right = replace(stored, subject=subject, members=tuple(members), merged_into=None)
            if not stored.members:
                linked = (await snapshot.rows(THREAD_LINKS, self.links)).values()
                right = replace(right, links=tuple(link for link, n in linked if n == self.thread))
            write = Put(THREADS, [rows.thread_row(right)])
        text = f"thread {snapshot.ids.thread(self.thread)} does not match its messages"
        return Finding(text, partial(_write, write))


@dataclass(frozen=True, slots=True)
class RulerStart:
    view: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        ruler = await snapshot.ruler(self.view)
        if ruler[0].first == LOWEST_KEY:
            return None

        async def mend(plan: Plan) -> None:
            set_segments(plan, self.view, ruler, [Segment(LOWEST_KEY, 0, 0, 0), *ruler.segments()])

        return Finding(f"the ruler of {_name(snapshot, self.view)} lacks its first segment", mend)


@dataclass(frozen=True, slots=True)
class LostEntry:
    view: int
    message: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        due = await _due_row(snapshot, self.view, self.message)
        if due is None or await snapshot.row(COLLECTION_INDEX, due):
            return None

        async def mend(plan: Plan) -> None:
            plan.put(COLLECTION_INDEX, (*due, True))

        text = f"{_name(snapshot, self.view)} lacks {snapshot.ids.message(self.message)}"
        return Finding(text, mend)


@dataclass(frozen=True, slots=True)
class ExtraEntry:
    view: int
    generation: int
    key: bytes

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        row = (self.view, self.generation, self.key)
        message = orders.message_of(self.key, orders.parts_of(self.view)[1])
        if not await snapshot.row(COLLECTION_INDEX, row):
            return None
        is_numbered = message < snapshot.head.next_message
        if is_numbered and row == await _due_row(snapshot, self.view, message):
            return None
        text = f"{_name(snapshot, self.view)} has a row that belongs to no message there"
        return Finding(text, partial(_write, Delete(COLLECTION_INDEX, [row])))


@dataclass(frozen=True, slots=True)
class LiveCount:
    view: int
    first: bytes

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        ruler = await snapshot.ruler(self.view)
        index = ruler.holding(self.first)
        first, generation, live, _ = ruler[index]
        found = len(await snapshot.keys(self.view, generation, first, ruler.end(index)))
        if found == live:
            return None
        stretch = Stretch(self.view, range(index, index + 1), rewrite=False)
        text = f"the ruler of {_name(snapshot, self.view)} counts {live} where {found} rows are"
        return Finding(text, lambda plan: recut(plan, [stretch]))


@dataclass(frozen=True, slots=True)
class Bit:
    set_number: int
    number: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        if self.number >= snapshot.head.next_message:
            is_due = False
        elif self.set_number == MERGED:
            is_due = bool((await _stored_thread(snapshot, self.number)).merged_into)
        else:
            record = (await snapshot.records([self.number])).get(self.number)
            is_due = record is not None and self.set_number in sets_of(record.state)
        if is_due == await holds(snapshot, self.set_number, self.number):
            return None
        bit = {self.set_number: {self.number}}
        names = {
            UNREAD: "unread mail",
            MERGED: "merged threads",
            DELETED: "deleted mail",
            TIMED: "snoozed and scheduled mail",
        }
        name = names.get(self.set_number) or snapshot.ids.collection(self.set_number)
        return Finding(
            f"the set of {name} is wrong about {snapshot.ids.message(self.number)}",
            lambda plan: plan_bits(plan, {}, bit) if is_due else plan_bits(plan, bit, {}),
        )


@dataclass(frozen=True, slots=True)
class LostBody:
    message: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        record = (await snapshot.records([self.message])).get(self.message)
        if record is None:
            return None
        body = record.fixed.body
        found = await snapshot.engine.get_many(
            MESSAGES, body.pack, bodies.chunk_keys(body), level=snapshot.level, columns=("chunk",)
        )
        if len(found) == body.chunks:
            return None
        return Finding(f"the body of {snapshot.ids.message(self.message)} is lost", None)


@dataclass(frozen=True, slots=True)
class AllCounts:
    expected: Expectations

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        due = await self.expected.counts_at(snapshot.head)
        usage = due.pop(USAGE, 0)
        found = await snapshot.engine.slice(COLLECTIONS, snapshot.account, level=snapshot.level)
        stored = BUILT_IN | {c.number: c for c in map(rows.collection_of, found)}
        wrong = {
            number: counts
            for number in sorted(stored.keys() | {number for number, _ in due})
            for counts in [Counts(*(due[number, field] for field in Counts._fields))]
            if number not in stored or stored[number].counts != counts
        }
        if not wrong and usage == snapshot.head.usage:
            return None

        async def mend(plan: Plan) -> None:
            plan.head = replace(plan.head, usage=usage)
            known = await plan.collections(wrong)
            for number, counts in wrong.items():
                collection = known.get(number) or await self._recovered(plan, number)
                plan.set_collection(number, replace(collection, counts=counts))

        names = [*map(snapshot.ids.collection, wrong)] or ["the account's usage"]
        return Finding(f"the counts of {', '.join(names)} are wrong", mend)

    async def _recovered(self, plan: Plan, number: int) -> Collection:
        """Only a hash of its name was left, so it gets a new one."""
        expected, id = self.expected, plan.ids.collection(number)
        collection = Collection(number, expected.kinds.get(number, Kind.TAG), f"Recovered {id}")
        if collection.kind is Kind.FOLDER:
            collection = replace(
                collection,
                uid_validity=collections.new_uid_validity(plan),
                uid_next=expected.last_uids[number] + 1,
                highest_modseq=max(expected.last_modseqs[number], plan.modseq),
            )
        else:
            keyword = await collections.free_keyword(plan, collection)
            collection = replace(collection, keyword=keyword)
        await collections.place(plan, collection)
        return collection


async def _due_row(snapshot: Snapshot, view: int, message: int) -> tuple[int, int, bytes] | None:
    """The index row that a message, or its thread, should have in a view."""
    collection, order = orders.parts_of(view)
    ruler, number = await snapshot.ruler(view), message
    if order is Order.CONVERSATION:
        record = (await snapshot.records([message])).get(message)
        if record is None:
            return None
        number = record.state.thread
    key = await View(snapshot, collection, order, ruler).find(number)
    return (view, ruler[ruler.holding(key)].generation, key) if key else None


async def _stored_thread(snapshot: Snapshot, number: int) -> Thread:
    row = await snapshot.engine.get(THREADS, snapshot.account, (number,), level=snapshot.level)
    return rows.thread_of(row) if row else Thread(number)


async def _write(write: Write, plan: Plan) -> None:
    plan.write(write)


def _name(snapshot: Snapshot, view: int) -> str:
    collection, order = orders.parts_of(view)
    return f"{snapshot.ids.collection(collection)} by {order.name.lower()}"
