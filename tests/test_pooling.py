import asyncio

import pytest

from mailstore.pooling import each_of


async def test_a_few_run_at_once_and_the_results_keep_their_order():
    running, most = 0, 0

    async def double(number):
        nonlocal running, most
        running += 1
        most = max(most, running)
        for _ in range(10 - number):
            await asyncio.sleep(0)
        running -= 1
        return 2 * number

    assert await each_of(range(10), double, 3) == list(range(0, 20, 2))
    assert most == 3
    assert await each_of([], double, 3) == []


@pytest.mark.parametrize(("finish_begun", "ending"), [(False, "cancelled"), (True, "finished")])
async def test_a_failure_is_raised_as_it_is_once_all_that_began_has_ended(finish_begun, ending):
    endings, cause = {}, OSError()

    async def work(name):
        if name == "bad":
            raise LookupError(name) from cause
        endings[name] = "running"
        try:
            await asyncio.sleep(0.05)
            endings[name] = "finished"
        except asyncio.CancelledError:
            endings[name] = "cancelled"
            raise

    with pytest.raises(LookupError) as raised:
        await each_of(["early", "bad", "late"], work, 2, finish_begun=finish_begun)
    assert raised.value.__cause__ is cause
    assert endings == {"early": ending}


@pytest.mark.parametrize("finish_begun", [False, True])
async def test_cancelling_the_caller_cancels_the_work(finish_begun):
    waits = [asyncio.Future() for _ in range(3)]
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.05):
            await each_of(waits, lambda wait: wait, 2, finish_begun=finish_begun)
    assert [wait.cancelled() for wait in waits] == [True, True, False]
