"""Checking that each body holds the blobs that it needs, and that the object store has them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from mailstore.admin.checking.expectations import blocks
from mailstore.admin.checking.orphans import large_bodies
from mailstore.engines.buckets.bucket import Bucket
from mailstore.errors import NotFound
from mailstore.mail.model import recipes
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage import bodies, heads, rows
from mailstore.mail.storage.blobs import holds, spool, transfers
from mailstore.mail.storage.worker import AccountStore
from mailstore.pooling import each_of
from mailstore.schema.tables.blobs import BLOB_HOLDERS, BLOB_HOLDS
from mailstore.schema.tables.mail import HEADERS

Needs = dict[str, list[BodyRef]]  # the bodies that need each blob
Spares = Callable[[str], bytes | None]  # gives a sound copy of a blob, by its name; it blocks


async def needs_of(store: AccountStore) -> Needs:
    needs: Needs = defaultdict(list)

    async def add(body: BodyRef) -> None:
        for name in await _blobs_of(store, body):
            needs[name].append(body)

    await each_of(await large_bodies(store), add, transfers.AT_ONCE)
    return needs


async def check_holds(store: AccountStore, needs: Needs, *, repair: bool) -> list[str]:
    """Gives the differences. With `repair`, they have been mended."""
    engine, level, faults = store.engine, store.level, []

    async def examine(name: str) -> None:
        for body in needs[name]:
            hold = await engine.get(BLOB_HOLDS, store.account, (*body.key, name), level=level)
            if hold and await engine.get(BLOB_HOLDERS, name, body.key, level=level):
                continue
            if name in await _blobs_of(store, body):  # so it has not just been let go
                faults.append(f"body {body.pack}/{body.part} lacks its reference to {name}")
                if repair:
                    await holds.add(store, body, [name])

    await each_of(needs, examine, transfers.AT_ONCE)
    return sorted(faults)


async def check_objects(
    store: AccountStore, bucket: Bucket, needs: Needs, spares: Spares | None
) -> tuple[list[str], list[str]]:
    """Gives the differences that are left, and those that `spares` have mended."""
    faults: dict[str, str] = {}
    mended: set[str] = set()

    async def examine(name: str) -> None:
        data = await bucket.get(holds.key_of(name))
        if data is not None and await asyncio.to_thread(recipes.is_blob, name, data):
            await spool.keep(store.worker, name, data)
            return
        await bucket.verify()
        if any([name in await _blobs_of(store, body) for body in needs[name]]):
            faults[name] = "missing" if data is None else "damaged"
            if spares and (spare := await asyncio.to_thread(spares, name)):
                await bucket.put(holds.key_of(name), spare)
                mended.add(name)

    await each_of(needs, examine, transfers.AT_ONCE)
    ids = await _ids_of(store, {body for name in faults for body in needs[name]})
    texts = {
        name: f"the part {holds.key_of(name)} of "
        + (", ".join(id for body in needs[name] for id in ids[body]) or "destroyed mail")
        + f" is {fault}"
        for name, fault in sorted(faults.items())
    }
    return [texts[n] for n in texts if n not in mended], [texts[n] for n in texts if n in mended]


async def _blobs_of(store: AccountStore, body: BodyRef) -> set[str]:
    with suppress(NotFound):
        return recipes.blobs_of(await bodies.stored_chunks(store, body, range(body.chunks)))
    return set()


async def _ids_of(store: AccountStore, wanted: set[BodyRef]) -> dict[BodyRef, list[str]]:
    found: dict[BodyRef, list[str]] = {body: [] for body in wanted}
    if wanted:
        head = await heads.current(store)
        async for _, records in blocks(store, HEADERS, head, rows.record_of):
            for record in records:
                if record.fixed.body in found:
                    id = Ids(store.account, head.epoch).message(record.number)
                    found[record.fixed.body].append(id)
    return found
