import asyncio
import time
from contextlib import suppress
from itertools import count

import numpy as np
import pytest

from mailstore.engines.port import Delete, DeleteRange, Level, Put
from mailstore.errors import StoreError
from mailstore.mail.storage import ledger
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.search import SEARCH_RUNS, SEARCH_TAIL
from mailstore.search.indexing import building, checking, upkeep
from mailstore.search.indexing.upkeep import Upkeep
from mailstore.search.query import lookup
from mailstore.search.query.language import parse
from mailstore.search.storage import manifest, runs, tail
from mailstore.search.storage.entries import IndexEntry
from mailstore.search.text import tokens
from tests.search.conftest import SMALL, found
from tests.support.api import letter, problem_of
from tests.support.faults import FaultyEngine


@pytest.fixture
def mailbox(site, me):
    """Nothing indexes it unless a test, or a query, asks."""
    site.worker.listeners.remove(site.indexer.hear)
    return site.store_of(me)


async def fill(me, messages):
    return [(await me.add(letter(f"s{n}x", body=f"w{n}x common")))["id"] for n in range(messages)]


async def listed(mailbox):
    return (await manifest.load(mailbox)).runs


async def stored(mailbox):
    return {id async for id, _ in ledger.entries(mailbox, SEARCH_RUNS)}


async def tail_numbers(mailbox):
    rows = await mailbox.engine.slice(SEARCH_TAIL, mailbox.account, level=Level.QUORUM)
    return [row[0] for row in rows]


async def holds(mailbox, word):
    hits = [await lookup.find(mailbox, run, parse(word)) for run in await listed(mailbox)]
    return any(len(numbers) for numbers, _ in hits)


async def test_old_mail_is_indexed_by_the_first_search(me, mailbox):
    ids = await fill(me, 12)
    await me.delete(f"/v1/messages/{ids[3]}")
    assert await listed(mailbox) == ()
    assert len(await found(me, "common")) == 11
    assert [(run.first, run.end) for run in await listed(mailbox)] == [(0, 8), (8, 12)]


async def test_a_search_that_would_wait_too_long_says_how_far_the_index_is(site, me, mailbox):
    await fill(me, 8)
    site.indexer.patience, site.indexer.delay = 0, 60
    response = await me.http.get("/v1/messages", params={"q": "common"})
    assert problem_of(response) == (503, "unavailable")
    assert "message 0 of 8" in response.text


async def test_a_new_tokeniser_builds_the_index_anew(me, mailbox, monkeypatch):
    await fill(me, 8)
    await Upkeep(mailbox, SMALL).catch_up({})
    old = await listed(mailbox)
    monkeypatch.setattr(tokens, "VERSION", tokens.VERSION + 1)
    assert len(await found(me, "common")) == 8
    await Upkeep(mailbox, SMALL).sweep(age=0)
    assert old[0].id not in await stored(mailbox)


async def test_destroyed_mail_leaves_the_tail(site, me):
    ids = await fill(me, 2)
    await site.indexer.wake(me.account.id)
    assert await tail_numbers(site.store_of(me)) == [2]
    await me.delete(f"/v1/messages/{ids[1]}")
    await site.indexer.wake(me.account.id)
    assert await tail_numbers(site.store_of(me)) == []


async def test_destroyed_mail_leaves_a_run_when_it_is_much_or_old(site, me, mailbox, monkeypatch):
    ids = await fill(me, 7)
    await site.indexer.periodic_job(mailbox.account)
    await me.delete(f"/v1/messages/{ids[0]}")
    await site.indexer.periodic_job(mailbox.account)
    assert await holds(mailbox, "w0x")
    (run,) = await listed(mailbox)
    assert time.time() - run.dead_since < 600

    with monkeypatch.context() as later:
        later.setattr(upkeep, "DEAD_SECONDS", 0)
        await site.indexer.periodic_job(mailbox.account)
    assert not await holds(mailbox, "w0x")

    await me.post("/v1/batch", {"ids": ids[1:], "destroy": True})
    await site.indexer.periodic_job(mailbox.account)
    (run,) = await listed(mailbox)
    assert run.messages == 0
    assert not await holds(mailbox, "common")
    assert await found(me, "common") == []


async def test_workers_that_index_at_once_leave_one_index(engine, me, mailbox):
    await fill(me, 35)
    others = [AccountStore(Worker(engine), mailbox.account) for _ in range(3)]
    await asyncio.gather(*(Upkeep(other, SMALL).catch_up({}) for other in others))
    assert await stored(mailbox) == {run.id for run in await listed(mailbox)}
    assert [run.end for run in await listed(mailbox)] == [32, 36]
    assert len(await found(me, "common")) == 35


@pytest.mark.slow
@pytest.mark.parametrize("after", [False, True])
async def test_a_worker_that_dies_at_any_step_loses_and_leaves_nothing(engine, me, mailbox, after):
    await fill(me, 4)
    healthy, faulty = Upkeep(mailbox, SMALL), FaultyEngine(engine)
    for step in count():
        await manifest.clear(mailbox)
        await tail.delete_below(mailbox, None)
        await healthy.cover(2, {})  # so that the one that dies builds a run, merges, and stores
        faulty.reset()
        faulty.fail(step, after=after, times=1_000)
        with suppress(StoreError):
            await Upkeep(AccountStore(Worker(faulty), mailbox.account), SMALL).catch_up({})
        assert await checking.verify(mailbox) == []
        await healthy.catch_up({})
        await healthy.sweep(age=0)
        (run,) = await listed(mailbox)
        assert (run.messages, await stored(mailbox)) == (3, {run.id})
        assert await tail_numbers(mailbox) == [4]
        if not faulty.failed:
            break
    assert step > 20


async def test_a_search_heals_an_index_that_has_lost_a_run(engine, me, mailbox):
    await fill(me, 12)
    await Upkeep(mailbox, SMALL).catch_up({})
    await engine.write(
        (await listed(mailbox))[0].id, [DeleteRange(SEARCH_RUNS)], level=Level.QUORUM
    )
    assert await checking.verify(mailbox) == ["The index of messages 0 to 7 has rows missing."]
    assert len(await found(me, "common")) == 12


@pytest.mark.parametrize("damage", ["garbage", "other words", "no column", "tail"])
async def test_check_finds_damage_and_repair_mends_it(engine, me, mailbox, damage):
    await fill(me, 8)
    await Upkeep(mailbox, SMALL).catch_up({})
    current = await manifest.load(mailbox)
    run, wrong = current.runs[0], IndexEntry(8, 8, 0, 0, b"", b"", b"", b" other ")
    if damage == "tail":
        await tail.store(mailbox, [wrong])
    elif damage == "no column":
        key = (runs.RunPart.COLUMN.value, b"size", 0)
        await engine.write(run.id, [Delete(SEARCH_RUNS, [key])], level=Level.QUORUM)
    else:
        block = b"\x03garbage"
        if damage == "other words":
            (row, *_) = await engine.slice(SEARCH_RUNS, run.id, level=Level.QUORUM)
            other = await building.merge(mailbox, [run], np.arange(8) != 3)
            ((_, block),) = await runs.read_blocks(mailbox, other, row[1], 1)
        row = (runs.RunPart.BLOCK.value, b"\xff", 0, block)
        await engine.write(run.id, [Put(SEARCH_RUNS, [row])], level=Level.QUORUM)
    assert len(await checking.verify(mailbox)) == 1
    await checking.rebuild(mailbox, SMALL)
    assert await checking.verify(mailbox) == []
    assert len(await found(me, "common")) == 8


async def test_check_stays_clean_while_mail_arrives(site, me):
    arriving = asyncio.create_task(fill(me, 40))
    while not arriving.done():
        assert await checking.verify(site.store_of(me)) == []
    await arriving


async def test_numbers_past_sixteen_bits_are_kept(mailbox):
    def entry(number):
        return IndexEntry(number, number, 0, 0, b"", b"", b"", b" big number ")

    low = await building.build(mailbox, [entry(65_536)], 65_536, 70_000)
    high = await building.build(mailbox, [entry(98_303)], 70_000, 98_304)
    merged = await building.merge(mailbox, [low, high], np.ones(32_768, bool))
    numbers, _ = await lookup.find(mailbox, merged, parse('"big number"'))
    assert numbers.tolist() == [65_536, 98_303]
