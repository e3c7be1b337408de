"""The hourly sweep, which runs the periodic jobs that are due for each account.

The accounts are cut into shares, and any worker sweeps any share. Each share has a clock, which
says when it may next be taken. A worker takes a share by moving the clock a short turn ahead, keeps
moving it while it works, and ends by setting it to the next hour. If the worker dies, the turn runs
out and another takes the share. That one passes over the accounts that were done, since their
schedules say that nothing is due.
"""

import asyncio
import logging
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from mailstore.engines.port import Engine, Level, Share
from mailstore.errors import StoreError
from mailstore.pooling import each_of
from mailstore.schema.tables.mail import HEADS
from mailstore.schema.tables.tasks import TASK_CLOCKS
from mailstore.tasks import periodic
from mailstore.tasks.periodic import PeriodicJob

log = logging.getLogger(__name__)

INTERVAL = 3600
SHARES = 16  # so many workers can sweep at once
AT_ONCE = 8  # accounts in one worker
TURN = 120  # seconds without a sign of life, after which another worker takes a share
RETRY = 60  # seconds, after the store has failed
_HAND_BACK = 1  # seconds that a worker which is stopping spends on giving its share back

# Read repair copies what a read selects, and a replica can do nothing with part of a head.
_FIRST = ("removed", "epoch", "seq")
_HEAD = (*_FIRST, *(name for name in HEADS.columns if name not in (*_FIRST, "redo")))


async def sweep(engine: Engine, jobs: Sequence[PeriodicJob]) -> float:
    """Sweeps each share that is due and that nobody else has. Returns when to ask again."""
    with suppress(StoreError):
        if await anext(engine.scan(HEADS, level=Level.QUORUM, columns=_HEAD), None) is None:
            return await _skip(engine)
    moments = []
    for number in random.sample(range(SHARES), SHARES):
        try:
            moments.append(await _sweep_if_due(engine, jobs, Share(number, SHARES)))
        except StoreError:  # other shares may be on other replicas
            moments.append(time.time() + RETRY)
        except Exception:
            log.exception("The sweep failed for share %d", number)
            moments.append(time.time() + TURN)
    return min(moments)


class _Clock:
    """A share's clock, as this worker last saw it."""

    def __init__(self, engine: Engine, share: Share) -> None:
        self._engine = engine
        self._name = f"sweep/{share.number}/{share.count}"
        self._moment: int | None = None

    async def read(self) -> int:
        row = await self._engine.get(TASK_CLOCKS, self._name, level=Level.QUORUM)
        self._moment = row[0] if row else None
        return self._moment or 0

    async def move(self, moment: float) -> bool:
        """False if another worker has moved it since."""
        is_moved = await self._engine.compare_and_set(
            TASK_CLOCKS,
            self._name,
            expected=None if self._moment is None else {"moment": self._moment},
            values={"moment": int(moment)},
            level=Level.QUORUM,
        )
        if is_moved:
            self._moment = int(moment)
        return is_moved


async def _skip(engine: Engine) -> float:
    """A new store has nothing that could have been missed, so its first sweep is in an hour."""
    due = time.time() + INTERVAL
    clocks = [_Clock(engine, Share(number, SHARES)) for number in range(SHARES)]
    await asyncio.gather(*(clock.move(due) for clock in clocks))
    return due


async def _sweep_if_due(engine: Engine, jobs: Sequence[PeriodicJob], share: Share) -> float:
    clock = _Clock(engine, share)
    due, began = await clock.read(), time.time()
    if due > began:
        return due
    if not await clock.move(began + TURN):
        return began + TURN
    work = asyncio.create_task(_sweep_share(engine, jobs, share))
    try:
        while not (await asyncio.wait([work], timeout=TURN / 3))[0]:
            if not await clock.move(time.time() + TURN):
                return time.time() + TURN
    except asyncio.CancelledError:
        work.cancel()
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(_HAND_BACK):
                await clock.move(began)
        raise
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)
    work.result()
    await clock.move(began + INTERVAL)
    return began + INTERVAL


async def _sweep_share(engine: Engine, jobs: Sequence[PeriodicJob], share: Share) -> None:
    heads = engine.scan(HEADS, level=Level.QUORUM, columns=_HEAD, share=share)
    states = {id: f"{epoch}.{seq}" async for id, (removed, epoch, seq, *_) in heads if not removed}
    if not states:
        return
    has_work = {job.name: await _find(job, share) for job in jobs}

    async def visit(account: str) -> None:
        found = [name for name, includes in has_work.items() if includes(account)]
        try:
            await periodic.run_due(engine, jobs, account, states[account], found)
        except StoreError as error:
            log.warning("Account %s is left to the next sweep: %s", account, error)
        except Exception:
            log.exception("The sweep failed for account %s", account)

    await each_of(states, visit, AT_ONCE)


async def _find(job: PeriodicJob, share: Share) -> Callable[[str], bool]:
    """Whether the job has found work for an account. If it could not look, any may have some."""
    try:
        accounts = await job.find(share) if job.find else ()
    except StoreError:
        return lambda account: True
    return lambda account: account in accounts
