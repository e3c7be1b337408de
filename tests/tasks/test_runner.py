import asyncio
import secrets
import time
from contextlib import asynccontextmanager, suppress

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.errors import Conflict, NotFound, OutcomeUnknown, TryLater, Unavailable
from mailstore.schema.tables.mail import HEADS
from mailstore.schema.tables.tasks import TASK_STATES, TASKS
from mailstore.tasks import marks, wakeups
from mailstore.tasks.lease import Lease, LeaseLost
from mailstore.tasks.periodic import NOTHING_DUE, PeriodicJob
from mailstore.tasks.rows import Task, TaskState, first_id, look_up, new_task, put_task, read_state
from mailstore.tasks.runner import AT_ONCE, Runner
from tests.support.post import until
from tests.support.servers import eventually
from tests.support.stores import embedded_only

DAY = 86400


@pytest.fixture
def account():
    return secrets.token_hex(16)


@pytest.fixture
async def own_engine(own_store_url):
    engine = await open_engine(own_store_url)
    yield engine
    await engine.close()


@asynccontextmanager
async def running(engine, handler, **options):
    runner = Runner(engine, {"test": handler}, **options)
    runner.start()
    try:
        yield runner
    finally:
        await runner.stop()


async def write(engine, account, task):
    await engine.write(account, [put_task(task)], level=Level.QUORUM)
    return task


async def cause(runner, account, kind="test"):
    task = new_task(kind, b"payload")
    async with runner.causing(account, task):
        return await write(runner.engine, account, task)


async def ended(engine, account, task):
    async def state():
        found = await look_up(engine, account, task.id)
        return found.status != "running" and found

    return await eventually(state)


class Faulty:
    """An engine whose compare-and-set can be cut off, or lose its next answer."""

    def __init__(self, engine):
        self.engine, self.cut_off, self.answers_to_lose = engine, False, 0

    def __getattr__(self, name):
        return getattr(self.engine, name)

    async def compare_and_set(self, *args, **options):
        if self.cut_off:
            raise Unavailable("cut off")
        applied = await self.engine.compare_and_set(*args, **options)
        if self.answers_to_lose:
            self.answers_to_lose -= 1
            raise OutcomeUnknown("answer lost")
        return applied


async def test_task_runs_at_once_and_reports_its_progress_and_result(engine, account):
    async def handler(lease):
        await lease.save(done=2, total=2, result=lease.task.payload)

    async with running(engine, handler) as runner:
        state = await ended(engine, account, await cause(runner, account))
    assert (state.status, state.done, state.total, state.result) == ("done", 2, 2, b"payload")


async def test_task_is_found_only_by_its_own_account(engine, account):
    task = await write(engine, account, new_task("unknown", b""))
    assert (await look_up(engine, account, task.id)).status == "running"
    for owner, task_id in [("other", task.id), (account, ""), (account, "x" * 70_000)]:
        with pytest.raises(NotFound):
            await look_up(engine, owner, task_id)


async def test_refusal_fails_the_task_with_its_message(engine, account):
    async def handler(lease):
        raise Conflict("The folder is gone.")

    async with running(engine, handler) as runner:
        state = await ended(engine, account, await cause(runner, account))
    assert (state.status, state.error) == ("failed", "The folder is gone.")


@pytest.mark.slow
@pytest.mark.parametrize("error", [TryLater("Not yet."), KeyError("a bug")])
async def test_task_is_retried_from_its_checkpoint(engine, account, error):
    checkpoints = []

    async def handler(lease):
        checkpoints.append(lease.state.checkpoint)
        if not lease.state.checkpoint:
            await lease.save(checkpoint=b"half")
            raise error

    async with running(engine, handler) as runner:
        state = await ended(engine, account, await cause(runner, account))
    assert (checkpoints, state.status, state.error) == ([b"", b"half"], "done", "")


@pytest.mark.slow
async def test_two_workers_run_a_long_task_once(engine, account):
    runs = []

    async def handler(lease):
        runs.append(lease.task.id)
        await asyncio.sleep(7)

    async with running(engine, handler, term=4) as one, running(engine, handler, term=4) as two:
        task = await cause(one, account)
        two.run_soon(account, task.id)
        await ended(engine, account, task)
    assert runs == [task.id]


@pytest.mark.slow
async def test_worker_that_is_cut_off_stops_before_another_goes_on(engine, account):
    faulty, events = Faulty(engine), []

    async def first(lease):
        await lease.save(checkpoint=b"half")
        faulty.cut_off = True
        try:
            await asyncio.Event().wait()
        finally:
            events.append("stopped")

    async def second(lease):
        events.append(lease.state.checkpoint)

    async with running(faulty, first, term=2) as runner:
        task = await cause(runner, account)
        await until(lambda: faulty.cut_off)
        async with running(engine, second, term=2):
            await ended(engine, account, task)
    assert events == ["stopped", b"half"]


@pytest.mark.slow
async def test_task_whose_worker_died_right_after_the_commit_is_woken(engine, account):
    task = new_task("test", b"")
    with pytest.raises(SystemError):  # noqa: PT012
        async with Runner(engine, {}, term=1).causing(account, task):
            await write(engine, account, task)
            raise SystemError
    async with running(engine, lambda lease: lease.save(done=1), term=3):
        assert (await ended(engine, account, task)).done == 1


@pytest.mark.slow
async def test_wakeup_finishes_the_commit_that_holds_the_task(engine, account):
    task = new_task("test", b"")

    async def settle(settled):
        if settled == account:
            await write(engine, account, task)

    await wakeups.note(engine, account, task.id)
    async with running(engine, lambda lease: lease.save(done=1), settle=settle, term=3):
        await eventually(lambda: engine.get(TASKS, account, (task.id,), level=Level.QUORUM))
        assert (await ended(engine, account, task)).done == 1


@pytest.mark.slow
async def test_stopping_gives_up_the_lease(engine, account):
    begun = asyncio.Event()

    async def endless(lease):
        begun.set()
        await asyncio.Event().wait()

    async with running(engine, endless, term=3600) as runner:
        task = await cause(runner, account)
        await begun.wait()
    async with running(engine, lambda lease: lease.save(done=1), term=3):
        assert (await ended(engine, account, task)).done == 1


async def test_old_holder_can_record_nothing(engine, account):
    task = new_task("test", b"")
    old = await Lease.take(engine, account, task, TaskState(), 10)
    assert await Lease.take(engine, account, task, TaskState(), 10) is None
    new = await Lease.take(engine, account, task, old.state, 10)
    await new.save(done=5)
    with pytest.raises(LeaseLost):
        await old.finish("done")
    assert await read_state(engine, account, task.id) == new.state


async def test_lease_outlives_a_lost_answer(engine, account):
    faulty, task = Faulty(engine), new_task("test", b"")
    faulty.answers_to_lose = 1
    lease = await Lease.take(faulty, account, task, TaskState(), 10)
    await lease.save(done=1)
    assert (await read_state(engine, account, task.id)).done == 1


async def test_tasks_of_one_kind_wait_for_each_other_but_hold_up_no_other(engine, account):
    begun, go = [], asyncio.Event()

    async def slow(lease):
        begun.append(lease.task.id)
        await go.wait()

    runner = Runner(engine, {"slow": slow, "quick": lambda lease: lease.save(done=1)})
    tasks = [await cause(runner, account, "slow") for _ in range(AT_ONCE + 3)]
    await ended(engine, account, await cause(runner, account, "quick"))
    await until(lambda: len(begun) == AT_ONCE)
    go.set()
    for task in tasks:
        await ended(engine, account, task)
    await runner.stop()
    assert sorted(begun) == sorted(task.id for task in tasks)


async def test_sweep_visits_each_account_once_and_finds_a_task_without_a_wakeup(own_engine):
    for account, removed in [("a", False), ("b", False), ("gone", True)]:
        head = Put(HEADS, [(removed,)], columns=("removed",))
        await own_engine.write(account, [head], level=Level.QUORUM)
    task = await write(own_engine, "a", new_task("test", b""))
    visited = []

    async def broken(account):
        raise KeyError(account)

    async def periodic_job(account):
        visited.append(account)
        return NOTHING_DUE

    async def handler(lease):
        await lease.save(done=1)

    jobs = [PeriodicJob("broken", broken), PeriodicJob("sound", periodic_job)]
    async with (
        running(own_engine, handler, periodic_jobs=jobs),
        running(own_engine, handler, periodic_jobs=jobs),
    ):
        await ended(own_engine, "a", task)
        await until(lambda: len(visited) >= 2)
    assert sorted(visited) == ["a", "b"]


async def test_sweep_deletes_old_finished_tasks_and_keeps_every_unfinished_one(engine, account):
    async def made(days_ago, finished):
        task = Task(first_id(time.time() - days_ago * DAY) + "0" * 16, "test", b"")
        await write(engine, account, task)
        if finished:
            await (await Lease.take(engine, account, task, TaskState(), 10)).finish("done")
        return task

    async def kept(table):
        return [row[0] for row in await engine.slice(table, account, level=Level.QUORUM)]

    await made(40, True)
    stuck, recent = await made(30, False), await made(2, True)
    for _ in range(2):
        assert await marks.unfinished(engine, account, time.time()) == [stuck.id]
        assert (await kept(TASKS), await kept(TASK_STATES)) == ([stuck.id, recent.id], [recent.id])

    await (await Lease.take(engine, account, stuck, TaskState(), 10)).finish("done")
    assert await marks.unfinished(engine, account, time.time()) == []
    assert await kept(TASKS) == [recent.id]
    await marks.unfinished(engine, account, time.time() + 30 * DAY)
    assert await kept(TASKS) == await kept(TASK_STATES) == []


@pytest.mark.slow
@pytest.mark.parametrize("caller", ["killed", "told nothing"])
@embedded_only
async def test_a_task_is_run_though_its_commit_outlasts_the_first_note(engine, account, caller):
    async def handler(lease):
        pass

    task, author = new_task("test", b""), Runner(engine, {}, term=1)
    async with running(engine, handler, term=1):
        with suppress(OutcomeUnknown):
            async with author.causing(account, task):
                if caller == "told nothing":
                    raise OutcomeUnknown("No answer.")
                await asyncio.sleep(wakeups.NOTICE + 1)
                await author.stop()
        await asyncio.sleep(wakeups.NOTICE + 0.8 if caller == "told nothing" else 0)
        await write(engine, account, task)
        assert (await ended(engine, account, task)).status == "done"
    await author.stop()
