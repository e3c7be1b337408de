"""Deleting the freed blobs whose days are over. One server does it, once a day."""

import asyncio
import logging
import time

from mailstore.engines.port import Engine, Level
from mailstore.errors import StoreError
from mailstore.mail.storage.blobs import attachment, freed, holds, terms, transfers
from mailstore.mail.storage.worker import Worker
from mailstore.schema.tables.blobs import BLOB_HOLDERS
from mailstore.schema.tables.tasks import TASK_CLOCKS

log = logging.getLogger(__name__)

_CLOCK = "purge"
_TURN = 3600  # seconds, after which another server takes up a purge that has not ended


async def purge(worker: Worker, now: float) -> None:
    """It can be cut short anywhere, and run twice at once."""
    engine, bucket = worker.engine, await attachment.refresh(worker)
    if bucket is None or await terms.is_closed(engine):
        return

    async def delete(name: str) -> None:
        # A restored snapshot can list a blob as freed, and yet have a message that needs it.
        if not await engine.slice(BLOB_HOLDERS, name, limit=1, level=Level.ALL):
            await bucket.delete(holds.key_of(name))

    async for names in freed.due(engine, now):
        await bucket.verify()
        await transfers.each_of(names, delete)


async def watch(worker: Worker) -> None:
    while True:
        await asyncio.sleep(_TURN / 6)
        try:
            await purge_if_due(worker, time.time())
        except StoreError as error:
            log.warning("Freed blobs are left for later: %s", error)


async def purge_if_due(worker: Worker, now: float) -> None:
    engine = worker.engine
    if await attachment.current(worker):
        (due,) = await engine.get(TASK_CLOCKS, _CLOCK, level=Level.QUORUM) or (0,)
        if due <= now and await _move_clock(engine, due, turn_ends := int(now) + _TURN):
            await purge(worker, now)
            await _move_clock(engine, turn_ends, int(now) + freed.DAY)


async def _move_clock(engine: Engine, old: int, new: int) -> bool:
    expected = {"moment": old} if old else None
    return await engine.compare_and_set(
        TASK_CLOCKS, _CLOCK, expected=expected, values={"moment": new}, level=Level.QUORUM
    )
