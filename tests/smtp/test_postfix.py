"""Postfix and mailstore, joined by the lines in docs/mail-server.md and by those in deploy/."""

import asyncio
import secrets

import aiosmtplib
import pytest

from mailstore.accounts import forwards, hosting, lifecycle
from mailstore.mime.parse import parse
from mailstore.server.settings import MailSettings
from tests.support.accounts import fresh_domain
from tests.support.api import letter, running_site
from tests.support.post import Lmtp, Relay, until
from tests.support.postfix import STRANGER, deployed, documented, running_postfix
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only

pytestmark = pytest.mark.slow


def new_ports():
    return {"lmtp_port": free_port(), "socketmap_port": free_port()}


def listening_at(lmtp_port, socketmap_port, **more):
    return MailSettings(
        lmtp=f"127.0.0.1:{lmtp_port}", socketmap=f"127.0.0.1:{socketmap_port}", **more
    )


async def test_postfix_delivers_relays_and_refuses_unknown_recipients(engine):
    ports = new_ports()
    async with (
        Relay().running() as internet,
        running_postfix(**ports, onward_port=internet.port) as postfix,
    ):
        post = listening_at(**ports, relay=f"smtp://127.0.0.1:{postfix.port}")
        async with running_site(engine, mail=post) as site:
            me, raw = await site.person(), letter("In", Message_ID="<1@x.test>")
            unknown = f"{secrets.token_hex(6)}@example.com"
            refused, _ = await aiosmtplib.send(
                raw,
                sender="ann@x.test",
                recipients=[me.account.address, unknown],
                hostname="127.0.0.1",
                port=postfix.port,
                local_hostname="x.test",
            )
            assert {email: reply.code for email, reply in refused.items()} == {unknown: 550}
            [received] = await eventually(me.walk)
            assert received["subject"] == "In"

            reply = {"reply_to_id": received["id"], "bcc": [{"email": "δοκιμή@x.test"}]}
            sent = await me.post("/v1/send", reply | {"to": [{"email": "ann@x.test"}]})
            assert (await me.finished(sent["task"]))["status"] == "done"
            await until(lambda: postfix.log.count("status=sent") == 3)
        assert "status=bounced" not in postfix.log

    assert internet.recipients == ["ann@x.test", "δοκιμή@x.test"]
    out = parse(internet.received[0].content)
    assert (out.message_id, out.in_reply_to) == (sent["message_id"], ("1@x.test",))


@pytest.fixture(scope="module", params=[documented, deployed])
async def postfix(request):
    """Postfix, the ports at which it looks for mailstore, and the server that it sends to."""
    ports = new_ports()
    async with (
        Relay().running() as internet,
        running_postfix(**ports, onward_port=internet.port, settings=request.param) as postfix,
    ):
        yield postfix, ports, internet


@pytest.fixture
async def site(engine, postfix):
    post = listening_at(**postfix[1], relay=f"smtp://127.0.0.1:{postfix[0].port}")
    async with running_site(engine, mail=post) as site:
        yield site


@pytest.fixture
async def stranger(postfix, site):
    """Another host's mail server, which has said hello to Postfix."""
    connection = asyncio.open_connection("127.0.0.1", postfix[0].port, local_addr=(STRANGER, 0))
    client = Lmtp(*await connection)
    assert (await client.reply(), await client.command("EHLO x.test")) == (220, 250)
    yield client
    client.writer.transport.abort()


async def only_raw(person):
    [message] = await eventually(person.walk)
    return (await person.http.get(f"/v1/messages/{message['id']}/raw")).content


async def verdict_on(stranger, recipient):
    """The reply to RCPT, once Postfix has heard from mailstore."""

    async def verdict():
        stranger.writer.write(f"RCPT TO:<{recipient}>\r\n".encode())
        reply = await stranger.reader.readline()
        return b"in progress" not in reply and reply

    return await eventually(verdict)


async def hand_in(stranger, raw, recipient, sender="grace@elsewhere.test"):
    assert await stranger.command(f"MAIL FROM:<{sender}>") == 250
    assert (await verdict_on(stranger, recipient)).startswith(b"250")
    assert await stranger.data(raw, 1) == [250]


@embedded_only
async def test_postfix_delivers_for_a_domain_that_was_added_while_it_ran(
    me, site, stranger, engine
):
    domain = fresh_domain()
    assert await stranger.begin(f"early@{domain}") == [554]  # it relays for no stranger
    await hosting.add(engine, domain)
    ann = await site.person(f"ann@{domain}")
    assert b"User unknown in virtual mailbox table" in await verdict_on(stranger, f"bob@{domain}")
    assert await stranger.command("RSET") == 250
    await hand_in(stranger, letter("Welcome"), f"Ann+news@{domain}")
    assert b"Subject: Welcome" in await only_raw(ann)


@embedded_only
async def test_a_forward_goes_out_and_its_bounce_comes_back_through_postfix(
    me, stranger, engine, postfix
):
    *_, internet = postfix
    await forwards.set_forward(engine, me.account.id, ["out@x.test"])
    await hand_in(stranger, letter(), me.account.address)
    [forward] = await until(lambda: internet.received)
    assert forward.mail_from.startswith("SRS0=")
    await hand_in(stranger, letter("Bounce"), forward.mail_from, sender="")
    await until(lambda: internet.recipients == ["grace@elsewhere.test", "out@x.test"])


@embedded_only
async def test_bare_newlines_smuggle_no_second_message_in(me, stranger):
    address = me.account.address
    envelope = f"MAIL FROM:<boss@example.com>\r\nRCPT TO:<{address}>\r\nDATA\r\n"
    raw = letter("Outer", body=f"Hello.\n.\r\n{envelope}Subject: Inner\r\n\r\nPay.")
    assert await stranger.deliver(raw, address) == [250]
    stored = await only_raw(me)
    assert b"Subject: Outer" in stored
    assert b"Subject: Inner" in stored


@embedded_only
async def test_long_lines_arrive_unbroken(me, stranger):
    line = f"https://x.test/{'a' * 5000}"
    assert await stranger.deliver(letter(body=line), me.account.address) == [250]
    assert line.encode() in await only_raw(me)


@embedded_only
async def test_postmaster_needs_no_domain(me, stranger, engine, postfix):
    await lifecycle.add_alias(engine, me.account.id, "postmaster@example.com")
    assert await stranger.deliver(letter("Complaint"), "Postmaster") == [250]
    await until(lambda: "orig_to=<Postmaster>" in postfix[0].log)
    assert "to=<postmaster@example.com>, orig_to=<Postmaster>" in postfix[0].log
    assert b"Complaint" in await only_raw(me)


@embedded_only
async def test_sender_keeps_the_mail_for_a_full_mailbox(site, stranger):
    full = await site.person(quota=100_000)
    await full.add(letter(body="x" * 99_500))
    assert await stranger.command("MAIL FROM:<ann@x.test>") == 250

    reply = await verdict_on(stranger, full.account.address)
    assert reply.startswith(b"45")
    assert b"452 4.2.2 The mailbox is full" in reply


@embedded_only
async def test_a_strangers_authentication_results_are_removed(me, stranger):
    forged = b"Authentication-Results: mx.test;\r\n dmarc=pass\r\n"
    forged += b"authentication-results : mx.test; none\r\n"
    attached = letter(Authentication_Results="elsewhere.test; none").decode()
    raw = forged + letter(Content_Type="message/rfc822", body=attached)
    assert await stranger.deliver(raw, me.account.address) == [250]
    stored = await only_raw(me)
    assert stored.lower().count(b"authentication-results") == 1
    assert attached.encode() in stored
