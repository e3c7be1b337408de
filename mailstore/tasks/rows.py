"""A task, its state, and the rows that hold them."""

import re
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from mailstore.engines.port import Engine, Level, Put
from mailstore.errors import NotFound
from mailstore.schema.tables.tasks import TASK_STATES, TASKS

Status = Literal["running", "done", "failed"]

RELEASED = " released"  # follows the holder of a lease that was given back

_ID = re.compile(r"[0-9a-f]{28}")


@dataclass(frozen=True, slots=True)
class Task:
    id: str
    kind: str
    payload: bytes

    @property
    def created_at(self) -> int:
        return int(self.id[:12], 16) // 1000


@dataclass(frozen=True, slots=True)
class TaskState:
    """The defaults describe a task that nobody has taken yet, which has no state row."""

    version: int = 0
    holder: str = ""  # the last lease taken
    due: int = 0  # nobody takes the task before this: the end of its lease, or of a back-off
    status: Status = "running"
    attempts: int = 0  # since it last made progress
    done: int = 0
    total: int = 0
    checkpoint: bytes = b""  # the handler's own
    result: bytes = b""  # a JSON object for the client, or empty
    error: str = ""

    @property
    def is_leased(self) -> bool:
        """Whether a worker may be running the task now, which it is not during a back-off."""
        return self.due > time.time() and not self.holder.endswith(RELEASED)


def first_id(moment: float) -> str:
    """Ids sort by the time they were made; this is the bound of those made from `moment` on."""
    return f"{int(moment * 1000):012x}"


def is_task_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def new_task(kind: str, payload: bytes) -> Task:
    """Commit it within the hour: the sweep does not look back further for new tasks."""
    return Task(first_id(time.time()) + secrets.token_hex(8), kind, payload)


def put_task(task: Task) -> Put:
    return Put(TASKS, [(task.id, task.kind, task.payload)])


async def read_task(engine: Engine, account: str, task_id: str) -> Task | None:
    row = await engine.get(TASKS, account, (task_id,), level=Level.QUORUM)
    return Task(*row) if row else None


async def read_state(
    engine: Engine, account: str, task_id: str, level: Level = Level.QUORUM
) -> TaskState:
    row = await engine.get(TASK_STATES, account, (task_id,), level=level)
    return TaskState(*row[1:]) if row else TaskState()


async def look_up(engine: Engine, account: str, task_id: str) -> TaskState:
    """The state of the task that a client names."""
    if is_task_id(task_id):
        state = await read_state(engine, account, task_id)
        if state.version or await read_task(engine, account, task_id):
            return state
    raise NotFound("There is no such task.")
