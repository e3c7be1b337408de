"""Servers in processes of their own, killed while mail comes and goes."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from mailstore.admin.checking.checker import check
from mailstore.mail.storage.worker import AccountStore, Worker
from tests.support.api import Person, letter, new_account
from tests.support.post import Relay, lmtp, until
from tests.support.servers import eventually, free_port, serving

pytestmark = pytest.mark.slow


async def test_kill_under_load_loses_no_answered_mail_and_doubles_none(store_url, engine):
    account, token = await new_account(engine)
    port, numbers = free_port(), count()
    flags = ("--lmtp", f"127.0.0.1:{port}")
    answered, unanswered = set(), set()

    async def load():
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            async with lmtp(port) as mx:
                for subject in map(str, numbers):
                    unanswered.add(subject)
                    if await mx.deliver(letter(subject), account.address) == [250]:
                        unanswered.remove(subject)
                        answered.add(subject)

    async with serving(store_url, *flags, "--workers", 2) as server, asyncio.TaskGroup() as group:
        for _ in range(6):
            group.create_task(load())
        await until(lambda: len(answered) >= 60)
        server.kill()

    async with serving(store_url, *flags) as server, server.client(token) as http:
        me = Person(account, token, http)
        assert answered <= {message["subject"] for message in await me.walk()}
        async with lmtp(port) as mx:
            for subject in [*unanswered, *sorted(answered)[:5]]:
                assert await mx.deliver(letter(subject), account.address) == [250]
        stored = Counter(message["subject"] for message in await me.walk())
    assert unanswered
    assert stored == Counter(answered | unanswered)
    assert (await check(AccountStore(Worker(engine), account.id))).differences == []


class SilentAtFirst(Relay):
    """Keeps its first client waiting, so that the client can be killed holding its lease."""

    is_holding = False

    async def handle_RCPT(self, *args):
        if not self.is_holding:
            self.is_holding = True
            await asyncio.Event().wait()
        return await super().handle_RCPT(*args)


async def test_send_survives_a_relay_that_is_down_and_a_kill_and_two_servers_send_it_once(
    store_url, engine
):
    account, token = await new_account(engine)
    relay = SilentAtFirst()
    flags = ("--relay", relay.url)
    recipients = [f"p{n}@x.test" for n in range(8)]

    async with serving(store_url, *flags) as server, server.client(token) as http:
        me = Person(account, token, http)
        tasks = [
            (await me.post("/v1/send", {"to": [{"email": one}]}))["task"] for one in recipients
        ]

        async def all_have_been_tried():
            return all([(await me.get(f"/v1/tasks/{task}"))["error"] for task in tasks])

        await eventually(all_have_been_tried)
        relay.refusals["DATA"] = "451 Not yet"
        async with relay.running():
            await until(lambda: relay.is_holding)
            server.kill()

    async with (
        serving(store_url, *flags),
        serving(store_url, *flags) as server,
        server.client(token) as http,
    ):
        relay.refusals.clear()
        async with relay.running():
            me = Person(account, token, http)
            assert {(await me.finished(task))["status"] for task in tasks} == {"done"}
    assert relay.recipients == recipients
