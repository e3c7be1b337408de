"""Signing in, rights, and how a connection ends."""

import asyncio
import base64

import pytest
from prometheus_client import REGISTRY

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Scope
from mailstore.imap.table import COMMANDS
from tests.support.accounts import PASSWORD, cheapen_hashes
from tests.support.api import letter, running_site
from tests.support.certificates import Pair
from tests.support.imap import Client, literal
from tests.support.stores import embedded_only

pytestmark = embedded_only


def encoded(*fields):
    return base64.b64encode("\0".join(fields).encode()).decode()


@pytest.fixture
async def address(site, monkeypatch):
    cheapen_hashes(monkeypatch)
    return (await site.person(password=PASSWORD)).account.address


async def test_login_takes_the_password_and_then_offers_everything(connect, address):
    imap = await connect()
    assert "AUTH=PLAIN" in imap.greeting
    await imap.says(f"""
        C: SELECT INBOX
        S: BAD Sign in first.
        C: LOGIN {address} wrong
        S: NO [AUTHENTICATIONFAILED]
        C: LOGIN nobody@example.com wrong
        S: NO [AUTHENTICATIONFAILED]
    """)
    offered = (await imap.send("LOGIN ", literal(address), " ", literal(PASSWORD))).code(
        "CAPABILITY"
    )
    assert "QRESYNC" in offered
    await imap.says(f"""
        C: CAPABILITY
        S: * CAPABILITY {offered}
        C: LOGIN a b
        S: BAD You have signed in already.
        C: LOGOUT
        S: * BYE …
    """)
    assert await imap.response() is None


async def test_authenticate_takes_plain_and_login_with_or_without_a_first_reply(connect, address):
    plain, name, password = encoded("", address, PASSWORD), encoded(address), encoded(PASSWORD)
    for lines, prompts in (
        ([f"PLAIN {plain}"], []),
        (["plain", plain], [""]),
        (["LOGIN", name, password], ["Username:", "Password:"]),
        ([f"LOGIN {name}", password], ["Password:"]),
    ):
        imap = await connect()
        imap.write("a AUTHENTICATE ", *(f"{line}\r\n" for line in lines))
        answer = await imap.answer("a")
        assert answer.untagged == [f"+ {encoded(prompt)}" for prompt in prompts]
        assert answer.status.startswith("OK")


async def test_authenticate_refuses_what_is_not_ones_own_password(connect, address):
    imap = await connect()
    await imap.says(f"""
        C: AUTHENTICATE PLAIN {encoded("boss@example.com", address, PASSWORD)}
        S: NO [AUTHORIZATIONFAILED]
        C: AUTHENTICATE PLAIN {encoded("", address, "")}
        S: NO [AUTHENTICATIONFAILED]
        C: AUTHENTICATE PLAIN =
        S: NO [AUTHENTICATIONFAILED]
        C: AUTHENTICATE PLAIN !!!
        S: BAD
        C: AUTHENTICATE CRAM-MD5
        S: NO [CANNOT]
    """)
    assert (await imap.send("AUTHENTICATE PLAIN\r\n*")).status == "BAD Signing in was cancelled."
    assert (await imap.send(b"LOGIN a \xff")).status.startswith("NO [AUTHENTICATIONFAILED]")


async def test_a_remote_client_must_start_tls_before_it_gives_a_password(engine, port, tmp_path):
    pair, listening = Pair(tmp_path), {"imap": f"127.0.0.1:{port}", "proxy_from": "127.0.0.1"}
    async with running_site(engine, **listening, **pair.settings) as site:
        me = await site.person()
        imap = Client(*await asyncio.open_connection("127.0.0.1", port))
        imap.write(f"PROXY TCP4 192.0.2.1 127.0.0.1 1234 {port}\r\n")  # a made-up client
        assert "STARTTLS LOGINDISABLED]" in await imap.response()
        login = f'LOGIN {me.account.address} "{me.token}"'
        for command in (login, "AUTHENTICATE PLAIN"):
            assert (await imap.send(command)).status.startswith("NO [PRIVACYREQUIRED]")
        await imap.ok("STARTTLS\r\nx LOGOUT")  # of which the second line must be dropped
        await imap.writer.start_tls(pair.trust, server_hostname="localhost")
        await imap.says(f"""
            C: CAPABILITY
            S: * CAPABILITY … SASL-IR AUTH=PLAIN AUTH=LOGIN AUTH=OAUTHBEARER AUTH=XOAUTH2
            C: STARTTLS
            S: BAD
            C: {login}
        """)
        await imap.close()


async def test_a_long_command_says_that_it_is_still_running(imap, monkeypatch):
    monkeypatch.setitem(COMMANDS, "IDLE", COMMANDS["IDLE"]._replace(silent_seconds=0.01))
    imap.write("i IDLE\r\n")
    assert [await imap.response() for _ in range(3)] == ["+ Idling.", *["* OK Still here."] * 2]


async def test_a_token_gives_only_its_scopes(imap, connect, me, engine):
    await imap.append(letter(), options=r"(\Deleted)")
    reader, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ])
    imap = await connect(me, reader)
    assert (await imap.send("SELECT INBOX")).status.startswith("OK [READ-ONLY]")
    for command in ("CREATE New", "COPY 1 Trash", b"APPEND INBOX " + literal(letter())):
        assert (await imap.send(command)).status.startswith("NO [NOPERM]")

    filer, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ, Scope.MODIFY])
    imap = await connect(me, filer)
    assert r"\Deleted" not in (await imap.send("SELECT INBOX")).code("PERMANENTFLAGS")
    await imap.says(r"""
        C: STORE 1 +FLAGS (\Deleted)
        S: NO [NOPERM]
        C: EXPUNGE
        S: NO [NOPERM]
        C: CLOSE
        C: STATUS INBOX (MESSAGES)
        S: * STATUS "INBOX" (MESSAGES 1)
    """)


async def test_after_a_revocation_nothing_more_is_told(site, connect, me, engine):
    secret, token = await tokens.issue(engine, me.account)
    asking, idling = await connect(me, secret), await connect(me, secret)
    await idling.ok("SELECT INBOX")
    idling.write("i IDLE\r\n")
    await idling.response()
    with site.service.grants.changing(me.account.id):
        await tokens.revoke(engine, me.account, token.id)
    await me.add(letter())
    for answer in (await asking.send("STATUS INBOX (MESSAGES)"), await idling.answer("i")):
        assert ([line[:15] for line in answer.untagged], answer.status) == (["* BYE [EXPIRED]"], "")


async def test_a_silent_connection_ends_with_its_token(connect, me, engine):
    secret, token = await tokens.issue(engine, me.account)
    silent = await connect(me, secret)
    await tokens.revoke(engine, me.account, token.id)
    assert (await silent.response()).startswith("* BYE [EXPIRED]")


async def test_a_new_quota_binds_a_connection_that_is_open(site, imap, me, engine):
    with site.service.grants.changing(me.account.id):
        await lifecycle.update(engine, me.account.id, quota=1)
    assert (await imap.send("APPEND INBOX ", literal(letter()))).status.startswith("NO [OVERQUOTA]")


async def test_a_server_that_stops_says_bye(engine, port):
    async with running_site(engine, imap=f"127.0.0.1:{port}") as site:
        me = await site.person()
        waiting, idling = await Client.connect(port), await Client.connect(port)
        await idling.ok(f'LOGIN {me.account.address} "{me.token}"')
        await idling.ok("SELECT INBOX")
        idling.write("i IDLE\r\n")
        await idling.response()
    for client in (waiting, idling):
        assert (await client.response()).startswith("* BYE [UNAVAILABLE]")
        await client.close()


async def test_commands_are_counted_by_name_and_outcome(imap):
    def counted():
        labels = {"command": "SELECT", "status": "no"}
        return REGISTRY.get_sample_value("mailstore_imap_command_seconds_count", labels) or 0

    before = counted()
    await imap.send("SELECT Nowhere")
    assert counted() == before + 1
