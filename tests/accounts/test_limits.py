import asyncio
from collections import Counter

import pytest

from mailstore.accounts.limits import Allowance, give_back, take
from mailstore.accounts.model import new_id
from mailstore.errors import RateLimited
from tests.support.faults import FaultyEngine

TEN = Allowance(name="ten", limit=10, window=1000, refusal="At most ten.")


async def wait_for(engine, subject, amount):
    with pytest.raises(RateLimited, match="At most ten") as refusal:
        await take(engine, TEN, subject, amount)
    return refusal.value.retry_after


async def test_a_take_is_whole_or_nothing(engine):
    subject = new_id()
    await take(engine, TEN, subject, 7)
    await wait_for(engine, subject, 4)
    await take(engine, TEN, subject, 3)
    await wait_for(engine, subject, 1)
    await take(engine, TEN, new_id(), 10)


async def test_the_window_slides_and_the_refusal_says_how_long_to_wait(engine, pass_time):
    subject = new_id()
    await take(engine, TEN, subject, 6)
    pass_time(600)
    await take(engine, TEN, subject, 4)
    assert 900 < await wait_for(engine, subject, 7) <= 1010
    wait = await wait_for(engine, subject, 6)
    assert 300 < wait <= 410
    pass_time(wait)
    await wait_for(engine, subject, 7)
    await take(engine, TEN, subject, 6)


async def test_what_is_given_back_can_be_taken_again(engine):
    subject = new_id()
    await give_back(engine, TEN, subject)
    await take(engine, TEN, subject, 10)
    await give_back(engine, TEN, subject, 2)
    await wait_for(engine, subject, 3)
    await give_back(engine, TEN, subject, 50)
    await wait_for(engine, subject, 11)
    await take(engine, TEN, subject, 10)


async def test_takes_at_once_never_pass_the_limit(engine):
    subject = new_id()
    takes = [take(engine, TEN, subject) for _ in range(16)]
    outcomes = await asyncio.gather(*takes, return_exceptions=True)
    assert Counter(map(type, outcomes)) == {type(None): 10, RateLimited: 6}


async def test_a_take_that_is_sent_twice_counts_once(engine):
    class Resending(FaultyEngine):
        async def compare_and_set(self, *args, **kwargs):
            await engine.compare_and_set(*args, **kwargs)
            return await engine.compare_and_set(*args, **kwargs)

    subject = new_id()
    await take(Resending(engine), TEN, subject, 5)
    await take(Resending(engine), TEN, subject, 5)
    await wait_for(engine, subject, 1)


async def test_a_take_that_is_overtaken_before_its_second_sending_counts_once(engine):
    class Overtaken(FaultyEngine):
        async def compare_and_set(self, *args, **kwargs):
            await engine.compare_and_set(*args, **kwargs)
            await take(engine, TEN, subject, 1)
            return await engine.compare_and_set(*args, **kwargs)

    subject = new_id()
    await take(Overtaken(engine), TEN, subject, 4)
    await take(engine, TEN, subject, 5)
    await wait_for(engine, subject, 1)
