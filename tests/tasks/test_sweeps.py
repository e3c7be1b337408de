import asyncio
import random
import time
from collections import Counter

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level, Put
from mailstore.errors import Unavailable
from mailstore.schema.tables.mail import HEADS
from mailstore.tasks import periodic, sweeps
from mailstore.tasks.periodic import LONGEST_REST, NOTHING_DUE, PeriodicJob
from tests.support.faults import FaultyEngine

HOUR = 3600
ACCOUNTS = [f"{random.Random(n).getrandbits(128):032x}" for n in range(48)]
ONCE_EACH = Counter(ACCOUNTS)


@pytest.fixture
async def engine(own_store_url):
    engine = await open_engine(own_store_url)
    await asyncio.gather(*(set_head(engine, account, 1) for account in ACCOUNTS))
    yield engine
    await engine.close()


async def set_head(engine, account, seq):
    head = Put(HEADS, [(False, "epoch", seq)], columns=("removed", "epoch", "seq"))
    await engine.write(account, [head], level=Level.QUORUM)


@pytest.fixture
def wait(monkeypatch):
    """Moves the sweep's clock ahead. The store keeps its own."""

    class Clock:
        ahead = 0

        def time(self):
            return time.time() + self.ahead

        def wait(self, seconds):
            self.ahead += seconds

    clock = Clock()
    for module in (sweeps, periodic):
        monkeypatch.setattr(module, "time", clock)
    return clock.wait


def counted(visits, due=NOTHING_DUE, name="test", **options):
    async def run(account):
        visits[account] += 1
        return due

    return PeriodicJob(name, run, **options)


async def test_account_with_nothing_due_costs_one_read(engine, wait):
    visits, counting = Counter(), FaultyEngine(engine)
    jobs = [counted(visits, follows_commits=True)]
    await sweeps.sweep(engine, jobs)
    await sweeps.sweep(counting, jobs)
    assert {call.table for call in counting.calls} == {"task_clocks"}

    wait(HOUR)
    counting.reset()
    await sweeps.sweep(counting, jobs)
    others = [(call.method, call.table) for call in counting.calls if call.table != "task_clocks"]
    assert others == [("get", "task_marks")] * len(ACCOUNTS)
    assert visits == ONCE_EACH


async def test_each_job_is_due_for_its_own_reasons(engine, wait):
    timed, following, finding, renamed = (Counter() for _ in range(4))
    changed, found = ACCOUNTS[:2]

    async def find(share):
        return {found}

    jobs = [
        counted(timed, time.time() + 1.5 * HOUR, "timed"),
        counted(following, name="following", follows_commits=True),
        counted(finding, name="finding", find=find),
    ]
    await sweeps.sweep(engine, [*jobs, counted(renamed, name="version 1")])
    await set_head(engine, changed, 2)
    assert timed == ONCE_EACH
    for times in (1, 2):
        wait(HOUR)
        await sweeps.sweep(engine, [*jobs, counted(renamed, name="version 2")])
        assert timed == Counter(ACCOUNTS * times)
    assert following == ONCE_EACH + Counter([changed])
    assert finding == ONCE_EACH + Counter([found, found])
    assert renamed == ONCE_EACH + ONCE_EACH


async def test_no_account_rests_for_more_than_a_week(engine, wait):
    visits = Counter()
    for _ in range(2):
        await sweeps.sweep(engine, [counted(visits)])
        wait(LONGEST_REST + 1)
    assert visits == ONCE_EACH + ONCE_EACH


async def test_job_that_fails_or_cannot_look_is_run_in_the_next_sweep(engine, wait):
    tries, blind = Counter(), Counter()

    async def run(account):
        tries[account] += 1
        if account == ACCOUNTS[0]:
            raise Unavailable("Not now.")
        return NOTHING_DUE

    async def find(share):
        raise Unavailable("Not now.")

    for _ in range(2):
        await sweeps.sweep(engine, [PeriodicJob("failing", run), counted(blind, find=find)])
        wait(HOUR)
    assert tries == ONCE_EACH + Counter(ACCOUNTS[:1])
    assert blind == ONCE_EACH + ONCE_EACH


class Stalling:
    """A job that stalls at the last account of one share, until it is cancelled."""

    def __init__(self, engine):
        self.engine, self.visits, self.stalled = engine, Counter(), asyncio.Event()

    async def sweep(self):
        scan = self.engine.scan(HEADS, level=Level.QUORUM, columns=("seq",))
        self.last = [account async for account, _ in scan][-1]
        await sweeps.sweep(self.engine, [PeriodicJob("test", self.run)])

    async def run(self, account):
        if account == self.last:
            self.stalled.set()
            await asyncio.Event().wait()
        self.visits[account] += 1
        return NOTHING_DUE


@pytest.mark.parametrize("end", ["stops", "dies"])
async def test_workers_share_the_sweep_and_resume_it_for_one_that_is_gone(
    engine, wait, monkeypatch, end
):
    monkeypatch.setattr(sweeps, "AT_ONCE", 1)
    faulty, second = FaultyEngine(engine), Counter()
    first = Stalling(faulty)
    sweeping = asyncio.create_task(first.sweep())
    await first.stalled.wait()
    await sweeps.sweep(engine, [counted(second)])
    assert first.visits + second == ONCE_EACH - Counter([first.last])

    if end == "dies":
        faulty.fail(0, times=1000)
        wait(sweeps.TURN)
    sweeping.cancel()
    await asyncio.wait([sweeping])
    await sweeps.sweep(engine, [counted(second)])
    assert first.visits + second == ONCE_EACH
