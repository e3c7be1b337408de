"""Every operation of every protocol: as owner, each kind of delegate, former one and stranger.

`rights.py` has the table. Each test first tries all that must leave the mailbox as it is, which is
whatever is refused and all that a reader does. Then it tries the rest, which must work.
"""

import asyncio
import inspect
import re
from contextlib import nullcontext
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import count, product

import httpx
import pytest

from mailstore.imap.table import COMMANDS
from mailstore.managesieve import commands as sieve_commands
from mailstore.managesieve import server as sieve_server
from mailstore.pop import server as pop_server
from mailstore.pop import transaction
from mailstore.smtp import session, submission
from tests.api.calls import ADMIN_TOKEN, CALLS, ENDLESS, described, furnished
from tests.sharing import rights
from tests.sharing.rights import READ, ROUTES, SECRET, WITH_PROOF, Role
from tests.sharing.roles import PROTOCOLS, Team, connected, with_session
from tests.support.accounts import cheapen_hashes, fresh_address
from tests.support.api import letter, running_site
from tests.support.certificates import Pair
from tests.support.dialogues import b64, plain
from tests.support.servers import free_port

TABLES = {name: getattr(rights, name.upper()) for name in PROTOCOLS}
SIGN_OUT = "DELETE /v1/sessions/current"  # it ends the caller's session, whatever mailbox it names


def least_for(route):
    name = re.sub(r"\{\w+\}", "{}", route)
    found = [least for pattern, least in ROUTES.items() if fnmatchcase(name, pattern)]
    assert found, f"{route} has no row in ROUTES"
    return found[0]


@pytest.fixture(scope="module")
def routes():
    """Those that take a token. No other can name a mailbox."""
    return [route for route, description in described().items() if "security" in description]


def verbs_in(*modules):
    """The keys of their tables of commands, and the words that their `case`s match."""
    source = "".join(map(inspect.getsource, modules))
    found = re.findall(r'"([A-Z]+)": (?:self\._\w+,|partial\()|case \(?"([A-Z]+)"', source)
    return {key or word for key, word in found}


def test_the_table_has_every_route_and_every_command(routes):
    assert all(least_for(route) >= READ for route in routes)
    assert all(least >= Role.OWNER for pattern, least in ROUTES.items() if "*" in pattern)
    assert {name: {row.verb for row in rows} for name, rows in TABLES.items()} == {
        "imap": set(COMMANDS),
        "submission": verbs_in(session, submission),
        "pop": verbs_in(pop_server, transaction),
        "managesieve": verbs_in(sieve_server, sieve_commands),
    }


@pytest.fixture
def ports():
    return {name: free_port() for name in PROTOCOLS}


@pytest.fixture
async def site(engine, ports, tmp_path, monkeypatch):
    cheapen_hashes(monkeypatch)
    settings = {PROTOCOLS[name].setting: f"127.0.0.1:{port}" for name, port in ports.items()}
    settings |= Pair(tmp_path).settings | {"admin_token": ADMIN_TOKEN, "public_host": "mail.test"}
    async with running_site(engine, **settings) as site:
        yield site


def hanging_up(app):
    """A client gets an event stream's status, and nothing more."""

    async def briefly(scope, receive, send):
        start = asyncio.get_running_loop().create_future()

        async def until_started():
            await asyncio.shield(start)
            return {"type": "http.disconnect"}

        async def note(message):
            if message["type"] == "http.response.start":
                start.set_result(message)

        await app(scope, until_started, note)
        await send(start.result())
        await send({"type": "http.response.body"})

    return httpx.ASGITransport(briefly)


async def request(site, call, actor, owner, things):
    client = actor.http
    if call.line == ENDLESS:
        client = httpx.AsyncClient(
            transport=hanging_up(site.app), base_url=client.base_url, headers=client.headers
        )
    if call.needs != "admin":  # those name the account in their path
        joint = "&" if "?" in call.line else "?"
        call = replace(call, line=f"{call.line}{joint}mailbox={owner.account.id}")
    return await call.send(client, things)


@pytest.mark.slow
async def test_rest(site, routes):
    def least_of(call):
        fitting = [route for route in routes if call.is_for(route)]
        return least_for(min(fitting, key=lambda route: route.count("{")))

    calls = [(call, least_of(call)) for call in CALLS if call.line != SIGN_OUT]
    owner, things = await furnished(site, SECRET)
    no_admin = f"/v1/admin/domains/{things['vacant']}/admins/{owner.account.id}"
    assert (await site.client(ADMIN_TOKEN).delete(no_admin)).is_success
    team = await Team.around(site, owner)
    actors = {role: await with_session(site, person) for role, person in team.people.items()}
    async with team.while_former_may_send():
        await actors[Role.FORMER].get("/v1/messages", mailbox=owner.account.id)

    before, refusals = await team.state(), {}
    for (call, least), role in product(calls, Role):
        if role < least:
            response = await request(site, call, actors[role], owner, things)
            assert response.status_code == 403, (role, call, response.text)
            assert SECRET not in response.text, (role, call)
            refusals[call.line] = response.text
        elif least == READ:
            response = await request(site, call, actors[role], owner, things)
            assert response.is_success, (role, call, response.text)
    assert await team.state() == before

    def got_through(call, response):
        if call.line.split()[1].startswith(WITH_PROOF) and response.status_code != 401:
            return response.status_code < 500 and response.text != refusals[call.line]
        return response.is_success

    # A change can use up what the next one names, and then there is a new mailbox for that one.
    for role in (Role.ORGANISE, Role.SEND, Role.OWNER):
        own = await team.people[role].get("/v1/account") if role < Role.OWNER else None
        for call in (call for call, least in calls if READ < least <= role):
            for is_retry in (False, True):
                actor = actors[role]
                if role is Role.OWNER and "webhook" in call.blanks:  # no other token sees it
                    actor = owner
                response = await request(site, call, actor, owner, things)
                if got_through(call, response) or is_retry:
                    break
                owner, things = await furnished(site, SECRET)
                actors[Role.OWNER] = await with_session(site, owner)
                await share_again(site, owner, team)
            assert got_through(call, response), (role, call, response.text)
        assert not own or await team.people[role].get("/v1/account") == own


async def share_again(site, owner, team):
    """As the operator, since the new mailbox is in another domain."""
    for role in (Role.ORGANISE, Role.SEND):
        path = f"/v1/admin/accounts/{owner.account.id}/shares/{team.people[role].account.id}"
        response = await site.client(ADMIN_TOKEN).put(path, json={"rights": role.name.lower()})
        assert response.is_success, response.text


async def attempt(team, protocol, port, row, role, folder):
    """Whether the row worked for that role, and what the server said."""
    actor, owner = team.people[role], team.keeper.account.address
    root = "" if role is Role.OWNER else f"Other Users/{owner}"
    box = root and f"{root}/"
    words = {"owner": owner, "actor": actor.account.address, "secret": actor.token}
    words |= {"root": root, "box": box, "folder": box + folder}
    words["as_owner"] = b64(f"{owner}\0{actor.account.address}\0{actor.token}")
    async with connected(protocol, port) as connection:
        async with team.while_former_may_send() if role is Role.FORMER else nullcontext():
            if row.signed_in:
                assert (await connection.ask(protocol.sign_in.format(plain(actor))))[0]
            for command in row.before:
                await connection.ask(command.format(**words))
        commands = filter(None, (row.command, row.then))
        answers = [await connection.ask(command.format(**words)) for command in commands]
    said = "".join(text for _, text in answers)
    return all(is_accepted for is_accepted, _ in answers) and row.shows in said, said


@pytest.mark.slow
@pytest.mark.parametrize("name", PROTOCOLS)
async def test_commands(site, ports, name):
    owner = await site.person(fresh_address(), quota=10**9)
    team, numbers = await Team.around(site, owner), count(1)
    await owner.add(letter(SECRET))
    assert (await owner.http.put("/v1/scripts/team", json={"source": f"# {SECRET}\n"})).is_success

    async def new_folder():
        folder, raw = f"Team{next(numbers)}", letter(SECRET).decode()
        async with connected(imap := PROTOCOLS["imap"], ports["imap"]) as connection:
            append = f"APPEND {folder} (\\Deleted) {{{len(raw)}+}}\r\n{raw}"
            for command in (imap.sign_in.format(plain(owner)), f"CREATE {folder}", append):
                assert (await connection.ask(command))[0]
        return folder

    async def check(row, role, folder):
        worked, said = await attempt(team, PROTOCOLS[name], ports[name], row, role, folder)
        assert worked == (role >= row.least), (role, row, said)
        assert worked or SECRET not in said, (role, row, said)

    cases = list(product(TABLES[name], Role))
    harmless = [(row, role) for row, role in cases if role <= READ or role < row.least]
    folder = await new_folder()
    before = await team.state()
    for row, role in harmless:
        await check(row, role, folder)
    assert await team.state() == before

    for row, role in (case for case in cases if case not in harmless):
        uses_it_up = name == "imap" and (row.least > READ or row.verb == "CLOSE")
        await check(row, role, await new_folder() if uses_it_up else folder)
