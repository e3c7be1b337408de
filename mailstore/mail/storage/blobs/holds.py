"""Which bodies need which blobs, and how a blob that none needs is deleted.

Accounts share blobs but no commits, so a body *holds* its blobs by rows that are written before
anything else of it. A blob's name is its digest and a random *generation*, and each digest has at
most one open generation, which new bodies join.

    to join                                 to release
    1. write the holder                     1. delete the holder, and stop if there are others
    2. confirm that the generation is open  2. close the generation, for good
    3. upload, even if it is there          3. free the object, if there is still no holder

Both second steps are a compare-and-set of one row. If the writer's comes first, the collector sees
its holder. If not, the writer takes a new generation, and so another object. No clock is read.
A freed object is deleted only after some days, for the sake of snapshots: see `freed`.
"""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from weakref import WeakValueDictionary

from mailstore.engines.port import Delete, Engine, Key, Level, Put
from mailstore.errors import StoreError, Unavailable
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.blobs import attachment, freed, twins
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.blobs import BLOB_GENERATIONS, BLOB_HOLDERS, BLOB_HOLDS

_ATTEMPTS = 5
# The recipients of one message would otherwise contend for one row.
_turns = WeakValueDictionary[tuple[Worker, str], asyncio.Lock]()


def folder_of(name: str) -> str:
    return f"blobs/{name[:2]}"


def key_of(name: str) -> str:
    return f"{folder_of(name)}/{name}"


async def join(store: AccountStore, body: BodyRef, digest: str) -> str:
    """Holds a blob, and gives its name. It makes the same calls whether or not the blob is new."""
    async with _turns.setdefault((store.worker, digest), asyncio.Lock()):
        proposed = None
        for _ in range(_ATTEMPTS):
            row = await store.engine.get(BLOB_GENERATIONS, digest, level=Level.QUORUM)
            generation = row[0] if row else secrets.token_hex(8)
            name = f"{digest}-{generation}"
            if proposed and proposed != name:  # another worker's came first
                with suppress(StoreError):  # then it is released with the body
                    await _release(store, body.key, proposed)
            proposed = None if row else name
            await add(store, body, [name])
            if await store.engine.compare_and_set(
                BLOB_GENERATIONS,
                digest,
                expected={"generation": generation} if row else None,
                values={"generation": generation},
                level=Level.QUORUM,
            ):
                return name
    raise Unavailable("A part of the message is being stored and collected at once.")


async def add(store: AccountStore, body: BodyRef, names: Collection[str]) -> None:
    """The account's rows come first, since it is by them that holders are found and released."""
    rows = [(*body.key, name, int(time.time())) for name in names]
    await store.engine.write(store.account, [Put(BLOB_HOLDS, rows)], level=store.level)
    for name in names:
        holder = Put(BLOB_HOLDERS, [(*body.key, store.account)])
        await store.engine.write(name, [holder], level=store.level)


async def of_account(store: AccountStore) -> AsyncIterator[tuple[str, int, str]]:
    """Each pack and part, with the name of a blob that it holds."""
    async for _, (pack, part, name, _), _ in store.engine.dump(BLOB_HOLDS, store.account):
        yield pack, part, name


async def release(store: AccountStore, body: BodyRef) -> None:
    """Of a body that is gone. It can be cut short anywhere, and repeated."""
    for *_, name, _ in await store.engine.slice(
        BLOB_HOLDS, store.account, body.key, level=Level.QUORUM
    ):
        await _release(store, body.key, name)


async def release_all(store: AccountStore) -> None:
    """Of an account that is being removed."""
    async for pack, part, name in of_account(store):
        await _release(store, (pack, part), name)


async def _release(store: AccountStore, body: Key, name: str) -> None:
    engine, level = store.engine, Level.QUORUM
    await engine.write(name, [Delete(BLOB_HOLDERS, [body])], level=level)
    if await engine.get(BLOB_HOLDERS, name, body, level=level):
        raise Unavailable("A blob is held by a server whose clock is ahead of this one's.")
    if not await is_held(engine, name, level):
        await close(engine, name)
        # Every replica is asked, since a mistake here would lose mail.
        if not await is_held(engine, name, Level.ALL) and not await freed.put_off(engine, name):
            bucket = await attachment.required(store.worker)
            if await twins.may_delete(engine, bucket):
                await bucket.delete(key_of(name))
    await engine.write(store.account, [Delete(BLOB_HOLDS, [(*body, name)])], level=level)


async def is_held(engine: Engine, name: str, level: Level) -> bool:
    return bool(await engine.slice(BLOB_HOLDERS, name, limit=1, level=level))


async def close(engine: Engine, name: str) -> None:
    """If the row does not have this generation, it never will again."""
    digest, _, generation = name.partition("-")
    await engine.compare_and_set(
        BLOB_GENERATIONS,
        digest,
        expected={"generation": generation},
        values=None,
        level=Level.QUORUM,
    )
