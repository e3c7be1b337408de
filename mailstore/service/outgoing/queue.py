"""The outgoing queue, which is the send tasks that have a pending recipient, and holding it.

After a restore, the queue has mail that may have gone out since the backup. Held mail is not tried
until the operator releases it. The hold is in the task's checkpoint, which is changed under the
task's lease, so these functions are safe beside running servers.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from mailstore.engines.port import Engine, Level
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.tasks import TASK_MARKS, TASK_STATES, TASKS
from mailstore.service.outgoing.progress import (
    CANCELLED,
    HELD,
    KIND,
    Checkpoint,
    Progress,
    progress_of,
    record,
    show,
)
from mailstore.service.outgoing.relay import RecipientOutcome
from mailstore.tasks.lease import Lease, LeaseLost
from mailstore.tasks.rows import Task, read_state, read_task
from mailstore.tasks.runner import TERM

_PAGE = 1000

_Step = Callable[[Progress], tuple[Sequence[RecipientOutcome], Checkpoint] | None]


async def queued(engine: Engine, account: str) -> list[Progress]:
    """Oldest first."""
    level, found = Level.QUORUM, []
    marks = await engine.get(TASK_MARKS, account, level=level)
    start = marks[0] if marks else "0"
    while rows := await engine.slice(
        TASKS, account, start=start, limit=_PAGE, level=level, columns=("id", "kind")
    ):
        sends = [(task_id,) for task_id, kind in rows if kind == KIND]
        states = await engine.get_many(
            TASK_STATES, account, sends, level=level, columns=("id", "status")
        )
        over = {task_id for task_id, status in states if status != "running"}
        for (task_id,) in sends:
            if task_id not in over and (progress := await look_up(engine, account, task_id)):
                found.append(progress)
        start = rows[-1][0] + "0"
    return found


async def look_up(engine: Engine, account: str, task_id: str) -> Progress | None:
    """None unless the task is in the queue."""
    state = await read_state(engine, account, task_id)
    task = await read_task(engine, account, task_id) if state.status == "running" else None
    if task is None or task.kind != KIND:
        return None
    progress = progress_of(task, state)
    return progress if progress.pending else None


async def hold(store: AccountStore) -> int:
    """Holds all that the account has queued, and tells how many messages that is."""
    found = await queued(store.engine, store.account)
    return sum([await _change(store, progress.task, _held) for progress in found])


async def release(store: AccountStore, task: Task) -> bool:
    """False if the message is not held. The same goes for `cancel`."""
    return await _change(store, task, _released)


async def cancel(store: AccountStore, task: Task) -> bool:
    """A server then tells the sender, and ends the task."""
    return await _change(store, task, _cancelled)


def _held(progress: Progress) -> tuple[Sequence[RecipientOutcome], Checkpoint]:
    news = [RecipientOutcome(one.email, "pending", HELD) for one in progress.pending]
    return news, _restarted(progress.checkpoint, held=True)


def _released(progress: Progress) -> tuple[Sequence[RecipientOutcome], Checkpoint] | None:
    if not progress.checkpoint.held:
        return None
    news = [RecipientOutcome(one.email) for one in progress.pending]
    return news, _restarted(progress.checkpoint, held=False)


def _cancelled(progress: Progress) -> tuple[Sequence[RecipientOutcome], Checkpoint] | None:
    if not progress.checkpoint.held:
        return None
    emails = tuple(one.email for one in progress.pending)
    news = [RecipientOutcome(email, "failed", CANCELLED) for email in emails]
    return news, replace(progress.checkpoint, held=False, cancelled=emails)


def _restarted(checkpoint: Checkpoint, *, held: bool) -> Checkpoint:
    return replace(checkpoint, held=held, warned=False, restarted_at=int(time.time()))


async def _change(store: AccountStore, task: Task, step: _Step) -> bool:
    engine, account = store.engine, store.account
    while True:
        state = await read_state(engine, account, task.id, Level.SERIAL)
        progress = progress_of(task, state)
        change = step(progress) if state.status == "running" and progress.pending else None
        if change is None:
            return False
        # A server may have the lease, but with held mail it does nothing that must be recorded.
        if lease := await Lease.take(engine, account, task, state, TERM):
            with suppress(LeaseLost):
                progress = await record(lease, *change)
                break
    await show(store, progress)
    with suppress(LeaseLost):  # a server has taken over, and goes on from the record
        await lease.release(0, HELD if progress.checkpoint.held else "")
    return True
