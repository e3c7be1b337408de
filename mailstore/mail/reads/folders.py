"""A folder by UID: all of it at one state, and what has happened to it since a modseq.

In an account that never holds still, a read may see rows of later commits (see `reading`). So the
`modseq` of an answer is never past its head, and the next look repeats whatever came after.
"""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from pyroaring import AbstractBitMap, BitMap

from mailstore.errors import StateTooOld
from mailstore.mail.model import uids
from mailstore.mail.model.folders import FolderChanges, OpenFolder
from mailstore.mail.model.uids import PLACES, UidIndex, UidSet, uid_set
from mailstore.mail.model.values import Collection, Head, Kind
from mailstore.mail.reads import changes
from mailstore.mail.storage import uid_indexes
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore

_MAX_COMMITS = 1000  # of the log, past which the whole index is the shorter read
_FEW_CHUNKS = 32
_FOLDER_BYTES = 1000
_SIZED_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class _Kept:
    index: UidIndex
    modseq: int


async def open_folder(snapshot: Snapshot, number: int) -> OpenFolder:
    folder, held, unseen = await asyncio.gather(
        _kept_folder(snapshot, number),
        load_uids(snapshot, number, UidSet.ALL),
        load_uids(snapshot, number, UidSet.UNSEEN),
    )
    return OpenFolder(
        folder=folder,
        uid_validity=uids.uid_validity_of(folder, snapshot.head),
        uids=held,
        first_unseen=unseen.min() if unseen else None,
        modseq=_modseq(folder, snapshot.head),
        seq=snapshot.head.seq,
    )


async def changes_since(
    snapshot: Snapshot, number: int, modseq: int, seq: int = 0
) -> FolderChanges:
    """`seq` is a commit up to which the caller knows of no other change, if that is later."""
    folder, head = await _kept_folder(snapshot, number), snapshot.head
    validity, reached = uids.uid_validity_of(folder, head), _modseq(folder, head)
    if folder.highest_modseq <= modseq:
        return FolderChanges(folder, validity, uids.EMPTY, BitMap(), reached, head.seq)
    touched = await _touched(snapshot, number, modseq, seq)
    if touched is None:
        touched = BitMap(range(1, folder.uid_next))
        there = await whole_index(snapshot, number)
    else:
        there = await uid_indexes.load_entries(snapshot, number, touched)
    changed, vanished = there.where(there.modseqs > modseq), touched - uids.bitmap_of(there.uids)
    return FolderChanges(folder, validity, changed, vanished, reached, head.seq)


async def entries(snapshot: Snapshot, number: int, wanted: AbstractBitMap) -> UidIndex:
    """Those of the UIDs that the folder holds."""
    is_kept = snapshot.store.worker.cache.get(_index_key(snapshot, number)) is not None
    if len(uid_indexes.chunks_of(wanted)) <= (1 if is_kept else _FEW_CHUNKS):
        return await uid_indexes.load_entries(snapshot, number, wanted)
    return (await whole_index(snapshot, number)).among(wanted)


async def whole_index(snapshot: Snapshot, number: int) -> UidIndex:
    """A worker keeps those that were asked for, and brings them up to date from the log."""
    cache, head, key = snapshot.store.worker.cache, snapshot.head, _index_key(snapshot, number)
    folder = await _kept_folder(snapshot, number)
    kept: _Kept | None = cache.get(key)
    if kept and kept.modseq >= folder.highest_modseq:
        return kept.index
    touched = await _touched(snapshot, number, kept.modseq) if kept else None
    if kept is None or touched is None:
        index = await uid_indexes.load_whole(snapshot, number)
    else:
        fresh = await uid_indexes.load_chunks(snapshot, number, uid_indexes.chunks_of(touched))
        index = _with_chunks(kept.index, fresh)
    cache.put(key, _Kept(index, _modseq(folder, head)), index.rows.nbytes)
    return index


async def size_of(store: AccountStore, head: Head, index: UidIndex) -> int:
    """The bytes of its messages. A snapshot keeps all that it reads, so each batch has its own."""
    numbers, size = index.numbers.tolist(), 0
    for start in range(0, len(numbers), _SIZED_AT_ONCE):
        records = await Snapshot(store, head).records(numbers[start : start + _SIZED_AT_ONCE])
        size += sum(record.fixed.size for record in records.values())
    return size


async def load_uids(snapshot: Snapshot, number: int, which: UidSet) -> BitMap:
    return await load_set(snapshot, uid_set(number, which))


async def find_folder(snapshot: Snapshot, number: int) -> Collection:
    folder = await snapshot.collection(number)
    await require_kind(snapshot, Kind.FOLDER, [number])
    return folder


async def _kept_folder(snapshot: Snapshot, number: int) -> Collection:
    """An app asks after every command, so in a quiet account it costs only the look at the head.

    A row of a later commit may be kept under this state. Whoever finds it finds the head moved too.
    """
    if snapshot.store.may_be_stale:
        return await find_folder(snapshot, number)
    cache, key = snapshot.store.worker.cache, ("folder", snapshot.account, number)
    state, folder = cache.get(key) or (None, None)
    if folder is None or state != snapshot.head.state:
        folder = await find_folder(snapshot, number)
        cache.put(key, (snapshot.head.state, folder), _FOLDER_BYTES)
    return folder


def _index_key(snapshot: Snapshot, number: int) -> Hashable:
    """The log does not tell of a repair, but that gives the folder a new UIDVALIDITY."""
    return ("uids", snapshot.account, snapshot.head.epoch, snapshot.head.last_uid_validity, number)


def _modseq(folder: Collection, head: Head) -> int:
    return min(folder.highest_modseq, uids.last_modseq(head))


async def _touched(snapshot: Snapshot, folder: int, modseq: int, seq: int = 0) -> BitMap | None:
    """The UIDs that came, changed or went after `modseq`. None if the log cannot quickly tell."""
    seq = max(seq, modseq // PLACES - 1, 0)  # the commit of `modseq` may have later places
    if snapshot.head.seq - seq > _MAX_COMMITS:
        return None
    touched = BitMap()
    try:
        while logged := await changes.logged(snapshot.store, seq, snapshot.head):
            seq += len(logged)
            for change in logged:
                touched.update([u for f, u, at in change.touched if f == folder and at > modseq])
    except StateTooOld:
        return None
    return touched


def _with_chunks(index: UidIndex, chunks: dict[int, UidIndex]) -> UidIndex:
    parts, done = [], 0
    for chunk, entries in chunks.items():
        start, end = np.searchsorted(index.uids, [chunk * uids.CHUNK, (chunk + 1) * uids.CHUNK])
        parts += [index.where(slice(done, start)), entries]
        done = end
    return UidIndex.join([*parts, index.where(slice(done, None))])
