"""Sets of message numbers, as roaring bitmaps in chunks small enough to rewrite for one bit."""

import asyncio

from pyroaring import BitMap

from mailstore.mail.model.values import ALL, DELETED, Kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.schema.tables.mail import MEMBERS

CHUNK = 16_384


async def load_set(snapshot: Snapshot, set_number: int) -> BitMap:
    """The messages in a folder or in `all`, or that are unread, starred or have a tag."""
    chunks = await snapshot.engine.slice(
        MEMBERS, snapshot.account, (set_number,), level=snapshot.level, columns=("bitmap",)
    )
    return BitMap.union(BitMap(), BitMap(), *(BitMap.deserialize(chunk) for (chunk,) in chunks))


async def listed_in(snapshot: Snapshot, collection: int) -> BitMap:
    """The messages that a collection lists."""
    found, held, deleted = await asyncio.gather(
        snapshot.collection(collection), load_set(snapshot, collection), load_set(snapshot, DELETED)
    )
    if found.kind is Kind.FOLDER or collection == ALL:
        return held - deleted
    return held & await load_set(snapshot, ALL)


async def holds(snapshot: Snapshot, set_number: int, number: int) -> bool:
    row = await snapshot.row(MEMBERS, (set_number, number // CHUNK))
    return row is not None and number in BitMap.deserialize(row[-1])
