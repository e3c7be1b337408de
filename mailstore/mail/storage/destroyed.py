"""Reading what is kept of destroyed mail and deleted folders."""

from collections.abc import AsyncIterator, Iterable, Mapping

from msgspec import msgpack

from mailstore.engines.port import Row
from mailstore.mail.model.destroyed import CHUNK, DeletedFolder, Entry, Kept, Totals
from mailstore.mail.model.values import BodyRef, Collection
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.undelete import DELETED_FOLDERS, DESTROYED_INDEX, DESTROYED_MAIL

TOTALS = -1  # in place of a chunk
_CHUNKS_AT_ONCE = 8

entries_of = msgpack.Decoder(list[Entry]).decode
_kept = msgpack.Decoder(Kept).decode
_folder = msgpack.Decoder(DeletedFolder).decode


def kept_of(row: Row) -> Kept | None:
    return _kept(row[-1]) if row[-1] else None


async def totals(snapshot: Snapshot) -> Totals:
    row = await snapshot.row(DESTROYED_INDEX, (TOTALS,))
    return msgpack.decode(row[-1], type=Totals) if row else Totals()


async def kept(snapshot: Snapshot, numbers: Iterable[int]) -> dict[int, Kept]:
    """Those that can be brought back, in the order asked for."""
    rows = await snapshot.rows(DESTROYED_MAIL, [(number,) for number in numbers])
    return {row[0]: found for row in rows.values() if (found := kept_of(row))}


async def erased_bodies(snapshot: Snapshot, numbers: Iterable[int]) -> list[BodyRef]:
    """Those of which erased messages were the last holders."""
    rows = await snapshot.rows(DESTROYED_MAIL, [(number,) for number in numbers])
    return [msgpack.decode(body, type=BodyRef) for _, body, kept in rows.values() if not kept]


async def newest_first(snapshot: Snapshot, below: int | None = None) -> AsyncIterator[Entry]:
    """The entries whose places are `below` that one."""
    end = None if below is None else below // CHUNK + 1
    while end != 0 and (rows := await _chunks(snapshot, 0, end, reverse=True)):
        for _, data in rows:
            for entry in reversed(entries_of(data)):
                if below is None or entry.place < below:
                    yield entry
        end = rows[-1][0]


async def oldest_first(snapshot: Snapshot) -> AsyncIterator[Entry]:
    start = 0
    while rows := await _chunks(snapshot, start, None, reverse=False):
        for _, data in rows:
            for entry in entries_of(data):
                yield entry
        start = rows[-1][0] + 1


async def deleted_folder(snapshot: Snapshot, number: int) -> DeletedFolder | None:
    row = await snapshot.row(DELETED_FOLDERS, (number,))
    return _folder(row[-1]) if row else None


async def deleted_folders(snapshot: Snapshot) -> dict[int, DeletedFolder]:
    rows = await snapshot.engine.slice(DELETED_FOLDERS, snapshot.account, level=snapshot.level)
    return {number: _folder(data) for number, data in rows}


async def tree(
    snapshot: Snapshot, deleted: Mapping[int, DeletedFolder]
) -> dict[int, Collection | DeletedFolder]:
    """Every collection that is or was, with its name and its parent."""
    return {**deleted, **{each.number: each for each in await all_collections(snapshot)}}


async def _chunks(snapshot: Snapshot, start: int, end: int | None, *, reverse: bool) -> list[Row]:
    return await snapshot.engine.slice(
        DESTROYED_INDEX,
        snapshot.account,
        start=start,
        end=end,
        reverse=reverse,
        limit=_CHUNKS_AT_ONCE,
        level=snapshot.level,
    )
