"""Notes that say when a task should be looked at, whoever is alive by then.

A note is written before the thing that it guards (the commit, the lease, the back-off), so a kill
at any point leaves one behind. A note for a task that is over, or never came to be, is harmless.
"""

import asyncio
import time
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from mailstore.engines.port import Engine, Level, Put
from mailstore.errors import StoreError
from mailstore.schema.tables.tasks import TASK_CLOCKS, WAKEUPS

SHARDS = 2
NOTICE = 3  # seconds; a note for any sooner could land behind those who are walking
KEPT = 2 * 3600  # seconds past its time; by then a sweep has come


async def note(engine: Engine, account: str, task_id: str, due: float = 0) -> None:
    """Has every worker look at the task just after `due`."""
    now = int(time.time())
    second = max(int(due) + 1, now + NOTICE)
    bucket = _bucket(second // 60, zlib.crc32(account.encode()) % SHARDS)
    put = Put(WAKEUPS, [(second, account, task_id, True)], ttl=second - now + KEPT)
    await engine.write(bucket, [put], level=Level.QUORUM)


async def try_to_note(engine: Engine, account: str, task_id: str, due: float) -> bool:
    with suppress(StoreError):
        await note(engine, account, task_id, due)
        return True
    return False


@asynccontextmanager
async def guarding(engine: Engine, account: str, task_id: str, lead: float) -> AsyncIterator[None]:
    """Keeps a note ahead of a commit, which may wait in its queue for longer than `lead`."""

    async def renew() -> None:
        while True:
            await asyncio.sleep(lead / 3)
            await try_to_note(engine, account, task_id, time.time() + lead)

    await note(engine, account, task_id, time.time() + lead)
    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()


async def walk(engine: Engine, start: int, end: int) -> AsyncIterator[tuple[str, str]]:
    """The account and task of each note for the seconds in [start, end)."""
    for minute in range(start // 60, (end - 1) // 60 + 1):
        for shard in range(SHARDS):
            rows = await engine.slice(
                WAKEUPS, _bucket(minute, shard), start=start, end=end, level=Level.QUORUM
            )
            for _, account, task_id, _ in rows:
                yield account, task_id


async def read_walked(engine: Engine) -> int:
    """Where a worker that has just started begins its walk."""
    row = await engine.get(TASK_CLOCKS, "walked", level=Level.QUORUM)
    now = int(time.time())
    return min(max(row[0] if row else 0, now - KEPT), now - 60)


async def write_walked(engine: Engine, second: int) -> None:
    await engine.write("walked", [Put(TASK_CLOCKS, [(second,)])], level=Level.QUORUM)


def _bucket(minute: int, shard: int) -> str:
    return f"{minute}/{shard}"
