import random

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from mailstore.connections.dialogue import LINE_BYTES
from mailstore.smtp import submission
from tests.submission.apps import GRACE, hello, signed_in
from tests.support.api import running_site
from tests.support.dialogues import b64, connected, plain
from tests.support.servers import free_port
from tests.support.stores import embedded_only

pytestmark = embedded_only


async def test_outlook_signs_in_after_starttls_and_sends(site, ports, pair, relay):
    me = await site.person(password="correct horse battery")
    async with connected(ports.submission) as client:
        assert "STARTTLS" in await hello(client)
        await client.says("C: STARTTLS\nS: 220 2.0.0 …")
        await client.start_tls(pair.trust)
        await client.says("C: AUTH LOGIN\nS: 503 5.5.1 Say hello first")
        assert await hello(client) == [
            *("SIZE 52428800", "8BITMIME", "SMTPUTF8", "PIPELINING"),
            *("AUTH PLAIN LOGIN OAUTHBEARER XOAUTH2", "ENHANCEDSTATUSCODES"),
        ]
        await client.says(f"""
            C: AUTH LOGIN
            S: 334 {b64("Username:")}
            C: {b64(me.account.address)}
            S: 334 {b64("Password:")}
            C: {b64("correct horse battery")}
            S: 235 2.7.0 …
            C: MAIL FROM: <{me.account.address}> SIZE=60 AUTH=<>
            C: RCPT TO: <{GRACE}>
            C: DATA
            S: 250 2.1.0 …
            S: 250 2.1.5 …
            S: 354 …
            C: From: {me.account.address}
            C:
            C: ..Hi.
            C: .
            C: QUIT
        """)
        await me.finished((await client.line()).removeprefix("250 2.0.0 Queued as "))
        await client.says("S: 221 …\nS:")
    assert relay.received[0].content.endswith(b"\r\n\r\n.Hi.\r\n")


async def test_nobody_sends_without_a_credential_that_may(site, me, ports, pair, engine):
    reader, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ])
    other = await site.person()
    async with connected(ports.submissions, tls=pair.trust) as client:
        assert "STARTTLS" not in await hello(client)
        await client.says(f"""
            C: AUTH PLAIN {plain(me, "wrong")}
            S: 535 5.7.8 …
            C: AUTH LOGIN {b64(me.account.address)}
            S: 334 {b64("Password:")}
            C: {b64(other.token)}
            S: 535 5.7.8 …
            C: AUTH PLAIN {b64(chr(0).join([other.account.address, me.account.address, me.token]))}
            S: 535 5.7.8 Nobody can sign in as another.
            C: AUTH PLAIN {plain(me, reader)}
            S: 535 5.7.8 …scope 'send'.
            C: AUTH PLAIN
            S: 334…
            C: *
            S: 501 …cancelled
            C: AUTH PLAIN é
            S: 501 …
            C: AUTH CRAM-MD5
            S: 504 …
            C: MAIL FROM:<{me.account.address}>
            S: 530 5.7.0 …
            C: RCPT TO:<{me.account.address}>
            S: 503 …
            C: DATA
            S: 503 …
        """)


async def test_password_from_afar_needs_tls_and_nothing_sent_in_clear_counts(engine, pair):
    port, listening = free_port(), {"proxy_from": "127.0.0.1", **pair.settings}
    async with running_site(engine, submission=f"127.0.0.1:{port}", **listening) as site:
        me = await site.person()
        async with connected(port, proxied_from="192.0.2.7") as client:
            assert "AUTH PLAIN LOGIN OAUTHBEARER XOAUTH2" not in await hello(client)
            await client.says(f"C: AUTH PLAIN {plain(me)}\nS: 538 5.7.11 …")
            assert (await client.ask("STARTTLS\r\nQUIT")).startswith("220 ")
            await client.start_tls(pair.trust)
            assert "AUTH PLAIN LOGIN OAUTHBEARER XOAUTH2" in await hello(client)
            await client.says(f"C: AUTH PLAIN {plain(me)}\nS: 235 …")


async def test_envelope_is_checked_before_the_message_comes(site, app):
    await app.client.says(f"""
        C: MAIL FROM:<{(await site.person()).account.address}>
        S: 550 5.7.1 …is not this account's address…
        C: MAIL FROM:<{app.address}> SIZE=52428801
        S: 552 5.3.4 …
        C: MAIL FROM:<{app.address}> RET=FULL
        S: 555 …
        C: MAIL <{app.address}>
        S: 501 …
        C: mail from:<@hop.test:{app.address}> body=8bitmime SMTPUTF8
        S: 250 …
        C: MAIL FROM:<{app.address}>
        S: 503 …
        C: RCPT TO:<nobody>
        S: 553 5.1.3 …
        C: RCPT TO:<>
        S: 553 5.1.3 …
    """)
    replies = [(await app.client.ask(f"RCPT TO:<{n}{GRACE}>"))[:9] for n in range(5)]
    assert replies == ["250 2.1.5"] * 4 + ["452 4.5.3"]


async def test_revoking_the_token_ends_the_connection(me, app, engine):
    await tokens.revoke(engine, me.account, tokens.id_of(me.token))
    await app.client.says("S: 421 4.7.0 …\nS:")


async def test_stranger_gets_few_commands_and_little_time(site, ports, monkeypatch):
    async with connected(ports.submission) as client:
        for _ in range(submission.COMMANDS_BEFORE_SIGN_IN):
            await client.says("C: NOOP\nS: 250 …")
        await client.says("S: 421 4.7.0 …\nS:")
    monkeypatch.setattr(submission, "PATIENCE_BEFORE_SIGN_IN", 0.01)
    async with connected(ports.submission) as client:
        await client.says("S: 421 4.4.2 Timed out\nS:")


async def test_stopping_server_says_so(engine):
    port = free_port()
    site = running_site(engine, submission=f"127.0.0.1:{port}")
    async with signed_in(port, await (await site.__aenter__()).person()) as app:
        await site.__aexit__(None, None, None)
        await app.client.says("S: 421 4.3.2 Shutting down\nS:")


@pytest.mark.parametrize("seed", range(3))
async def test_any_line_gets_one_reply_and_the_connection_stays_in_step(app, seed, caplog):
    dice, client = random.Random(seed), app.client
    verbs = [b"MAIL FROM:", b"RCPT TO:", b"AUTH ", b"RSET", b"STARTTLS", b"DATA", b"HELO ", b""]
    bits = [
        b"<",
        b">",
        b" ",
        b'"',
        b"\\",
        b"@",
        b"\r",
        b"\0",
        b"\xff",
        "é".encode(),
        b"SIZE=",
        b"9",
    ]
    bits += [f"<{app.address}>".encode()] * 6 + [b"x" * LINE_BYTES]
    for _ in range(400):
        line = dice.choice(verbs) + b"".join(dice.choices(bits, k=dice.randrange(4)))
        client.writer.write(line + dice.choice([b"\r\n", b"\n"]))
        if (reply := await client.line()).startswith("354 "):
            noise = dice.choices([*bits, b"\n", b"\n.\n", b"\r.\r", b"NOOP\r\n"], k=30)
            client.writer.write(b"".join(noise) + b"\r\n.\r\n")
            reply = await client.line()
        assert reply[0] in "25", (line, reply)
        await client.says("C: VRFY x\nS: 252 …")
    assert not caplog.records
