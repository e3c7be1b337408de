"""The stored outlines of an account's bodies.

An outline is derived and never changes, so no commit writes it: it comes and goes with its body,
and copies share it. Any row may be missing or of an old version. Whoever needs it then makes it
again from the raw bytes.
"""

from collections.abc import Iterable, Mapping

from mailstore.engines.port import Delete, Key, Put, Row
from mailstore.mail.model.outlines import VERSION
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import OUTLINES

# So that a page of them is small, whatever the mail. Only a worker's memory keeps a larger one.
MAX_STORED_BYTES = 32 << 10


def key_of(body: BodyRef) -> Key:
    return (body.pack, body.part)


def rows_of(outlines: Mapping[BodyRef, bytes]) -> list[Row]:
    return [
        (*key_of(body), VERSION, outline)
        for body, outline in outlines.items()
        if len(outline) <= MAX_STORED_BYTES
    ]


async def load(store: AccountStore, bodies: Iterable[BodyRef]) -> dict[BodyRef, bytes]:
    """Those that are at hand, still encoded."""
    wanted = {key_of(body): body for body in bodies}
    rows = await store.engine.get_many(OUTLINES, store.account, list(wanted), level=store.level)
    found = {wanted[row[:2]]: row[3] for row in rows if row[2] == VERSION and row[3]}
    for body in wanted.values():
        if body not in found and (large := store.worker.cache.get(("outline", body))):
            found[body] = large
    return found


async def save(store: AccountStore, outlines: Mapping[BodyRef, bytes]) -> None:
    for body, outline in outlines.items():
        if len(outline) > MAX_STORED_BYTES:
            store.worker.cache.put(("outline", body), outline, len(outline))
    if rows := rows_of(outlines):
        await store.engine.write(store.account, [Put(OUTLINES, rows)], level=store.level)


async def delete(store: AccountStore, keys: Iterable[Key]) -> None:
    if doomed := list(keys):
        await store.engine.write(store.account, [Delete(OUTLINES, doomed)], level=store.level)
