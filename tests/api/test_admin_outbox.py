"""The outgoing queue, as admins see and change it."""

import asyncio

import pytest

from mailstore.server.settings import MailSettings
from mailstore.service.outgoing import intervening
from tests.api.calls import ADMIN_TOKEN
from tests.support.accounts import fresh_address
from tests.support.api import problem_of, running_site
from tests.support.post import Relay, until
from tests.support.queued import queued
from tests.support.servers import eventually


class SlowRelay(Relay):
    """It takes a message only once `gate` is set."""

    def __init__(self):
        super().__init__()
        self.offered, self.gate = [], asyncio.Event()
        self.gate.set()

    async def handle_DATA(self, server, session, envelope):
        self.offered += envelope.rcpt_tos
        await self.gate.wait()
        return await super().handle_DATA(server, session, envelope)


@pytest.fixture
async def relay():
    async with SlowRelay().running() as relay:
        yield relay


@pytest.fixture
async def site(engine, relay):
    mail = MailSettings(relay=relay.url)
    async with running_site(engine, admin_token=ADMIN_TOKEN, mail=mail) as site:
        yield site


@pytest.fixture
async def me(site):
    return await site.person(fresh_address())


async def listed(site, person, **params):
    params["domain"] = person.account.domain
    return (await site.client(ADMIN_TOKEN).get("/v1/admin/outbox", params=params)).json()


async def ask(site, person, id, verb, **headers):
    path = f"/v1/admin/accounts/{person.account.id}/outbox/{id}/{verb}"
    return await site.client(ADMIN_TOKEN).post(path, headers=headers)


async def test_the_queue_is_paged_and_shows_no_content(site, me):
    store, address = site.store_of(me), me.account.address
    ids = sorted([await queued(store, address, f"to{n}@x.test", held=not n) for n in range(3)])
    first = await listed(site, me, limit=2)
    second = await listed(site, me, limit=2, after=first["next"])
    items = first["items"] + second["items"]
    assert ([one["id"] for one in items], first["total"], second["next"]) == (ids, 3, None)
    assert {one["recipients"][0]["email"]: one["status"] for one in items} == {
        "to0@x.test": "held",
        "to1@x.test": "waiting",
        "to2@x.test": "waiting",
    }
    assert "Private" not in str(items)


async def test_a_retry_ends_the_wait_and_only_a_release_sends_held_mail(site, me, relay):
    store, address = site.store_of(me), me.account.address
    waiting = await queued(store, address, "waiting@x.test")
    held = await queued(store, address, "held@x.test", held=True)
    assert problem_of(await ask(site, me, held, "retry")) == (409, "conflict")
    assert problem_of(await ask(site, me, waiting, "release")) == (409, "conflict")
    for id, verb in ((waiting, "retry"), (held, "release")):
        assert (await ask(site, me, id, verb)).status_code == 204
        assert (await me.finished(id))["status"] == "done"
    assert {"held@x.test", "waiting@x.test"} <= set(relay.recipients)
    for id in (waiting, "nonsense", "0" * 28):
        assert problem_of(await ask(site, me, id, "retry")) == (404, "not_found")


async def test_cancelled_mail_never_goes_out_and_its_sender_is_told(site, me, relay):
    relay.refusals["late@x.test"] = "451 Later"
    sent = await me.post("/v1/send", {"to": [{"email": "late@x.test"}], "subject": "Ferry"})

    async def shows_why():
        return "451 Later" in str(await listed(site, me))

    async def cancelled():  # it is refused during an attempt
        return (await ask(site, me, sent["task"], "cancel", **{"Idempotency-Key": key})).is_success

    key = fresh_address()
    await eventually(shows_why)
    await eventually(cancelled)
    assert await cancelled()
    relay.refusals.clear()
    await me.finished(sent["task"])
    assert "late@x.test" not in relay.recipients
    assert [one["delivery"]["status"] for one in await me.walk(in_="sent")] == ["cancelled"]
    assert [one["subject"] for one in await me.walk(in_="inbox")] == ["Cancelled: Ferry"]
    assert await listed(site, me) == {"total": 0, "items": [], "next": None}
    params = {"domain": me.account.domain}
    record = (await site.client(ADMIN_TOKEN).get("/v1/admin/audit", params=params)).json()
    assert [(one["action"], one["detail"]) for one in record["items"]] == [
        ("outbox.cancel", f"Message-ID {sent['message_id']}")
    ]


async def test_mail_that_is_being_handed_over_is_left_to_the_server(site, me, relay, monkeypatch):
    monkeypatch.setattr(intervening, "PAUSES", (0, 0))
    relay.gate.clear()
    sent = await me.post("/v1/send", {"to": [{"email": "slow@x.test"}]})
    await until(lambda: "slow@x.test" in relay.offered)
    try:
        assert (await ask(site, me, sent["task"], "retry")).status_code == 204
        assert problem_of(await ask(site, me, sent["task"], "cancel")) == (409, "conflict")
    finally:
        relay.gate.set()
    assert (await me.finished(sent["task"]))["status"] == "done"
    assert relay.recipients.count("slow@x.test") == 1
