"""With a second factor on, or required, the password alone opens nothing."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from mailstore.accounts import hosting, tokens
from mailstore.accounts.sign_in import app_passwords
from mailstore.server.settings import MailSettings
from tests.factors.conftest import ADMIN_TOKEN
from tests.factors.steps import confirm, session_of, sign_in
from tests.support import dialogues
from tests.support.accounts import PASSWORD
from tests.support.api import problem_of, running_site
from tests.support.factors import code_of, enrol_totp, make_stale, turn_on_totp
from tests.support.post import Relay
from tests.support.servers import PATIENCE, free_port
from tests.support.stores import embedded_only

# What an app sends to sign in, the line before the answer, and how a yes starts.
PROTOCOLS = {
    "imap": ("a AUTHENTICATE PLAIN {}", "* OK", "a OK"),
    "pop3": ("AUTH PLAIN {}", "+OK", "+OK"),
    "submission": ("EHLO app.test\r\nAUTH PLAIN {}", "250 ", "235"),
    "managesieve": ('AUTHENTICATE "PLAIN" "{}"', "OK", "OK"),
}


@pytest.fixture
def ports():
    return {protocol: free_port() for protocol in PROTOCOLS}


@pytest.fixture
async def site(engine, ports, quick):
    listeners = {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}
    async with Relay().running() as relay:
        mail = MailSettings(relay=relay.url)
        async with running_site(engine, admin_token=ADMIN_TOKEN, mail=mail, **listeners) as site:
            yield site


@pytest.fixture
async def apps(site, me, ports):
    """Signs in by every protocol. Gives the connections that got in, and the others' answers."""

    async def connect(protocol, secret):
        command, before, yes = PROTOCOLS[protocol]
        reader, writer = await asyncio.open_connection("127.0.0.1", ports[protocol])
        stack.callback(writer.close)
        client = dialogues.Client(reader, writer)
        if protocol == "submission":
            await client.line()  # an app may not speak before the greeting
        writer.write(f"{command.format(dialogues.plain(me, secret))}\r\n".encode())
        while not (await client.line()).startswith(before):
            assert not reader.at_eof()
        answer = await client.line()
        return reader if answer.startswith(yes) else answer

    async with AsyncExitStack() as stack:
        yield lambda secret: asyncio.gather(*(connect(each, secret) for each in PROTOCOLS))


def all_got_in(results):
    return all(isinstance(each, asyncio.StreamReader) for each in results)


async def until_closed(readers):
    async with asyncio.timeout(PATIENCE):
        await asyncio.gather(*(reader.read() for reader in readers))


async def test_a_factor_shuts_the_password_out_of_every_mail_protocol(site, me, engine, apps):
    app_password, _ = await app_passwords.make(engine, me.account, name="Phone", by_operator=True)
    connections = await apps(PASSWORD)
    assert all_got_in(connections)
    await turn_on_totp(await session_of(site, me))
    await until_closed(connections)
    right, wrong = await asyncio.gather(apps(PASSWORD), apps("not the one"))
    assert right == wrong
    assert all_got_in(await apps(app_password))


async def test_a_session_that_enrolment_overtook_does_not_hold(site, me, engine):
    await enrol_totp(engine, me.account)
    secret, _ = await tokens.open_session(engine, me.account, name="", client="::1")
    assert await tokens.verify(engine, secret) is None


async def test_where_a_domain_requires_a_factor_a_user_can_only_enrol(site, me, engine, apps):
    operator, domain = site.client(ADMIN_TOKEN), f"/v1/admin/domains/{me.account.domain}"
    await hosting.add_admin(engine, me.account.domain, me.account.id)
    earlier, connections = await session_of(site, me), await apps(PASSWORD)
    assert all_got_in(connections)
    changed = await earlier.patch(domain, json={"requires_second_factor": True})
    assert changed.json()["requires_second_factor"]
    await until_closed(connections)

    session = await session_of(site, me)
    for response in (
        await earlier.get("/v1/messages"),
        await session.get("/v1/events"),
        await session.post("/v1/tokens", json={}),
        await session.patch(domain, json={"requires_second_factor": False}),
    ):
        assert problem_of(response) == (403, "enrolment_required")
    secret = session.headers["Authorization"].split()[1]
    for refusals in await asyncio.gather(apps(PASSWORD), apps(secret)):
        assert all(isinstance(each, str) for each in refusals)
    assert (await session.get("/v1/sessions/current")).json()["must_enrol"]
    assert await me.get("/v1/account")

    await make_stale(engine, me.account)
    assert (await confirm(session, password=PASSWORD)).status_code == 204
    app, _ = await turn_on_totp(session)
    assert (await session.get("/v1/messages")).is_success
    listed = (await session.get("/v1/factors")).json()
    assert listed["required"]
    last = f"/v1/factors/{listed['items'][0]['id']}"
    assert problem_of(await session.delete(last)) == (409, "conflict")
    await operator.patch(domain, json={"default_quota": 1})
    assert problem_of(await session.delete(last)) == (409, "conflict")
    await operator.patch(domain, json={"requires_second_factor": False})
    assert (await (await session_of(site, me, code=code_of(app, 1))).delete(last)).is_success


@embedded_only
async def test_an_admins_reset_ends_the_factors_and_the_sessions(site, me):
    operator, account = site.client(ADMIN_TOKEN), f"/v1/admin/accounts/{me.account.id}"
    lost_phone = await session_of(site, me)
    await turn_on_totp(lost_phone)
    assert (await operator.get(account)).json()["second_factors"] == ["totp"]
    assert (await operator.delete(f"{account}/factors")).status_code == 204
    assert (await operator.get(account)).json()["second_factors"] == []
    assert problem_of(await lost_phone.get("/v1/account")) == (401, "unauthorized")
    assert (await sign_in(site, me)).status_code == 201
    latest = (await operator.get("/v1/admin/audit")).json()["items"][0]
    assert (latest["action"], latest["target"]) == ("factors.reset", me.account.address)
