"""The hourly sweep of every account: it finds what the wake-ups missed, and tidies up.

Task ids sort by age, so two marks for each account keep the round short. Below `finished` there
is nothing to run, and below `swept` nothing but tombstones, which no slice therefore passes.
"""

import logging
import time
from collections.abc import Awaitable, Callable

from mailstore.engines.port import DeleteRange, Engine, Level, Put, Write
from mailstore.schema.tables.mail import HEADS
from mailstore.schema.tables.tasks import TASK_CLOCKS, TASK_MARKS, TASK_STATES, TASKS
from mailstore.tasks.rows import first_id

log = logging.getLogger(__name__)

PeriodicJob = Callable[[str], Awaitable[object]]

INTERVAL = 3600
TURN = 300  # seconds without a sign of life, after which another worker does the round
LATE = 3600  # a task's row appears at most this long after its id was made
KEPT = 10 * 86400  # finished tasks stay readable until they are this old
_PAGE = 1000
# Read repair copies what a read selects, and a replica can do nothing with part of a head.
_HEAD = ("removed", *(name for name in HEADS.columns if name not in ("removed", "redo")))


async def sweep(engine: Engine, visit: PeriodicJob) -> int:
    """Visits every account, if that is due and nobody else does. Returns when to ask again."""
    row = await engine.get(TASK_CLOCKS, "round", level=Level.QUORUM)
    due: int | None = row[0] if row else None
    began = int(time.time())
    if due is not None and due > began:
        return due
    turn = began + TURN
    if not await _move_sweep(engine, due, turn):
        return turn
    async for account, (removed, *_) in engine.scan(HEADS, level=Level.QUORUM, columns=_HEAD):
        if time.time() > turn - TURN / 2:
            due, turn = turn, int(time.time()) + TURN
            if not await _move_sweep(engine, due, turn):
                return turn
        if not removed:
            await attempt(visit, account)
    await _move_sweep(engine, turn, began + INTERVAL)
    return began + INTERVAL


async def attempt(periodic_job: PeriodicJob, account: str) -> None:
    """One account's trouble must not keep the round from the others."""
    try:
        await periodic_job(account)
    except Exception:
        log.exception("The round failed for account %s", account)


async def unfinished(engine: Engine, account: str, now: float) -> list[str]:
    """The ids of the tasks that are still to run. Deletes those that are long finished."""
    marks = await engine.get(TASK_MARKS, account, level=Level.QUORUM)
    finished, swept = marks or ("0", "0")
    waiting: list[str] = []
    start = finished
    while rows := await engine.slice(
        TASKS, account, start=start, limit=_PAGE, level=Level.QUORUM, columns=("id",)
    ):
        states = await engine.get_many(
            TASK_STATES, account, rows, level=Level.QUORUM, columns=("id", "status")
        )
        over = {task_id for task_id, status in states if status != "running"}
        waiting += [task_id for (task_id,) in rows if task_id not in over]
        start = rows[-1][0] + "0"

    finished = max(finished, min(start, first_id(now - LATE), *waiting[:1]))
    cut = min(finished, first_id(now - KEPT))
    writes: list[Write] = []
    if swept < cut and await engine.slice(
        TASKS, account, start=swept, end=cut, limit=1, level=Level.QUORUM, columns=("id",)
    ):
        # Nothing writes a finished task's state again, so this races no compare-and-set.
        writes += [DeleteRange(table, start=swept, end=cut) for table in (TASKS, TASK_STATES)]
        swept = cut
    if (finished, swept) != (marks or ("0", "0")):
        writes.append(Put(TASK_MARKS, [(finished, swept)]))
        await engine.write(account, writes, level=Level.QUORUM)
    return waiting


async def _move_sweep(engine: Engine, old: int | None, new: int) -> bool:
    return await engine.compare_and_set(
        TASK_CLOCKS,
        "round",
        expected=None if old is None else {"moment": old},
        values={"moment": new},
        level=Level.QUORUM,
    )
