"""Doing what is due when an account's alarm rings, and keeping its alarms set."""

import time
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import MessageRecord, Timer
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import timers
from mailstore.mail.writes.steps import in_steps
from mailstore.service.timers import dispatching
from mailstore.tasks import alarms
from mailstore.tasks.periodic import NOTHING_DUE, PeriodicJob
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner


async def ring(worker: Worker, runner: Runner, account: str) -> None:
    """Other workers may be doing the same, so each commit looks again at what it changes."""
    store = AccountStore(worker, account)
    timed, _ = await read(store, timers.timed)
    due = [(record.number, timer) for record, timer in timed if _is_due(timer)]
    snoozed = BitMap(number for number, timer in due if timer.action == "wake")
    async for _ in in_steps(store, snoozed, _wake):
        pass
    for number, timer in due:
        if timer.action == "send":
            task = new_task(dispatching.KIND, b"%d" % number)
            async with runner.causing(account, task):
                await commit(store, partial(_hand_to, task, number))


async def set_alarms(store: AccountStore) -> None:
    """For the timers that are near, or overdue."""
    timed, _ = await read(store, timers.timed)
    await alarms.note(store.engine, store.account, [timer.at for _, timer in timed])


def periodic_job(worker: Worker) -> PeriodicJob:
    """It need not ask for a turn: every job gets one more often than `alarms.HORIZON`."""

    async def run(account: str) -> float:
        await set_alarms(AccountStore(worker, account))
        return NOTHING_DUE

    return PeriodicJob("alarms", run)


async def _wake(numbers: Sequence[int], plan: Plan) -> None:
    await timers.wake(plan, await _still_due(plan, numbers))


async def _hand_to(task: Task, number: int, plan: Plan) -> None:
    for record in await _still_due(plan, [number]):
        if (timer := record.state.timer) and timer.action == "send":
            await timers.set_timer(plan, record, replace(timer, task=task.id))
            plan.write(put_task(task))


async def _still_due(plan: Plan, numbers: Sequence[int]) -> list[MessageRecord]:
    """Those that a mail app has flagged as deleted only lose their timers."""
    records = (await plan.records(numbers)).values()
    due = [record for record in records if record.state.timer and _is_due(record.state.timer)]
    for record in due:
        if record.state.deleted:
            await timers.set_timer(plan, record, None)
    return [record for record in due if not record.state.deleted]


def _is_due(timer: Timer) -> bool:
    return timer.at <= time.time() and not timer.task
