"""A message's sender: whether their images load, and leaving their list."""

import ssl
from contextlib import asynccontextmanager

import pytest

from mailstore.server.settings import MailSettings
from tests.support.api import letter, problem_of, running_site
from tests.support.certificates import Pair
from tests.support.post import lmtp
from tests.support.receivers import answering, receiving
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only

ONE_CLICK = {"method": "one_click"}


async def test_images_load_for_an_allowed_sender_but_not_in_spam_or_forged_mail(me):
    async def loads(message):
        return (await me.get(f"/v1/messages/{message['id']}/sender"))["load_images"]

    genuine = await me.add(letter(sender="Shop <NEWS@Bücher.example>"))
    assert not await loads(genuine)
    await me.http.put("/v1/image-senders/news@bücher.example")
    [allowed] = (await me.get("/v1/image-senders"))["items"]
    assert await loads(genuine)

    forged = await me.add(letter(sender=allowed, Authentication_Results="mx.test; dmarc=fail"))
    spam = await me.add(letter(sender=allowed), folder="spam")
    binned = await me.add(letter(sender=allowed), folder="spam")
    await me.change(binned["id"], folder="trash")
    named = await me.add(letter(sender=f'"{allowed}" <eve@example.org>'))
    for message in (forged, spam, binned, named, await me.add(b"Subject: Nobody\r\n\r\n")):
        assert not await loads(message)

    await me.delete(f"/v1/image-senders/{allowed}")
    assert not await loads(genuine)
    assert problem_of(await me.http.put("/v1/image-senders/@example.org")) == (
        422,
        "invalid_request",
    )


async def test_a_message_says_which_entries_block_its_sender(me):
    message = await me.add(letter(sender="pest+1@mail.example.org"))
    for entry in ("pest@mail.example.org", "example.org", "ann@mail.example.org"):
        await me.http.put(f"/v1/blocked-senders/{entry}")
    standing = await me.get(f"/v1/messages/{message['id']}/sender")
    assert standing["blocked_as"] == ["pest@mail.example.org", "@example.org"]


async def test_unsubscribing_by_mail_writes_once_to_one_address_from_the_subscribed_one(me):
    subscribed = me.account.address.replace("@", "+news@")
    uri = "mailto:leave+7@example.org,b@example.org?Subject=Leave%0D%0ABcc:%20c@d.test&cc=e@f.test"
    message = await me.add(letter(to=subscribed, List_Unsubscribe=f"<{uri}>"))
    path, key = f"/v1/messages/{message['id']}/unsubscribe", {"Idempotency-Key": "one"}
    for _ in range(2):
        assert (await me.http.post(path, json={"method": "mailto"}, headers=key)).status_code == 204
    [sent] = await me.walk(in_="sent", view="full", limit=10)
    assert (sent["from"]["email"], sent["subject"]) == (subscribed, "Leave Bcc: c@d.test")
    assert [one["email"] for one in sent["to"] + sent["cc"] + sent["bcc"]] == [
        "leave+7@example.org"
    ]
    assert problem_of(await me.http.post(path, json=ONE_CLICK)) == (422, "invalid_request")


@pytest.fixture
async def mailing_list(tmp_path, monkeypatch):
    pair, tls = Pair(tmp_path), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(pair.cert, pair.key)
    pair.authority.cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    async with receiving(tls=tls) as receiver:
        yield receiver


@asynccontextmanager
async def subscribed(engine, mailing_list, **settings):
    """Gives a function that gets the list's mail with that result of DKIM, and leaves the list."""
    port = free_port()
    mail = MailSettings(lmtp=f"127.0.0.1:{port}", authserv_id="mx.test", **settings)

    async def leave(dkim):
        me = await site.person()
        raw = letter(
            Authentication_Results=f"mx.test; dkim={dkim} header.d=example.org",
            List_Unsubscribe=f"<https://127.0.0.1:{mailing_list.port}/leave>",
            List_Unsubscribe_Post="List-Unsubscribe=One-Click",
        )
        await client.deliver(raw, me.account.address)
        [message] = await eventually(me.walk)
        return await me.http.post(f"/v1/messages/{message['id']}/unsubscribe", json=ONE_CLICK)

    async with running_site(engine, mail=mail) as site, lmtp(port) as client:
        yield leave


@embedded_only
async def test_one_click_posts_for_signed_mail_and_follows_no_redirect(engine, mailing_list):
    async with subscribed(engine, mailing_list, webhook_networks="127.0.0.1") as leave:
        assert problem_of(await leave("fail")) == (422, "invalid_request")
        assert (await leave("pass")).status_code == 204
        [(headers, body)] = mailing_list.requests
        assert headers["content-type"] == "application/x-www-form-urlencoded"
        assert body == b"List-Unsubscribe=One-Click"
        mailing_list.answer = answering(302, "Location: /elsewhere")
        assert problem_of(await leave("pass")) == (424, "list_refused")
        assert mailing_list.connections == 2


@embedded_only
async def test_one_click_keeps_to_the_addresses_that_webhooks_may_reach(engine, mailing_list):
    async with subscribed(engine, mailing_list) as leave:
        assert problem_of(await leave("pass")) == (424, "list_refused")
    assert mailing_list.connections == 0
