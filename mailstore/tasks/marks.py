"""Finding an account's unfinished tasks, and deleting those that are long finished.

Task ids sort by age, so two marks for each account keep that short. Below `finished` there is
nothing to run, and below `swept` nothing but tombstones, which no slice therefore passes.
"""

from collections.abc import Callable
from dataclasses import replace

from mailstore.engines.port import DeleteRange, Engine, Level, Put, Write
from mailstore.schema.tables.tasks import TASK_MARKS, TASK_STATES, TASKS
from mailstore.tasks.periodic import NOTHING_DUE
from mailstore.tasks.rows import Task, first_id, put_task, read_state

LATE = 3600  # a task's row appears at most this long after its id was made
KEPT = 10 * 86400  # finished tasks stay readable until they are this old
_PAGE = 1000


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


async def blank(engine: Engine, account: str, is_chosen: Callable[[Task], bool]) -> None:
    """Empties the payloads and results of those chosen tasks that have ended."""
    level = Level.QUORUM
    _, start = await engine.get(TASK_MARKS, account, level=level) or ("0", "0")
    while rows := await engine.slice(TASKS, account, start=start, limit=_PAGE, level=level):
        for task in (Task(*row) for row in rows):
            if task.payload and is_chosen(task):
                await _blank(engine, account, task)
        start = rows[-1][0] + "0"


async def _blank(engine: Engine, account: str, task: Task) -> None:
    state = await read_state(engine, account, task.id)
    if state.status != "running" and await engine.compare_and_set(
        TASK_STATES,
        account,
        (task.id,),
        expected={"version": state.version},
        values={"result": b"", "error": ""},
        level=Level.QUORUM,
    ):
        await engine.write(account, [put_task(replace(task, payload=b""))], level=Level.QUORUM)


async def next_deletion(engine: Engine, account: str) -> float:
    """When the account's oldest task will have been kept for long enough."""
    _, swept = await engine.get(TASK_MARKS, account, level=Level.QUORUM) or ("0", "0")
    oldest = await engine.slice(TASKS, account, start=swept, limit=1, level=Level.QUORUM)
    return Task(*oldest[0]).created_at + 1 + KEPT if oldest else NOTHING_DUE
