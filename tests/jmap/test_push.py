"""Push subscriptions, posted to a receiver on loopback, and the event source."""

import json
from base64 import urlsafe_b64encode
from contextlib import asynccontextmanager

import http_ece
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from mailstore.accounts import lifecycle, tokens
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import webhooks
from mailstore.server.settings import MailSettings
from tests.support.api import Person, letter, running_site
from tests.support.jmap import Jmap
from tests.support.later import YEAR, after
from tests.support.post import until
from tests.support.receivers import receiving
from tests.support.rigs import at_servers
from tests.support.servers import eventually, mailstore, serving
from tests.support.stores import embedded_only

KIND = "PushSubscription"


@pytest.fixture
async def receiver():
    async with receiving() as receiver:
        yield receiver


@pytest.fixture
async def site(engine, receiver):
    """It leaves no subscription behind for another test's server to post to."""
    async with running_site(engine, mail=MailSettings(webhook_networks="127.0.0.1")) as site:
        yield site
        for person in site.people:
            await lifecycle.update(engine, person.account.id, suspended=True)


async def post_number(receiver, number):
    await until(lambda: len(receiver.requests) >= number)
    return receiver.requests[number - 1]


async def subscribed(jmap, receiver, opened=json.loads, **properties):
    id = await jmap.create(KIND, {"deviceClientId": "phone", "url": receiver.url} | properties)
    verification = opened((await post_number(receiver, 1))[1])
    assert verification["pushSubscriptionId"] == id
    await jmap.update(KIND, id, {"verificationCode": verification["verificationCode"]})
    return id


async def test_only_the_code_is_posted_until_the_client_gives_it_back(me, jmap, receiver):
    new = {"deviceClientId": "phone", "url": receiver.url, "expires": after(YEAR)}
    id = await jmap.create(KIND, new | {"types": ["Email"]})
    code = json.loads((await post_number(receiver, 1))[1])["verificationCode"]
    await me.add(letter("Unheard of"))
    [shown] = await jmap.every(KIND)
    assert shown["verificationCode"] is None
    assert shown["expires"] <= after(14 * 86400)
    assert await jmap.refusal(KIND, {"verificationCode": "a guess"}, id) == "invalidProperties"
    assert await jmap.error(f"{KIND}/get", properties=["url"]) == "forbidden"

    await jmap.update(KIND, id, {"verificationCode": code})
    await me.make("folder", "Of a type that it does not want")
    await me.add(letter())
    headers, body = await post_number(receiver, 2)
    state = (await jmap.call("Email/get", ids=[]))["state"]
    assert json.loads(body) == {
        "@type": "StateChange",
        "changed": {me.account.id: {"Email": state}},
    }
    assert int(headers["ttl"]) > 0
    assert (await me.get("/v1/webhooks"))["items"] == []


async def test_posts_are_encrypted_for_a_device_that_gives_keys(me, jmap, receiver):
    private, secret = ec.generate_private_key(ec.SECP256R1()), b"sixteen bytes..."
    public = private.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    keys = {"p256dh": public, "auth": secret}
    keys = {name: urlsafe_b64encode(key).decode().rstrip("=") for name, key in keys.items()}

    def opened(body):
        return json.loads(http_ece.decrypt(body, private_key=private, auth_secret=secret))

    await subscribed(jmap, receiver, opened, keys=keys)
    await me.add(letter())
    headers, body = await post_number(receiver, 2)
    assert headers["content-encoding"] == "aes128gcm"
    assert "EmailDelivery" in opened(body)["changed"][me.account.id]
    wrong = {"deviceClientId": "x", "url": receiver.url, "keys": keys | {"p256dh": "AAAA"}}
    assert await jmap.refusal(KIND, wrong) == "invalidProperties"


async def test_subscription_is_its_credentials_own_and_ends_with_it(site, me, receiver, engine):
    secret, token = await tokens.issue(engine, me.account)
    id = await subscribed(Jmap(Person(me.account, secret, site.client(secret))), receiver)
    assert await Jmap(me).every(KIND) == []
    assert (await Jmap(me).call(f"{KIND}/set", destroy=[id]))["notDestroyed"]
    await tokens.revoke(engine, me.account, token.id)
    await me.add(letter())

    async def is_gone():
        return not (await read(site.store_of(me), webhooks.load))[0]

    await eventually(is_gone)
    assert len(receiver.requests) == 1
    assert len(await me.walk(in_="inbox")) == 1  # no notice, as a webhook would leave


@embedded_only
async def test_by_default_no_private_address_is_posted_to(engine, receiver):
    async with running_site(engine) as site:
        jmap = Jmap(await site.person())
        for url in (receiver.url, receiver.url.replace("http", "https")):
            new = {"deviceClientId": "phone", "url": url}
            assert await jmap.refusal(KIND, new) == "invalidProperties"
    assert receiver.connections == 0


@asynccontextmanager
async def listening(person, last_id="", **asked):
    """Gives a function that waits for the next event's fields, or for None at the end."""
    options = {"params": {"types": "*", "closeafter": "no", "ping": 0} | asked}
    options["headers"] = {"Last-Event-ID": last_id}
    async with person.http.stream("GET", "/jmap/events", **options) as response:
        assert response.status_code == 200
        lines = response.aiter_lines()

        async def next_event():
            fields = {}
            async for line in lines:
                if not line and "event" in fields:
                    return fields
                name, _, fields[name] = line.partition(": ")
            return None

        yield next_event
        await lines.aclose()


@pytest.mark.slow
async def test_event_source_tells_of_own_and_shared_mail_and_of_what_was_missed(engine, store_url):
    async with (
        serving(store_url) as server,
        at_servers(engine, server) as [me],
        at_servers(engine, server) as [team],
    ):
        mailstore(
            "account", "share", team.account.address, me.account.address, "--store", store_url
        )
        async with listening(me, types="Email,Mailbox") as next_event:
            await me.make("folder", "New")
            state = (await Jmap(me).call("Mailbox/get"))["state"]
            event = await next_event()
            assert json.loads(event["data"])["changed"] == {me.account.id: {"Mailbox": state}}
        await team.add(letter())
        async with listening(me, event["id"], types="Email", closeafter="state") as next_event:
            assert list(json.loads((await next_event())["data"])["changed"]) == [team.account.id]
            assert await next_event() is None
        async with listening(me, ping=1) as next_event:
            assert json.loads((await next_event())["data"]) == {"interval": 1}
            await tokens.revoke_all(engine, me.account)
            while event := await next_event():
                assert event["event"] == "ping"
