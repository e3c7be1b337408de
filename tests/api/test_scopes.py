"""No sequence of requests gives a token what a scope that it lacks would.

A token with every scope but one can do all that a weaker one can, so it stands for them all.
"""

import secrets

import pytest

from mailstore.accounts.model import ALL_SCOPES, Scope
from tests.api.calls import ADMIN_TOKEN, CALLS, ENDLESS, client_with, furnished
from tests.support.accounts import cheapen_hashes
from tests.support.api import letter, problem_of, running_site
from tests.support.servers import eventually
from tests.support.stores import embedded_only

SECRET = "classified"
# What ends a thing comes last, so that the other calls find it.
BY_TOKEN = sorted(
    (call for call in CALLS if call.scopes <= ALL_SCOPES and call.line != ENDLESS),
    key=lambda call: ("destroy" in call.scopes, call.line.startswith("DELETE")),
)
WRITES = [call for call in BY_TOKEN if not call.line.startswith("GET")]


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


async def followed(client, task):
    async def has_ended():
        response = await client.get(f"/v1/tasks/{task}")
        assert response.is_success, response.text
        return response.json()["status"] != "running" and response.json()

    return await eventually(has_ended)


async def all_raw(person):
    found = [item for bin in ("all", "spam", "trash") for item in await person.walk(in_=bin)]
    return [(await person.http.get(f"/v1/messages/{item['id']}/raw")).text for item in found]


async def arrangement(me, message):
    """All that `modify` can change, but the mark that a reply leaves."""
    filed = [
        (item["folder"], item["tags"], item["seen"], item["starred"])
        for item in (await me.get("/v1/messages", ids=message))["items"]
    ]
    names = {(each["name"], each["parent_id"]) for each in (await me.collections()).values()}
    return filed, names, (await me.get("/v1/account"))["name"]


@pytest.mark.slow
@embedded_only
@pytest.mark.parametrize(
    ("lacking", "folder"), [*((scope, "drafts") for scope in Scope), (Scope.DESTROY, "trash")]
)
async def test_no_sequence_makes_up_for_a_missing_scope(site, lacking, folder):
    """The message is moved to `folder` before each write, and is also passed off as a draft."""
    me, things = await furnished(site, SECRET)
    accomplice, message = await site.person(), things["message"]
    things["self"] = accomplice.account.address
    client = await client_with(site, me, ALL_SCOPES - {lacking})
    mover = me.http if lacking is Scope.MODIFY else client
    heard = []

    async def attempt(call, **instead):
        if call in WRITES:
            moved = await mover.patch(f"/v1/messages/{message}", json={"folder": folder})
            heard.append((f"a move to {folder}", moved.text))
        before = lacking is Scope.MODIFY and await arrangement(me, message)
        response = await call.send(client, things | instead)
        assert response.status_code < 500, (call, response.text)
        heard.append((call, f"{response.headers} {response.text}"))
        if response.status_code == 202 and "task" in response.json():
            heard.append((call, str(await followed(client, response.json()["task"]))))
        if before:
            after = await arrangement(me, message)
            assert after in (before, ([], *before[1:])), call  # as it was, or destroyed
        if lacking is Scope.DESTROY:
            assert (await me.http.get(f"/v1/messages/{message}")).is_success, (call, instead)

    for call in BY_TOKEN:
        if "draft" in call.blanks:
            draft = {"to": [{"email": accomplice.account.address}]}
            await attempt(call, draft=(await me.post("/v1/drafts", draft))["id"])
            if lacking in (Scope.READ, Scope.DESTROY):  # with both, it may end the message
                await attempt(call, draft=message)
        else:
            await attempt(call)

    received = await all_raw(accomplice)
    assert bool(received) == (lacking is not Scope.SEND)
    if lacking is Scope.INSERT:
        assert letter().decode() not in await all_raw(me)
    if lacking is Scope.READ:
        assert [call for call, text in heard if SECRET in text] == []
        assert not any(SECRET in raw for raw in received)


@pytest.mark.slow
@embedded_only
async def test_anothers_idempotency_key_gives_a_weaker_token_nothing_more(site):
    me, things = await furnished(site, SECRET)
    weaker = {scope: await client_with(site, me, ALL_SCOPES - {scope}) for scope in Scope}
    for call in WRITES:
        key = {"Idempotency-Key": secrets.token_hex()}
        if (first := await call.send(me.http, things, key)).status_code in (404, 409):
            me, things = await furnished(site, SECRET)  # an earlier call has ended what it names
            weaker = {scope: await client_with(site, me, ALL_SCOPES - {scope}) for scope in Scope}
            first = await call.send(me.http, things, key)
        assert first.is_success, (call, first.text)
        for lacking, client in weaker.items():
            again = await call.send(client, things, key)
            if lacking in call.scopes:
                assert problem_of(again) == (403, "forbidden"), (call, lacking)
            elif lacking is Scope.READ:
                assert again.is_success, (call, again.text)
                assert SECRET not in again.text, call


async def test_a_task_is_followed_with_read_or_the_scope_that_starts_it(site):
    me = await site.person()
    clients = {scope: await client_with(site, me, {scope}) for scope in Scope}
    to_me, select = {"to": [{"email": me.account.address}]}, {"select": {"in": "spam"}}
    for starter, path, body in (
        (Scope.SEND, "/v1/send", to_me),
        (Scope.MODIFY, "/v1/batch", select | {"change": {"seen": True}}),
        (Scope.DESTROY, "/v1/batch", select | {"destroy": True}),
    ):
        task = (await clients[starter].post(path, json=body)).json()["task"]
        assert (await followed(clients[starter], task))["status"] == "done"
        statuses = {s: (await c.get(f"/v1/tasks/{task}")).status_code for s, c in clients.items()}
        assert statuses == dict.fromkeys(Scope, 403) | {Scope.READ: 200, starter: 200}


async def test_a_change_to_the_account_shows_only_what_it_set_without_read(site):
    me = await site.person(signature=SECRET)
    client = await client_with(site, me, {Scope.MODIFY})
    shown = (await client.patch("/v1/account", json={"name": " Ada "})).json()
    assert (shown.keys(), shown["name"]) == ({"id", "state", "name"}, "Ada")
    assert (await me.patch("/v1/account", {}))["signature"] == SECRET
