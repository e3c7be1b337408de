"""Deleting the freed blobs whose days are over. One server does it, once a day."""

import asyncio
import logging
import re
import time
from collections.abc import Sequence

from mailstore.engines.buckets.bucket import Bucket
from mailstore.engines.port import Engine, Level
from mailstore.errors import StoreError
from mailstore.mail.storage.blobs import attachment, freed, holds, terms, transfers, twins
from mailstore.mail.storage.worker import Worker
from mailstore.pooling import each_of
from mailstore.schema.tables.tasks import TASK_CLOCKS

log = logging.getLogger(__name__)

_CLOCK = "purge"
_TURN = 3600  # seconds, after which another server takes up a purge that has not ended
_ROUND_DAYS = 32  # in which the whole bucket is searched for strays
_FOLDERS = [holds.folder_of(f"{number:02x}") for number in range(256)]
_BLOB = re.compile(r"[0-9a-f]+-[0-9a-f]{16}")


async def purge(worker: Worker, now: float) -> None:
    """It can be cut short anywhere, and repeated."""
    engine, bucket = worker.engine, await attachment.refresh(worker)
    if bucket is None or await terms.is_closed(engine):
        return
    await bucket.verify()
    if not bucket.is_ours:
        return
    if not await twins.renew_seal(engine, bucket):
        log.warning("%s", twins.advice(bucket))
        return

    async def delete(name: str) -> None:
        # A restored snapshot can list a blob as freed, and yet have a message that needs it.
        if not await holds.is_held(engine, name, Level.ALL):
            await bucket.delete(holds.key_of(name))

    async for names in freed.due(engine, now):
        if not await twins.may_delete(engine, bucket):
            return
        await each_of(names, delete, transfers.AT_ONCE)
    turn = int(now // freed.DAY) % _ROUND_DAYS
    await free_strays(engine, bucket, _FOLDERS[turn::_ROUND_DAYS])


async def free_strays(engine: Engine, bucket: Bucket, folders: Sequence[str] = _FOLDERS) -> None:
    """Frees the blobs that nothing holds, such as those that came after a restored snapshot.

    A writer holds a blob before it uploads, so one that is on its way is never taken for a stray.
    """

    async def free(name: str) -> None:
        if _BLOB.fullmatch(name) and not await holds.is_held(engine, name, Level.QUORUM):
            await holds.close(engine, name)
            await freed.note(engine, name)

    for folder in folders:
        after = ""
        while names := await bucket.names(folder, after):
            await each_of(names, free, transfers.AT_ONCE)
            after = names[-1]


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
