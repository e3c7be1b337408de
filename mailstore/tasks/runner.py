"""Finds the tasks that are due, and runs each under its lease."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Coroutine,
    Mapping,
    Sequence,
)
from contextlib import asynccontextmanager, suppress

from mailstore.engines.port import Engine
from mailstore.errors import MailstoreError, OutcomeUnknown, StoreError, TryLater
from mailstore.metrics import TASK_BACKLOG
from mailstore.tasks import marks, sweeps, wakeups
from mailstore.tasks.alarms import Alarms
from mailstore.tasks.lease import Lease, LeaseLost
from mailstore.tasks.periodic import NEXT_SWEEP, PeriodicJob
from mailstore.tasks.rows import Task, TaskState, read_state, read_task

log = logging.getLogger(__name__)

Handler = Callable[[Lease], Awaitable[None]]
"""Does a task in idempotent steps, going on from `lease.state.checkpoint`.

To return is to be done. `TryLater` is retried with back-off for as long as it is raised, and any
other `MailstoreError` fails the task with its message.
"""

TERM = 12  # seconds that a lease lasts unless it is renewed
AT_ONCE = 8  # tasks of each kind, so that a slow relay holds up nothing but sending
LONGEST_BACK_OFF = 900
CRASHES = 8  # attempts at a handler that raises what it should not
GRACE = 3  # seconds that running tasks get to finish when the worker stops
_COMMIT_TERMS = 5  # in so many, a commit that has begun is made or given up


class Runner:
    """One for each worker. It works between `start` and `stop`.

    The hourly sweep runs `periodic_jobs` where they are due. `settle` finishes an account's
    last commit, in case its worker died between the commit point and writing the task's row.
    `ring` answers an account's alarms. The handlers of `unmetered` kinds wait on strangers, and
    bound themselves: they take no slot, and do not count as a backlog.
    """

    def __init__(
        self,
        engine: Engine,
        handlers: Mapping[str, Handler],
        *,
        periodic_jobs: Sequence[PeriodicJob] = (),
        settle: Callable[[str], Awaitable[object]] | None = None,
        ring: Callable[["Runner", str], Awaitable[None]] | None = None,
        unmetered: Collection[str] = (),
        term: int = TERM,
    ) -> None:
        self.engine = engine
        self._handlers = handlers
        own_job = PeriodicJob("tasks", self._find_missed, follows_commits=True)
        self.periodic_jobs = (own_job, *periodic_jobs)
        self._settle = settle
        self._ring = ring
        self.alarms = Alarms(engine, self._ring_for, self._spawn)
        self._unmetered = unmetered
        self._term = term
        self._slots = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(AT_ONCE))
        self._reading = asyncio.Semaphore(32)
        self._known: set[str] = set()  # ids that are being looked at, waiting or running
        self._spawned: set[asyncio.Task[None]] = set()
        self._running: set[asyncio.Task[None]] = set()  # those of them that hold a lease
        self._stopping = False

    def start(self) -> None:
        self._spawn(self._walk_wakeups())
        self._spawn(self._sweep())
        if self._ring:
            self._spawn(self.alarms.walk())

    async def stop(self) -> None:
        """Hands what cannot finish in a moment to the next worker."""
        self._stopping = True
        for waiting in self._spawned - self._running:
            waiting.cancel()
        if self._running:
            await asyncio.wait(self._running, timeout=GRACE)
        for running in self._running:
            running.cancel()
        await asyncio.gather(*self._spawned, return_exceptions=True)

    @asynccontextmanager
    async def causing(self, account: str, task: Task) -> AsyncIterator[None]:
        """Goes around the commit that may write `task`, and starts the task if it did."""
        try:
            async with wakeups.guarding(self.engine, account, task.id, self._term):
                yield
        except (OutcomeUnknown, asyncio.CancelledError):  # the commit may go on without its caller
            self._spawn(self._note_past_commit(account, task))
            raise
        self.run_soon(account, task.id)

    def expect(self, account: str, task: Task) -> None:
        """As `causing`, for a task that is made inside a plan, where nothing can be awaited."""
        self._spawn(self._await_commit(account, task))

    def run_soon(self, account: str, task_id: str) -> None:
        """Runs the task here, if it exists and is due."""
        if task_id not in self._known:
            self._known.add(task_id)
            self._spawn(self._consider(account, task_id))

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        if self._stopping:
            work.close()
            return
        spawned = asyncio.create_task(work)
        self._spawned.add(spawned)
        spawned.add_done_callback(self._spawned.discard)

    async def _note_past_commit(self, account: str, task: Task) -> None:
        for lead in (self._term, _COMMIT_TERMS * self._term):
            while True:
                if await wakeups.try_to_note(self.engine, account, task.id, time.time() + lead):
                    break
                await asyncio.sleep(self._term / 3)

    async def _await_commit(self, account: str, task: Task) -> None:
        with suppress(StoreError):
            await wakeups.note(self.engine, account, task.id, time.time() + self._term)
            for pause in (0.02, 0.1, 0.5, 2):
                await asyncio.sleep(pause)
                if await read_task(self.engine, account, task.id):
                    self.run_soon(account, task.id)
                    return

    async def _consider(self, account: str, task_id: str) -> None:
        try:
            while True:
                pause = await self._run_if_due(account, task_id)
                if pause is None:
                    return
                await asyncio.sleep(pause)
        finally:
            self._known.discard(task_id)

    async def _run_if_due(self, account: str, task_id: str) -> float | None:
        """Returns the pause before another look, unless a wake-up will see to that."""
        try:
            async with self._reading:
                state = await read_state(self.engine, account, task_id)
                if not _is_due(state):
                    return self._pause_for(state)
                task = await self._find(account, task_id)
            # A kind that is unknown here is left to a worker that is set up for it.
            if task is None or task.kind not in self._handlers:
                return None
            async with self._turn(task.kind):
                lease = await Lease.take(self.engine, account, task, state, self._term)
                if lease is None:
                    return self._term / 3
                await self._hold(lease)
            return None if self._stopping else self._pause_for(lease.state)
        except (StoreError, LeaseLost):
            return None if self._stopping else self._term / 3

    @asynccontextmanager
    async def _turn(self, kind: str) -> AsyncIterator[None]:
        if kind in self._unmetered:
            yield
            return
        with TASK_BACKLOG.track_inprogress():
            async with self._slots[kind]:
                yield

    async def _ring_for(self, account: str) -> None:
        if self._ring:
            await self._ring(self, account)

    def _pause_for(self, state: TaskState) -> float | None:
        pause = state.due - time.time()
        return pause if state.status == "running" and pause <= self._term + 1 else None

    async def _find(self, account: str, task_id: str) -> Task | None:
        task = await read_task(self.engine, account, task_id)
        if task is None and self._settle:
            try:
                await self._settle(account)
            except TryLater:
                raise
            except MailstoreError:  # the account is gone
                return None
            task = await read_task(self.engine, account, task_id)
        return task

    async def _hold(self, lease: Lease) -> None:
        this = asyncio.current_task()
        assert this is not None
        self._running.add(this)
        try:
            await _attempt(self._handlers[lease.task.kind], lease)
        finally:
            self._running.discard(this)

    async def _walk_wakeups(self) -> None:
        walked = recorded = 0
        while True:
            with suppress(StoreError):  # the same seconds are walked again
                walked = walked or await wakeups.read_walked(self.engine)
                if not self._known and walked - recorded >= 60:
                    await wakeups.write_walked(self.engine, walked)
                    recorded = walked
                end = max(walked, int(time.time())) + 1
                async for account, task_id in wakeups.walk(self.engine, walked, end):
                    self.run_soon(account, task_id)
                walked = end - 1
            await asyncio.sleep(self._term / 3)

    async def _sweep(self) -> None:
        while True:
            pause = await sweeps.sweep(self.engine, self.periodic_jobs) - time.time()
            await asyncio.sleep(min(pause, sweeps.INTERVAL) + 1)

    async def _find_missed(self, account: str) -> float:
        if self._settle:
            await self._settle(account)
        waiting = await marks.unfinished(self.engine, account, time.time())
        for task_id in waiting:
            self.run_soon(account, task_id)
            await wakeups.note(self.engine, account, task_id)  # for the other workers
        return NEXT_SWEEP if waiting else await marks.next_deletion(self.engine, account)


def _is_due(state: TaskState) -> bool:
    return state.status == "running" and state.due <= time.time()


async def _attempt(handler: Handler, lease: Lease) -> None:
    """Runs the handler once, and records how that ended."""
    try:
        await _while_leased(handler, lease)
    except LeaseLost:
        raise
    except asyncio.CancelledError:
        with suppress(LeaseLost, TimeoutError):
            async with asyncio.timeout(GRACE):
                await lease.release(0, lease.state.error)
        raise
    except TryLater as error:
        await lease.release(time.time() + max(error.retry_after, _back_off(lease)), str(error))
    except MailstoreError as error:
        await lease.finish("failed", str(error))
    except Exception:
        log.exception("Task %s (%s) crashed", lease.task.id, lease.task.kind)
        message = "The server met an error of its own; its log has the details."
        if lease.state.attempts < CRASHES:
            await lease.release(time.time() + _back_off(lease), message)
        else:
            await lease.finish("failed", message)
    else:
        await lease.finish("done")


async def _while_leased(handler: Handler, lease: Lease) -> None:
    both = asyncio.ensure_future(handler(lease)), asyncio.ensure_future(lease.keep())
    try:
        ended, _ = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
    finally:
        for one in both:
            one.cancel()
        await asyncio.gather(*both, return_exceptions=True)


def _back_off(lease: Lease) -> int:
    return min(1 << min(lease.state.attempts, 16), LONGEST_BACK_OFF)
