"""Kept mail: that its index lists exactly it, and that its bodies are there.

A message that the index lacked would never be listed, and never be erased.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from msgspec.structs import replace

from mailstore.admin.checking.expectations import Expectations, blocks
from mailstore.admin.checking.suspects import Finding, Suspect
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.destroyed import CHUNK, Entry, Kept
from mailstore.mail.model.values import Head
from mailstore.mail.storage import bodies, destroyed, heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import keeping
from mailstore.schema.tables.undelete import DESTROYED_INDEX, DESTROYED_MAIL


@dataclass(frozen=True, slots=True)
class Indexed:
    entry: Entry  # as a kept message has it, or as the index does

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        entry = self.entry
        kept = (await destroyed.kept(snapshot, [entry.number])).get(entry.number)
        row = await snapshot.row(DESTROYED_INDEX, (entry.place // CHUNK,))
        is_listed = row is not None and entry in destroyed.entries_of(row[-1])
        if is_listed == (kept is not None and kept.entry == entry):
            return None

        async def mend(plan: Plan) -> None:
            await keeping.edit_index(plan, **{"gone" if is_listed else "come": [entry]})

        fault = "has a stray entry for" if is_listed else "lacks"
        return Finding(f"destroyed_index {fault} {snapshot.ids.message(entry.number)}", mend)


@dataclass(frozen=True, slots=True)
class LostKeptBody:
    """It cannot come back. A backup can hold such a message, if it was erased meanwhile."""

    message: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        kept = (await destroyed.kept(snapshot, [self.message])).values()
        if not await bodies.gone(snapshot.store, [each.fixed.body for each in kept]):
            return None

        async def mend(plan: Plan) -> None:
            await keeping.erase([self.message], plan)

        return Finding(f"the body of destroyed {snapshot.ids.message(self.message)} is lost", mend)


class KeptTotals:
    async def examine(self, snapshot: Snapshot) -> Finding | None:
        stored, total, size, end = await destroyed.totals(snapshot), 0, 0, 0
        async for entry in destroyed.oldest_first(snapshot):
            total, size, end = total + 1, size + entry.size, entry.place + 1
        due = replace(stored, total=total, size=size, next_place=max(stored.next_place, end))
        if stored == due:
            return None

        async def mend(plan: Plan) -> None:
            keeping.set_totals(plan, due)

        return Finding("the totals of destroyed mail are wrong", mend)


async def suspects(expected: Expectations) -> list[Suspect]:
    """Follows all records, and adds the kept messages to the holders of bodies."""
    store, found = expected.store, list[Suspect]()
    snapshot = Snapshot(store, await heads.current(store))
    unmatched = {entry async for entry in destroyed.oldest_first(snapshot)}
    unlisted = []
    async for some in kept_blocks(store, expected.head):
        lost = set(await bodies.gone(store, [kept.fixed.body for kept in some]))
        for kept in some:
            expected.body_hashes[kept.entry.number] = hash(kept.fixed.body.key)
            if kept.fixed.body in lost:
                found.append(LostKeptBody(kept.entry.number))
            if kept.entry not in unmatched:
                unlisted.append(kept.entry)
            unmatched.discard(kept.entry)
    return [*map(Indexed, [*unmatched, *unlisted]), *found]


async def kept_blocks(store: AccountStore, head: Head, start: int = 0) -> AsyncIterator[list[Kept]]:
    async for _, some in blocks(store, DESTROYED_MAIL, head, destroyed.kept_of, start=start):
        yield [kept for kept in some if kept]
