"""What `recover` does to tokens and outgoing mail, and `mailstore outbox`."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from mailstore.accounts import tokens
from mailstore.server.settings import MailSettings
from mailstore.tasks.rows import read_state
from tests.support.accounts import PASSWORD, fresh_address
from tests.support.api import Person, problem_of, running_site
from tests.support.post import Relay
from tests.support.servers import eventually, mailstore

pytestmark = pytest.mark.slow


@pytest.fixture
async def relay():
    async with Relay(refusals={"DATA": "451 Later"}).running() as relay:
        yield relay


@pytest.fixture
def command(store_url):
    async def run(*args, **options):
        return await asyncio.to_thread(mailstore, *args, "--store", store_url, **options)

    return run


def site_on(engine, relay):
    return running_site(engine, mail=MailSettings(relay=relay.url))


@asynccontextmanager
async def back_at_a_site(engine, relay, account):
    token, _ = await tokens.issue(engine, account)
    async with site_on(engine, relay) as site:
        site.people.append(person := Person(account, token, site.client(token)))
        yield person


async def send(me, email):
    return await me.post("/v1/send", {"to": [{"email": email}], "subject": email})


async def statuses(me):
    return {one["subject"]: one["delivery"]["status"] for one in await me.walk(in_="sent")}


async def test_recovery_ends_sessions_and_tokens(engine, command):
    async with running_site(engine) as site:
        me = await site.person(password=PASSWORD)
        credentials = {"address": me.account.address, "password": PASSWORD}
        session = (await me.post("/v1/sessions", credentials))["token"]
    await command("recover", me.account.address)
    async with running_site(engine) as site:
        for secret in (me.token, session):
            assert problem_of(await site.client(secret).get("/v1/account")) == (401, "unauthorized")
        assert (await site.client().post("/v1/sessions", json=credentials)).is_success


async def test_recovery_holds_mail_until_it_is_released_or_cancelled(engine, relay, command):
    async with site_on(engine, relay) as site:
        me = await site.person()
        wanted, unwanted = [await send(me, f"{name}@x.test") for name in ("wanted", "unwanted")]
    only = ("--account", me.account.address)
    assert "held: 2" in (await command("recover", me.account.address)).stdout
    listed = json.loads((await command("outbox", "list", "--json", *only)).stdout)["messages"]
    assert [(one["id"], one["status"], one["message_id"]) for one in listed] == [
        (sent["task"], "held", sent["message_id"]) for sent in (wanted, unwanted)
    ]

    relay.refusals.clear()
    async with back_at_a_site(engine, relay, me.account) as me:
        await me.finished((await send(me, "new@x.test"))["task"])
        before = await read_state(engine, me.account.id, wanted["task"])

        async def was_looked_at():
            state = await read_state(engine, me.account.id, wanted["task"])
            return state.attempts > before.attempts

        await eventually(was_looked_at)
        assert relay.recipients == ["new@x.test"]
        assert sorted((await statuses(me)).values()) == ["held", "held", "sent"]

        slip = await command("outbox", "release", unwanted["task"], "typo", *only, check=False)
        assert (slip.returncode, "Nothing was changed" in slip.stderr) == (1, True)
        await command("outbox", "cancel", unwanted["task"], *only)
        await command("outbox", "release", "--all", *only)
        for sent in (wanted, unwanted):
            await me.finished(sent["task"])
        assert relay.recipients == ["new@x.test", "wanted@x.test"]
        assert await statuses(me) == {
            "new@x.test": "sent",
            "wanted@x.test": "sent",
            "unwanted@x.test": "cancelled",
        }
        [notice] = await me.walk(in_="inbox")
        assert notice["subject"] == "Cancelled: unwanted@x.test"


async def test_recovery_can_leave_the_queue_alone(engine, relay, command):
    async with site_on(engine, relay) as site:
        me = await site.person(fresh_address())
        sent = await send(me, "a@x.test")
    await command("recover", me.account.address, "--keep-sending")
    table = (await command("outbox", "list", "--account", me.account.address)).stdout
    assert table.splitlines()[1].split()[:2] == [sent["task"], "waiting"]
    relay.refusals.clear()
    retried = await command("outbox", "retry", "--all", "--account", me.account.address)
    assert retried.stdout == f"Retrying {sent['task']}\n"
    async with back_at_a_site(engine, relay, me.account) as me:
        assert (await me.finished(sent["task"]))["status"] == "done"
    record = await command("audit", "--domain", me.account.domain, "--json")
    [entry] = [e for e in json.loads(record.stdout)["entries"] if e["action"] == "outbox.retry"]
    assert entry["target"] == me.account.address
    assert entry["client"].startswith("command on ")
