"""Upgrading every account of a store. It can be killed at any point, and run again."""

import asyncio
from collections.abc import Callable

from mailstore.accounts import records
from mailstore.admin.upgrading import format_1
from mailstore.engines.port import Level, Put
from mailstore.mail.model.values import FORMAT
from mailstore.mail.storage.worker import Worker
from mailstore.schema.tables.mail import HEADS
from mailstore.schema.tables.tasks import TASK_CLOCKS

AT_ONCE = 8

_MARK = "format"  # the name of a row that says to which format every account was brought


async def is_upgraded(worker: Worker) -> bool:
    return await worker.engine.get(TASK_CLOCKS, _MARK, level=Level.QUORUM) == (FORMAT,)


async def upgrade(
    worker: Worker, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> int:
    """Gives how many accounts needed it. `on_progress` is told of them as they are done."""
    engine = worker.engine
    formats = {
        account: head.get("format")
        async for account, row in engine.scan(HEADS, level=Level.QUORUM, columns=format_1.HEAD)
        for head in [dict(zip(format_1.HEAD, row, strict=True))]
    }
    # One that has never been used has no head yet, and an old server could still give it one.
    unused = [r.id async for r in records.scan(engine) if r.live and r.id not in formats]
    behind = [account for account, format in formats.items() if format != FORMAT] + unused
    waiting, done = iter(behind), 0

    async def work() -> None:
        nonlocal done
        for account in waiting:
            await format_1.upgrade(worker, account)
            done += 1
            on_progress(done, len(behind))

    workers = [asyncio.create_task(work()) for _ in range(AT_ONCE)]
    try:
        await asyncio.gather(*workers)
    finally:
        for each in workers:
            each.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
    await engine.write(_MARK, [Put(TASK_CLOCKS, [(FORMAT,)])], level=Level.QUORUM)
    return len(behind) - len(unused)
