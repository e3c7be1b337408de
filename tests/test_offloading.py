"""Heavy work is shared between accounts. Work that is held stands for work that takes long."""

import asyncio
import threading
from functools import partial

import pytest

from mailstore.offloading import SMALL_BYTES, in_background, offload

SMALL, LARGE = SMALL_BYTES, SMALL_BYTES + 1


@pytest.fixture
async def hold():
    """Starts work that lasts until the test ends."""
    released, tasks = threading.Event(), []

    async def start(account, size):
        tasks.append(asyncio.create_task(offload(account, size, released.wait)))
        await asyncio.sleep(0)
        return tasks[-1]

    yield start
    released.set()
    await asyncio.gather(*tasks, return_exceptions=True)


async def is_served(account, size):
    return await asyncio.wait_for(offload(account, size, lambda: True), 60)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_one_account_cannot_occupy_all_threads(hold, size):
    for _ in range(50):
        await hold("greedy", size)
    assert await is_served("other", size)
    assert await asyncio.to_thread(lambda: True)


async def test_hanging_up_wins_no_further_thread(hold):
    for _ in range(50):
        (await hold("greedy", LARGE)).cancel()
        await asyncio.sleep(0)
    assert await is_served("other", LARGE)


async def test_small_work_never_queues_behind_large(hold):
    for account in range(50):
        await hold(str(account), LARGE)
    assert await is_served("0", SMALL)


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_no_request_queues_behind_the_background(hold, size):
    with in_background():
        for account in range(50):
            await hold(str(account), size)
    assert await is_served("0", size)
    with in_background(unless=lambda: True):
        assert await is_served("0", size)


async def test_accounts_take_turns(hold):
    await hold("holds one of two threads", LARGE)
    gate, order = threading.Event(), []

    def work(account):
        gate.wait()
        order.append(account)

    done = asyncio.gather(*(offload(one, LARGE, partial(work, one)) for one in "aaabc"))
    await asyncio.sleep(0)
    gate.set()
    await done
    assert "".join(order) == "abcaa"


async def test_failed_work_ends_its_turn():
    with pytest.raises(ZeroDivisionError):
        await offload("account", LARGE, lambda: 1 / 0)
    assert await is_served("account", LARGE)
