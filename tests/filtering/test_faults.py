"""Filters when the store fails, and what they cost when it does not."""

import time
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from mailstore.engines.port import Level
from mailstore.errors import TryLater
from mailstore.mail.model.filters import Rule
from mailstore.mail.model.values import INBOX, MessageState
from mailstore.mail.storage.worker import AccountStore, Tuning, Worker
from mailstore.schema.tables.tasks import TASKS
from mailstore.service.deferred import deliveries, replaying
from mailstore.service.deferred.writes import DeferredAddition
from mailstore.service.delivery.arrivals import Arrival, Origin
from mailstore.tasks import wakeups
from tests.filtering.conftest import GRACE, REQUIRE, destroyed, filed, hosting
from tests.support.api import letter
from tests.support.faults import FaultyEngine
from tests.support.outages import Replicated
from tests.support.servers import eventually
from tests.support.stores import embedded_only


@pytest.fixture
async def faulty(engine):
    """A router on a worker of its own, whose engine no background work shares."""
    async with hosting(engine) as host:
        worker = Worker(FaultyEngine(engine))
        yield host, replace(host.site.service.router, worker=worker)
        worker.engine.reset()
        await worker.settle()


async def run_tasks(host, person):
    """Sooner than their wake-up notes would."""
    service, id = host.site.service, person.account.id
    for task, *_ in await service.worker.engine.slice(TASKS, id, level=Level.QUORUM):
        service.runner.run_soon(id, task)


def arrival(person, subject):
    address = person.account.address
    raw = letter(subject, to=address, Message_ID=f"<{subject}@x.test>")
    return Arrival(raw, GRACE, address, Origin())


@embedded_only
@pytest.mark.parametrize("after", [False, True])
async def test_all_actions_happen_once_whichever_call_fails(faulty, after):
    host, router = faulty
    me = await host.person(
        script="""
        if duplicate { discard; stop; }
        fileinto :create "A"; fileinto :create "B"; redirect "out@x.test";
        """
    )
    engine, subjects = router.worker.engine, []
    for step in count():
        subjects.append(f"n{step:02}")
        engine.reset()
        engine.fail(step, after=after)
        with suppress(TryLater):
            await router.route(me.account, arrival(me, subjects[-1]))
        await router.worker.settle()
        has_failed = engine.failed
        engine.reset()
        await router.route(me.account, arrival(me, subjects[-1]))
        await router.worker.settle()
        if not has_failed:
            break
    await run_tasks(host, me)
    await host.settled()
    assert step > 10
    assert (await filed(me), await destroyed(me)) == ({"A": subjects, "B": subjects}, [])
    assert len(host.relay.received) == len(subjects)


@embedded_only
async def test_filters_cost_a_delivery_no_store_calls_once_they_are_in_memory(faulty):
    host, router = faulty
    plain = await host.person("plain")
    me = await host.person(script='fileinto :create :flags "Food" "Lists/Lunch";')
    await host.set_filters(
        me, rules=(Rule(id="r", query="ann", starred=True),), blocked=("@a.test",)
    )
    calls, router.worker.tuning = [], Tuning(trust=0)  # so that the clock plays no part
    for person in (plain, me):
        for n in range(4):
            router.worker.engine.reset()
            await router.route(person.account, arrival(person, f"n{n}"))
            await router.worker.settle()
        calls.append(router.worker.engine.calls)
    assert len(calls[1]) <= len(calls[0])


@embedded_only
@pytest.mark.parametrize("whose", ["own", "operator"])
async def test_mail_accepted_without_a_quorum_is_filtered_when_it_is_back(
    engine, whose, tmp_path, monkeypatch
):
    monkeypatch.setattr(replaying, "PAUSE", 0.05)
    script = 'if envelope :is "from" "pest@x.test" { ereject "No."; } else { fileinto "Archive"; }'
    (before := tmp_path / "before").write_text(f"{REQUIRE} {script}")
    store, mail = Replicated(engine), {"sieve_before": str(before)} if whose == "operator" else {}
    async with hosting(store, site={"write_level": Level.ONE}, **mail) as host:
        me = await host.person(script=script if whose == "own" else None)
        store.up = 1
        await host.deliver(raw := letter("Waited"), me)
        await host.deliver(letter("Unwanted"), me, sender="pest@x.test")
        store.up = 3

        async def is_done():
            await run_tasks(host, me)
            return await filed(me) and host.relay.received

        await eventually(is_done)
        assert await filed(me) == {"Archive": ["Waited"]}
        (message,) = await me.walk(in_="archive")
        trace = f"Return-Path: <{GRACE}>\r\nDelivered-To: {me.account.address}\r\n".encode()
        assert (await me.http.get(f"/v1/messages/{message['id']}/raw")).content == trace + raw
        assert b"Status: 5.7.1" in host.relay.received[0].content


@embedded_only
async def test_without_a_quorum_each_address_of_an_account_is_still_filtered(engine, monkeypatch):
    monkeypatch.setattr(replaying, "PAUSE", 0.05)
    store = Replicated(engine)
    async with hosting(store, site={"write_level": Level.ONE}) as host:
        me = await host.person(script='if envelope :contains "to" "+" { fileinto "Archive"; }')
        store.up = 1
        addresses = (f"me+bills@{host.domain}", me.account.address)
        assert await host.mx.deliver(letter("Both"), *addresses) == [250, 250]
        store.up = 3

        async def is_in_both():
            await run_tasks(host, me)
            return await filed(me) == {"Inbox": ["Both"], "Archive": ["Both"]}

        await eventually(is_in_both)


@embedded_only
async def test_deferred_mail_that_became_a_task_has_its_wake_up_whichever_call_fails(faulty):
    host, router = faulty
    await host.site.service.runner.stop()
    store, began = AccountStore(router.worker, (await host.person()).account.id), int(time.time())
    write, engine = DeferredAddition(MessageState(INBOX), began, False), store.engine
    for step in count():
        engine.reset()
        engine.fail(step, times=1000)
        with suppress(TryLater):
            await deliveries.hand_over(store, write, letter(), f"operation {step}")
        await store.worker.settle()
        if not engine.failed:
            break
    engine.reset()
    tasks = {task for task, *_ in await engine.slice(TASKS, store.account, level=Level.QUORUM)}
    noted = {task async for _, task in wakeups.walk(engine, began, int(time.time()) + 60)}
    assert len(tasks) > 1
    assert tasks <= noted
