"""Changing a folder's messages by UID. None of this is ever deferred, since it answers with UIDs.

A change to many takes several commits, and a UID that the folder no longer holds is passed over.
"""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.errors import MailstoreError, OutcomeUnknown, TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.folders import Appended, FlagChange, FlagsStored, Placed
from mailstore.mail.model.preparing import PreparedMessage, prepare_raw
from mailstore.mail.model.uids import Flags, UidIndex, UidSet, uid_validity_of
from mailstore.mail.model.values import BodyRef, MessageState
from mailstore.mail.reads import folders
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import by_uid, messages
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mail.writes.steps import in_steps
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.bulk import copying
from mailstore.service.operations import writing

T = TypeVar("T")

MAX_APPENDED = 200  # at once, which one commit must hold
_SHARES_A_COMMIT = 8  # a change to at most this many joins a group commit


@writing(Scope.INSERT)
async def append(
    access: Access, store: AccountStore, folder: int, new: Sequence[Appended]
) -> Placed:
    """Adds all of the messages or none. They do not count as delivered."""
    if len(new) > MAX_APPENDED:
        raise TooLarge(f"At most {MAX_APPENDED} messages can be appended at once.")
    prepared = [
        await offload(
            store.account, len(one.raw), partial(prepare_raw, one.raw, received_at=one.received_at)
        )
        for one in new
    ]
    add = partial(
        _add, folder, list(zip(prepared, (one.flags for one in new), strict=True)), store.quota
    )
    if len(new) == 1:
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


@writing(Scope.MODIFY)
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


@writing(Scope.DESTROY)
async def expunge(
    access: Access, store: AccountStore, folder: int, among: BitMap | None = None
) -> BitMap:
    """Destroys the messages that are flagged as deleted, and gives their UIDs."""
    flagged, _ = await read(store, lambda at: folders.load_uids(at, folder, UidSet.DELETED))
    uids = flagged if among is None else flagged & among
    steps = await _in_steps(store, uids, partial(by_uid.expunge, folder, True))
    return BitMap(uid for step in steps for uid in step)


@writing(Scope.DESTROY)
async def destroy(access: Access, store: AccountStore, folder: int, uids: BitMap) -> None:
    """Whether they are flagged as deleted or not."""
    await _in_steps(store, uids, partial(by_uid.expunge, folder, False))


@writing(Scope.MODIFY)
async def move(
    access: Access, store: AccountStore, folder: int, uids: BitMap, target: int
) -> Placed:
    validity = await _uid_validity(store, target)
    steps = await _in_steps(store, uids, partial(by_uid.move, folder, target))
    return _placed(validity, [pair for step in steps for pair in step])


@writing(Scope.READ, Scope.INSERT)
async def copy(
    access: Access, store: AccountStore, folder: int, uids: BitMap, target: int
) -> Placed:
    """Copies all of the messages or none."""
    validity = await _uid_validity(store, target)
    return _placed(validity, await copying.copy(store, access.service.runner, folder, uids, target))


async def _add(
    folder: int,
    new: list[tuple[PreparedMessage, Flags]],
    quota: int | None,
    saved: list[BodyRef],
    plan: Plan,
) -> Placed:
    await preload(plan, links=[link for prepared, _ in new for link in prepared.links])
    uids = BitMap()
    for (prepared, flags), body in zip(new, saved, strict=True):
        state = await by_uid.with_flags(plan, MessageState(folder), flags)
        record = await messages.add(plan, Stored(prepared, body, state), quota=quota)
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
