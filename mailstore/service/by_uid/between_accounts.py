"""Copying and moving messages from one account's folder to another's.

Accounts share no bodies and no commits, so the messages are read and appended, a batch at a time.
A copy that fails midway takes back what it has added. A move destroys the originals only once
every copy is stored, so whatever fails, each message is in at least one of the accounts.
"""

from collections.abc import AsyncIterator, Sequence
from functools import partial

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.errors import Forbidden, MailstoreError, OutcomeUnknown
from mailstore.mail.model.folders import Appended, Placed
from mailstore.mail.model.uids import Flags, flags_of
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import bodies, heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import by_uid, messages
from mailstore.mail.writes.steps import in_steps
from mailstore.service import folders, sessions
from mailstore.service.access import Access
from mailstore.service.bulk import copying
from mailstore.service.by_uid import folder_reads, folder_writes
from mailstore.service.operations import reading, writing


async def copy(source: Access, folder: int, uids: BitMap, target: Access, into: int) -> Placed:
    """All of the messages or none, with their flags, their keywords and their dates."""
    await _require_room(target, await _size_of(source, folder, uids))
    validity, originals, copies = 0, BitMap(), BitMap()
    try:
        async for records in _batches(source, folder, uids):
            source, target = await _renewed(source), await _renewed(target)
            if placed := await _copy_batch(source, records, target, into):
                validity = placed.uid_validity
                originals |= placed.sources
                copies |= placed.uids
    except MailstoreError as error:
        try:
            await _take_back(target, into, copies)
        except MailstoreError:
            raise OutcomeUnknown(f"Only some of the messages were copied. {error}") from error
        raise
    return Placed(validity, originals, copies)


async def move(source: Access, folder: int, uids: BitMap, target: Access, into: int) -> Placed:
    """To the account that it leaves, a message is destroyed, and so can be undeleted there."""
    source.require(Scope.MODIFY, Scope.DESTROY)
    placed = await copy(source, folder, uids, target, into)
    try:
        await folder_writes.destroy(await _renewed(source), folder, placed.sources)
    except MailstoreError as error:
        raise OutcomeUnknown(f"The messages were copied, and may remain here. {error}") from error
    return placed


async def _batches(
    source: Access, folder: int, uids: BitMap
) -> AsyncIterator[Sequence[MessageRecord]]:
    """In order of UID. Those that have left the folder are passed over."""
    for start in range(0, len(uids), folder_writes.MAX_APPENDED):
        some = uids[start : start + folder_writes.MAX_APPENDED]
        entries = await folder_reads.entries(source, folder, some)
        found = await folder_reads.records(source, entries.numbers.tolist())
        held = [
            record
            for entry in entries
            if (record := found.get(entry.number))
            and (record.state.folder, record.state.uid) == (folder, entry.uid)
        ]
        for batch in bodies.batches(held):
            yield batch


async def _copy_batch(
    source: Access, records: Sequence[MessageRecord], target: Access, into: int
) -> Placed | None:
    flags = await _flags_in(target, source, [flags_of(record.state) for record in records])
    async with target.room_for(sum(record.fixed.size for record in records)):
        new = {
            record.state.uid: Appended(raw, its_flags, record.fixed.received_at)
            for record, its_flags, raw in zip(
                records, flags, await _raws(source, records), strict=True
            )
            if raw is not None
        }
        if not new:
            return None
        # A copy that took the place of the server's own in Sent could not be taken back.
        placed = await folder_writes.append(target, into, list(new.values()), pairing=False)
    return placed._replace(sources=BitMap(new))


async def _flags_in(target: Access, source: Access, flags: list[Flags]) -> list[Flags]:
    """Each account numbers its keywords in its own way, so they cross by name."""
    kinds = {each.keywords for each in flags if each.keywords}
    names = (await folders.tree(source)).keywords if kinds else {}
    numbers = {}
    for kind in kinds:
        made = await folders.ensure_keywords(target, [names[n] for n in kind if n in names])
        numbers[kind] = tuple(sorted(set(made.values())))
    return [replace(each, keywords=numbers.get(each.keywords, ())) for each in flags]


async def _renewed(access: Access) -> Access:
    """A copy of much mail outlasts the seconds within which a right must end."""
    if (renewed := await sessions.renewed(access)) is None:
        raise Forbidden("You no longer have access to that mailbox.")
    return renewed


@reading(Scope.READ, shared=True)
async def _size_of(access: Access, store: AccountStore, folder: int, uids: BitMap) -> int:
    return await copying.size_of(store, folder, uids)


@reading(Scope.READ, shared=True)
async def _raws(
    access: Access, store: AccountStore, records: Sequence[MessageRecord]
) -> list[bytes | None]:
    return await bodies.load_many(store, [record.fixed.body for record in records])


@reading(Scope.INSERT, shared=True)
async def _require_room(access: Access, store: AccountStore, size: int) -> None:
    messages.require_room(await heads.current(store), size, store.quota)


@writing(shared=True)
async def _take_back(access: Access, store: AccountStore, folder: int, uids: BitMap) -> None:
    """It needs no right to destroy, since these are the copies that the same request made."""
    async for _ in in_steps(store, uids, partial(by_uid.expunge, folder, False)):
        pass
