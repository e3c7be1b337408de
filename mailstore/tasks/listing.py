"""An account's tasks, newest first, a page at a time."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from mailstore.engines.port import Engine, Level
from mailstore.schema.tables.tasks import TASK_MARKS, TASK_STATES, TASKS
from mailstore.tasks.rows import Status, Task, TaskState

_SLICE = 500
_SLICES = 10  # for one page, which may therefore be short though more follow


class TaskPage(NamedTuple):
    items: list[tuple[Task, TaskState]]  # without their payloads
    next: str | None  # the `before` of the next page


async def page(
    engine: Engine,
    account: str,
    kinds: Container[str],
    *,
    status: Status | None,
    before: str | None,
    limit: int,
) -> TaskPage:
    level, items = Level.QUORUM, list[tuple[Task, TaskState]]()
    finished, swept = await engine.get(TASK_MARKS, account, level=level) or ("0", "0")
    start = finished if status == "running" else swept
    for _ in range(_SLICES):
        if before is not None and before <= start:
            return TaskPage(items, None)
        rows = await engine.slice(
            TASKS,
            account,
            start=start,
            end=before,
            reverse=True,
            limit=_SLICE,
            level=level,
            columns=("id", "kind"),
        )
        tasks = [Task(id, kind, b"") for id, kind in rows if kind in kinds]
        found = await engine.get_many(TASK_STATES, account, [(t.id,) for t in tasks], level=level)
        states = {id: TaskState(*rest) for id, *rest in found}
        for task in tasks:
            state = states.get(task.id, TaskState())
            if status in (None, state.status):
                if len(items) == limit:
                    return TaskPage(items, items[-1][0].id)
                items.append((task, state))
        if len(rows) < _SLICE:
            return TaskPage(items, None)
        before = rows[-1][0]
    return TaskPage(items, before)


async def with_payloads(engine: Engine, account: str, tasks: Iterable[Task]) -> list[Task]:
    keys = [(task.id,) for task in tasks]
    return [Task(*row) for row in await engine.get_many(TASKS, account, keys, level=Level.QUORUM)]
