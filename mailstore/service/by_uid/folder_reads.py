"""Reading a folder by UID."""

from collections.abc import Iterable
from contextlib import suppress

from pyroaring import AbstractBitMap

from mailstore.accounts.model import Scope
from mailstore.engines.port import Level
from mailstore.errors import StoreError
from mailstore.mail.model.folders import FolderChanges, OpenFolder
from mailstore.mail.model.uids import UidIndex, UidSet
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.reads import folders
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import RECENT_UIDS
from mailstore.service.access import Access
from mailstore.service.operations import reading


@reading(Scope.READ, shared=True)
async def open_folder(access: Access, store: AccountStore, folder: int) -> OpenFolder:
    opened, _ = await read(store, lambda snapshot: folders.open_folder(snapshot, folder))
    return opened


@reading(Scope.READ, shared=True)
async def changes_since(
    access: Access, store: AccountStore, folder: int, modseq: int, seq: int = 0
) -> FolderChanges:
    """`seq` is that of the answer which gave `modseq`, and spares reading the log up to it."""
    found, _ = await read(store, lambda at: folders.changes_since(at, folder, modseq, seq))
    return found


@reading(Scope.READ, shared=True)
async def entries(
    access: Access, store: AccountStore, folder: int, uids: AbstractBitMap
) -> UidIndex:
    """Those of the UIDs that the folder still holds."""
    found, _ = await read(store, lambda snapshot: folders.entries(snapshot, folder, uids))
    return found


@reading(Scope.READ, shared=True)
async def records(
    access: Access, store: AccountStore, numbers: Iterable[int]
) -> dict[int, MessageRecord]:
    """Of the messages that still exist, wherever they are by now."""
    wanted = list(numbers)
    # Each row stands by itself, so only one that is missing calls for a look at the head.
    if known := store.worker.recall(store.account):
        found = await Snapshot(store, known.head).records(wanted)
        if len(found) == len(wanted):
            return found
    found, _ = await read(store, lambda snapshot: snapshot.records(wanted))
    return found


@reading(Scope.READ, shared=True)
async def deleted_size(access: Access, store: AccountStore, folder: int) -> int:
    """The bytes of quota that expunging the folder would free."""

    async def flagged(snapshot: Snapshot) -> UidIndex:
        uids = await folders.load_uids(snapshot, folder, UidSet.DELETED)
        return await folders.entries(snapshot, folder, uids)

    found, head = await read(store, flagged)
    return await folders.size_of(store, head, found)


@reading(Scope.READ, shared=True)
async def first_recent_uids(access: Access, store: AccountStore) -> dict[int, int]:
    """By folder, the UID from which messages are recent. For one that is missing, all are."""
    return dict(await store.engine.slice(RECENT_UIDS, store.account, level=store.level))


@reading(Scope.READ, shared=True)
async def claim_recent(access: Access, store: AccountStore, folder: int, uid_next: int) -> int:
    """Gives the UID from which messages below `uid_next` are recent to this session, and no other.

    It is kept outside the commits, since looking at a folder changes nothing of the mail.
    """
    engine, account = store.engine, store.account
    with suppress(StoreError):  # which costs only the flag
        while True:
            row = await engine.get(RECENT_UIDS, account, (folder,), level=Level.QUORUM)
            first: int = row[1] if row else 1
            if first >= uid_next or await engine.compare_and_set(
                RECENT_UIDS,
                account,
                (folder,),
                expected={"uid": first} if row else None,
                values={"uid": uid_next},
                level=Level.QUORUM,
            ):
                return first
    return uid_next
