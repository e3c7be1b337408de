from contextlib import AsyncExitStack

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from mailstore.connections.dialogue import LINE_BYTES
from mailstore.managesieve import server
from mailstore.sieve import CAPABILITIES, MAX_SCRIPT_BYTES
from tests.support.accounts import PASSWORD
from tests.support.api import running_site
from tests.support.dialogues import b64, plain
from tests.support.managesieve import connected, literal, signed_in
from tests.support.stores import embedded_only

pytestmark = embedded_only


async def test_a_client_from_afar_signs_in_only_after_starttls(engine, port, pair):
    settings = {"managesieve": f"127.0.0.1:{port}", "proxy_from": "127.0.0.1", **pair.settings}
    async with running_site(engine, **settings) as site:
        me = await site.person()
        async with connected(port, proxied_from="203.0.113.5") as client:
            offers = {'"SASL" ""', '"STARTTLS"', f'"SIEVE" "{" ".join(CAPABILITIES)}"'}
            assert offers | {'"VERSION" "1.0"'} <= set(client.greeting)
            await client.says(f"""
                C: AUTHENTICATE "PLAIN" "{plain(me)}"
                S: NO (ENCRYPT-NEEDED) …
                C: LISTSCRIPTS
                S: NO "There is no such command before signing in."
            """)
            assert (await client.ask("STARTTLS\r\nLOGOUT")).startswith("OK")  # which is dropped
            await client.start_tls(pair.trust)
            offers = await client.answer()
            assert (
                '"SASL" "PLAIN LOGIN OAUTHBEARER XOAUTH2"' in offers,
                '"STARTTLS"' in offers,
            ) == (True, False)
            await client.ok(f'AUTHENTICATE "PLAIN" "{plain(me)}"')
            assert f'"OWNER" "{me.account.address}"' in await client.ok("capability")


async def test_each_form_of_signing_in_and_out(site, me, port):
    other = await site.person()
    as_other = b64(f"{other.account.address}\0{me.account.address}\0{PASSWORD}")
    async with connected(port) as client:
        await client.says(f"""
            C: AUTHENTICATE "GSSAPI"
            S: NO "The mechanisms are PLAIN, LOGIN, OAUTHBEARER and XOAUTH2."
            C: AUTHENTICATE "PLAIN"
            S: ""
            C: "*"
            S: NO "Signing in was cancelled"
            C: AUTHENTICATE "PLAIN" "{plain(me, "wrong")}"
            S: NO "The address or the password is wrong."
            C: AUTHENTICATE "PLAIN" "{as_other}"
            S: NO "Nobody can sign in as another."
            C: UNAUTHENTICATE
            S: NO …
            C: Authenticate "login"
            S: "{b64("Username:")}"
            C: "{b64(me.account.address)}"
            S: "{b64("Password:")}"
        """)
        await client.ok(literal(b64(PASSWORD)))
        await client.says(f"""
            C: PUTSCRIPT "mine" "keep;"
            S: OK …
            C: AUTHENTICATE "PLAIN" "{plain(other)}"
            S: NO …
            C: UNAUTHENTICATE
            S: OK …
            C: GETSCRIPT "mine"
            S: NO "There is no such command before signing in."
        """)
        await client.ok(f'AUTHENTICATE "PLAIN" {literal(plain(other))}')
        await client.says("""
            C: GETSCRIPT "mine"
            S: NO (NONEXISTENT) …
            C: NOOP "sync-1"
            S: OK (TAG "sync-1") …
            C: LOGOUT
            S: OK …
        """)
        assert await client.line() == ""


@pytest.mark.parametrize(
    "command",
    [
        "",
        "FROB",
        "GETSCRIPT",
        "GETSCRIPT name",
        'GETSCRIPT "a" "b"',
        'GETSCRIPT "unended',
        r'GETSCRIPT "a\n"',
        'HAVESPACE "a" "1"',
        'HAVESPACE "a" 4294967296',
        'PUTSCRIPT "a" 5',
        f"PUTSCRIPT bare {literal('LOGOUT')}",
        f'PUTSCRIPT "a"{literal("keep;")}',
        f"{literal('LOGOUT')}",
    ],
)
async def test_a_malformed_command_is_refused_whole(by_token, command):
    assert (await by_token.ask(command)).startswith("NO ")
    assert await by_token.ask('NOOP "next"') == 'OK (TAG "next") "Done"'


async def test_a_script_that_is_too_large_or_not_utf_8_is_read_and_refused(by_token):
    lines = "LOGOUT\r\n" * (MAX_SCRIPT_BYTES // 8 + 1)
    assert (await by_token.put("a", lines)).startswith("NO (QUOTA/MAXSIZE) ")
    by_token.writer.write(b'PUTSCRIPT "a" {10+}\r\nkeep;\r\n# \xe9\r\n')
    assert await by_token.line() == 'NO "line 2: this is not UTF-8"'
    assert await by_token.ok("LISTSCRIPTS") == []


@pytest.mark.parametrize(
    "command", [f'PUTSCRIPT "{"a" * LINE_BYTES}" {{6+}}', 'PUTSCRIPT "a" {99999999999+}']
)
async def test_it_hangs_up_where_it_cannot_find_the_next_command(by_token, command):
    assert (await by_token.ask(command)).startswith("BYE ")
    assert await by_token.line() == ""


async def test_a_stranger_gets_only_so_many_commands(site, port):
    async with connected(port) as client:
        for _ in range(server.COMMANDS_BEFORE_SIGN_IN):
            await client.ok("NOOP")
        assert await client.line() == 'BYE "Too many commands came before signing in"'


async def test_a_token_has_only_its_scopes_and_ends_its_connection_when_revoked(site, me, port):
    engine = site.worker.engine
    secret, token = await tokens.issue(engine, me.account, scopes=[Scope.READ, Scope.MODIFY])
    async with signed_in(port, me, secret) as client:
        await client.ok("LISTSCRIPTS")
        assert "scope 'send'" in await client.put("a", "keep;")
        await tokens.revoke(engine, me.account, token.id)
        assert await client.line() == 'BYE "That password or token no longer holds"'


async def test_a_client_is_told_when_there_is_no_room_and_when_the_server_stops(engine, port):
    site = running_site(engine, managesieve=f"127.0.0.1:{port}", max_connections=1)
    async with AsyncExitStack() as serving, AsyncExitStack() as clients:
        me = await (await serving.enter_async_context(site)).person()
        client = await clients.enter_async_context(signed_in(port, me))
        async with connected(port) as second:
            assert second.greeting == ['BYE (TRYLATER) "The server has too many connections."']
        await serving.aclose()
        assert await client.line() == 'BYE (TRYLATER) "Shutting down"'
