"""Changing a folder's messages by UID. None of this is ever deferred, since it answers with UIDs.

A change to many takes several commits, and a UID that the folder no longer holds is passed over.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.errors import InvalidRequest, MailstoreError, OutcomeUnknown, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.folders import Appended, FlagChange, FlagsStored, Placed
from mailstore.mail.model.likenesses import Likeness, likeness_of
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.uids import Flags, UidIndex, UidSet, uid_validity_of
from mailstore.mail.model.values import SENT, BodyRef, MessageState
from mailstore.mail.reads import folders
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import by_uid, messages, sent_copies
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mail.writes.steps import in_steps
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.bulk import copying
from mailstore.service.by_uid import sent_drafts
from mailstore.service.operations import writing

T = TypeVar("T")

MAX_APPENDED = 200  # at once, which one commit must hold
_SHARES_A_COMMIT = 8  # a change to at most this many joins a group commit


class _Ready(NamedTuple):
    prepared: PreparedMessage
    flags: Flags
    likeness: Likeness | None  # only for Sent


@writing(Scope.INSERT, shared=True)
async def append(
    access: Access,
    store: AccountStore,
    folder: int,
    new: Sequence[Appended],
    *,
    pairing: bool = True,
) -> Placed:
    """Adds all of the messages or none. They do not count as delivered.

    With `pairing`, one that is added to Sent takes the place of the server's own copy of it.
    """
    if len(new) > MAX_APPENDED:
        raise TooLarge(f"At most {MAX_APPENDED} messages can be appended at once.")
    pairing &= folder == SENT
    ready = [
        await offload(store.account, len(one.raw), partial(_prepare, one, pairing)) for one in new
    ]
    prepared = [one.prepared for one in ready]
    add = partial(_add, folder, ready, store.quota, access.may(Scope.DESTROY))
    if len(new) == 1 and not pairing:  # for which `sent_copies` needs a commit to itself
        placed, _ = await commit_new_message(
            store, prepared[0], lambda plan, body: add([body], plan), folder=folder
        )
        return placed
    saved = await bodies.save(store, prepared)
    try:
        placed, _ = await commit(store, partial(add, saved), bulk=True)
    except MailstoreError as error:
        if not isinstance(error, OutcomeUnknown):
            store.worker.spawn(bodies.discard(store, saved))
        raise
    return placed


@writing(Scope.MODIFY, shared=True)
async def store_flags(
    access: Access,
    store: AccountStore,
    folder: int,
    uids: BitMap,
    change: FlagChange,
    unchanged_since: int | None = None,
) -> FlagsStored:
    """A message whose modseq is past `unchanged_since` is left alone (RFC 7162 section 3.1.3)."""
    if change.flags.deleted and change.action != "remove":  # any app's EXPUNGE would destroy it
        access.require(Scope.DESTROY)
    steps = await _in_steps(
        store, uids, partial(by_uid.store_flags, folder, change, unchanged_since)
    )
    return FlagsStored(
        UidIndex.join([step.entries for step in steps]),
        {uid: modseq for step in steps for uid, modseq in step.earlier_modseqs.items()},
        BitMap().union(*(step.modified for step in steps)),
    )


@writing(Scope.DESTROY, shared=True)
async def expunge(
    access: Access, store: AccountStore, folder: int, among: BitMap | None = None
) -> BitMap:
    """Destroys the messages that are flagged as deleted, and gives their UIDs."""
    flagged, _ = await read(store, lambda at: folders.load_uids(at, folder, UidSet.DELETED))
    uids = flagged if among is None else flagged & among
    steps = await _in_steps(store, uids, partial(by_uid.expunge, folder, True))
    return BitMap(uid for step in steps for uid in step)


@writing(Scope.DESTROY, shared=True)
async def destroy(access: Access, store: AccountStore, folder: int, uids: BitMap) -> None:
    """Whether they are flagged as deleted or not."""
    await _in_steps(store, uids, partial(by_uid.expunge, folder, False))


async def move(access: Access, folder: int, uids: BitMap, target: int) -> Placed:
    placed = await _move(access, folder, uids, target)
    await sent_drafts.pair(access, folder, target, placed.uids)
    return placed


async def copy(access: Access, folder: int, uids: BitMap, target: int) -> Placed:
    """Copies all of the messages or none."""
    placed = await _copy(access, folder, uids, target)
    await sent_drafts.pair(access, folder, target, placed.uids)
    return placed


@writing(Scope.MODIFY, shared=True)
async def _move(
    access: Access, store: AccountStore, folder: int, uids: BitMap, target: int
) -> Placed:
    validity = await _uid_validity(store, target)
    steps = await _in_steps(store, uids, partial(by_uid.move, folder, target))
    return _placed(validity, [pair for step in steps for pair in step])


@writing(Scope.READ, Scope.INSERT, shared=True)
async def _copy(
    access: Access, store: AccountStore, folder: int, uids: BitMap, target: int
) -> Placed:
    validity = await _uid_validity(store, target)
    return _placed(validity, await copying.copy(store, access.service.runner, folder, uids, target))


def _prepare(new: Appended, pairing: bool) -> _Ready:
    if not new.raw:
        raise InvalidRequest("The message is empty.")
    mail = parse(new.raw)
    likeness = likeness_of(mail, new.received_at) if pairing else None
    return _Ready(prepare(new.raw, mail, received_at=new.received_at), new.flags, likeness)


async def _add(
    folder: int,
    new: list[_Ready],
    quota: int | None,
    may_destroy: bool,
    saved: list[BodyRef],
    plan: Plan,
) -> Placed:
    await preload(plan, links=[link for one in new for link in one.prepared.links.all])
    uids = BitMap()
    for (prepared, flags, likeness), body in zip(new, saved, strict=True):
        stored = Stored(prepared, body, await by_uid.with_flags(plan, MessageState(folder), flags))
        record = await (
            sent_copies.add_appended(plan, stored, likeness, by_name=may_destroy, quota=quota)
            if likeness
            else messages.add(plan, stored, quota=quota)
        )
        uids.add(record.state.uid)
    return Placed(uid_validity_of(await plan.collection(folder), plan.head), BitMap(), uids)


async def _in_steps(
    store: AccountStore, uids: BitMap, operation: Callable[[Sequence[int], Plan], Awaitable[T]]
) -> list[T]:
    if 0 < len(uids) <= _SHARES_A_COMMIT:
        result, _ = await commit(store, partial(operation, list(uids)))
        return [result]
    return [result async for result, _ in in_steps(store, uids, operation)]


async def _uid_validity(store: AccountStore, target: int) -> int:
    """It is read before the change, since a failure after it would say that nothing was done."""
    folder, head = await read(store, lambda snapshot: folders.find_folder(snapshot, target))
    return uid_validity_of(folder, head)


def _placed(uid_validity: int, pairs: by_uid.Pairs) -> Placed:
    return Placed(uid_validity, BitMap(old for old, _ in pairs), BitMap(new for _, new in pairs))
