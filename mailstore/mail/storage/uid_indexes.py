"""Reading a folder's UID index, which `model.uids` describes."""

from collections.abc import Iterable

from pyroaring import AbstractBitMap

from mailstore.mail.model.uids import CHUNK, EMPTY, UidIndex
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import UID_INDEX


def chunks_of(uids: AbstractBitMap) -> list[int]:
    chunks: list[int] = []
    while uids and (first := (chunks[-1] + 1) * CHUNK if chunks else 0) <= uids.max():
        chunks.append(uids.next_set_bit(first) // CHUNK)
    return chunks


async def load_chunks(
    snapshot: Snapshot, folder: int, chunks: Iterable[int]
) -> dict[int, UidIndex]:
    """Of a plan, they are as they were before it. One that has no entries is `EMPTY`."""
    wanted = list(chunks)
    found = await snapshot.rows(UID_INDEX, [(folder, chunk) for chunk in wanted])
    return {
        chunk: UidIndex.decode(row[-1]) if (row := found.get((folder, chunk))) else EMPTY
        for chunk in wanted
    }


async def load_entries(snapshot: Snapshot, folder: int, uids: AbstractBitMap) -> UidIndex:
    chunks = await load_chunks(snapshot, folder, chunks_of(uids))
    return UidIndex.join(list(chunks.values())).among(uids)


async def load_whole(snapshot: Snapshot, folder: int) -> UidIndex:
    found = await snapshot.engine.slice(
        UID_INDEX, snapshot.account, (folder,), level=snapshot.level, columns=("entries",)
    )
    return UidIndex.join([UidIndex.decode(chunk) for (chunk,) in found])
