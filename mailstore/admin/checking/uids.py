"""The differences in what a folder keeps by UID.

A mail app may have been told what the damaged rows said, and the log cannot take that back. So
wherever a UID could seem to return or to name another message, the mend also gives the folder a
new UIDVALIDITY (RFC 9051 section 2.3.1.1).
"""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.admin.checking.suspects import Finding
from mailstore.engines.port import Put
from mailstore.mail.commit.difference import plan_bits, plan_uid_entries
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.uids import UidEntry, UidSet, flags_of, uid_set, uid_sets_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import rows, uid_indexes
from mailstore.mail.storage.bitmaps import holds
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.writes import filing
from mailstore.mail.writes.collections import renew_uid_validity
from mailstore.schema.tables.mail import HEADERS


@dataclass(frozen=True, slots=True)
class FolderCounters:
    folder: int
    last_uid: int  # the highest that its records have, or have had
    last_modseq: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        found = (await snapshot.collections([self.folder])).get(self.folder)
        if not found or (
            found.uid_next > self.last_uid and found.highest_modseq >= self.last_modseq
        ):
            return None
        id = snapshot.ids.collection(self.folder)
        return Finding(f"the next UID or the highest modseq of {id} is too low", self._mend)

    async def _mend(self, plan: Plan) -> None:
        old = (await plan.collections([self.folder]))[self.folder]
        uid_next, highest = max(old.uid_next, self.last_uid + 1), max(self.last_modseq, plan.modseq)
        plan.set_collection(self.folder, replace(old, uid_next=uid_next, highest_modseq=highest))
        if uid_next > old.uid_next:  # higher ones still may have been given, and expunged
            await renew_uid_validity(plan, self.folder)


@dataclass(frozen=True, slots=True)
class ExtraUid:
    folder: int
    uid: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        stored = await _entry(snapshot, self.folder, self.uid)
        if stored is None or await _holder(snapshot, self.folder, self.uid):
            return None
        id = snapshot.ids.collection(self.folder)
        text = f"the UID index of {id} has {self.uid}, which belongs to no message there"
        return Finding(text, partial(_set_entry, self.folder, self.uid, None))


@dataclass(frozen=True, slots=True)
class LostUid:
    message: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        record = (await snapshot.records([self.message])).get(self.message)
        if record is None:
            return None
        state, ids = record.state, snapshot.ids
        due = UidEntry(state.uid, record.number, state.modseq, flags_of(state))
        if due == await _entry(snapshot, state.folder, state.uid):
            return None

        async def mend(plan: Plan) -> None:
            holder = await _holder(plan, state.folder, state.uid)
            if state.uid and (holder is None or holder.number == record.number):
                await _set_entry(state.folder, state.uid, due, plan)
            elif await plan.collections([state.folder]):  # or that is mended first
                await _give_another_uid(record, plan)

        folder, message = ids.collection(state.folder), ids.message(record.number)
        return Finding(f"the UID index of {folder} is wrong about {message}", mend)


@dataclass(frozen=True, slots=True)
class UidBit:
    folder: int
    which: UidSet
    uid: int

    async def examine(self, snapshot: Snapshot) -> Finding | None:
        """The record is found through the index, so one that is lost there waits for that mend."""
        holder = await _holder(snapshot, self.folder, self.uid)
        is_due = holder is not None and self.which in uid_sets_of(flags_of(holder.state))
        set_number = uid_set(self.folder, self.which)
        if is_due == await holds(snapshot, set_number, self.uid):
            return None

        async def mend(plan: Plan) -> None:
            bit = {set_number: {self.uid}}
            await (plan_bits(plan, {}, bit) if is_due else plan_bits(plan, bit, {}))
            if self.which is UidSet.ALL:
                await renew_uid_validity(plan, self.folder)

        name, id = self.which.name.lower(), snapshot.ids.collection(self.folder)
        return Finding(f"the set of {name} UIDs of {id} is wrong about {self.uid}", mend)


async def _entry(snapshot: Snapshot, folder: int, uid: int) -> UidEntry | None:
    return next(iter(await uid_indexes.load_entries(snapshot, folder, BitMap([uid]))), None)


async def _holder(snapshot: Snapshot, folder: int, uid: int) -> MessageRecord | None:
    """The record that the index gives for a UID, if it agrees."""
    entry = await _entry(snapshot, folder, uid)
    if entry is None or entry.number >= snapshot.head.next_message:
        return None
    record = (await snapshot.records([entry.number])).get(entry.number)
    return record if record and (record.state.folder, record.state.uid) == (folder, uid) else None


async def _set_entry(folder: int, uid: int, entry: UidEntry | None, plan: Plan) -> None:
    await plan_uid_entries(plan, {(folder, uid): entry})
    await renew_uid_validity(plan, folder)


async def _give_another_uid(record: MessageRecord, plan: Plan) -> None:
    """While the folder's counter was wrong, a later message was given this one's."""
    folder = record.state.folder
    state = replace(record.state, uid=await filing.next_uid(plan, folder))
    plan.write(Put(HEADERS, [(record.number, rows.pack(state))], ("number", "filing")))
    entry = UidEntry(state.uid, record.number, state.modseq, flags_of(state))
    await _set_entry(folder, state.uid, entry, plan)
