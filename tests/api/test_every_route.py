"""Every route in the OpenAPI description refuses whom it should.

A new route fails here until `CALLS` has a request for it. Give it one for each place that takes an
id: `<message>` and the like stand for the caller's own things, and then, one at a time, for another
account's.
"""

import json
import re
from dataclasses import dataclass

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.tokens import ALL_SCOPES, Scope
from mailstore.api.app import create_app
from tests.support.accounts import PASSWORD, cheapen_hashes, fresh_address
from tests.support.api import letter, problem_of, running_site

ADMIN_TOKEN = "the operator's"
PUBLIC = {"GET /healthz", "GET /readyz", "POST /v1/sessions"}
BLANK = re.compile(r"<(\w+)>")


@dataclass
class Call:
    line: str
    needs: str  # scopes, or "session" or "admin"
    body: dict | bytes | None = None
    # Another's id is answered 404, except where an unknown id is simply passed over or stale.
    or_else: tuple[int, ...] = ()

    @property
    def blanks(self):
        return set(BLANK.findall(f"{self.line} {self.body}"))

    def is_for(self, route):
        return re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), self.line.partition("?")[0])

    async def send(self, client, things):
        def filled(text):
            return BLANK.sub(lambda blank: things[blank[1]], text)

        method, url = filled(self.line).split()
        if isinstance(self.body, dict):
            return await client.request(method, url, json=json.loads(filled(json.dumps(self.body))))
        return await client.request(method, url, content=self.body)


def writing(line):
    to = {"to": [{"email": "<self>"}]}
    return [
        Call(line, "send", to | {"attachments": [{"upload_id": "<upload>"}]}),
        Call(line, "send", to | {"from": {"email": "<address>"}}, or_else=(403,)),
        Call(line, "send read", to | {"reply_to_id": "<message>"}),
        Call(line, "send read", to | {"forward_id": "<message>"}),
        Call(
            line,
            "send read",
            to | {"attachments": [{"source_id": "<message>", "attachment_id": "<file>"}]},
        ),
    ]


SEEN = {"change": {"seen": True}}
CALLS = [
    Call("GET /v1/account", "read"),
    Call("PATCH /v1/account", "modify", {"name": "Ada"}),
    Call("POST /v1/account/password", "session", {"old": PASSWORD, "new": "another one"}),
    Call("DELETE /v1/sessions/current", "session"),
    Call("GET /v1/tokens", "session"),
    Call("POST /v1/tokens", "session", {}),
    Call("DELETE /v1/tokens/<token>", "session"),
    Call("GET /v1/collections", "read"),
    Call("POST /v1/collections", "modify", {"kind": "folder", "name": "N", "parent_id": "<box>"}),
    Call("PATCH /v1/collections/<folder>", "modify", {"parent_id": "<box>"}),
    Call("DELETE /v1/collections/<folder>", "modify"),
    Call("GET /v1/messages?in=<folder>&anchor=<message>", "read"),
    Call("GET /v1/messages?ids=<message>", "read", or_else=(200,)),
    Call("GET /v1/messages?limit=1&cursor=<cursor>", "read", or_else=(422,)),
    Call("GET /v1/threads?in=<tag>&anchor=<thread>", "read"),
    Call("GET /v1/threads?ids=<thread>", "read", or_else=(200,)),
    Call("GET /v1/landmarks?in=<folder>", "read"),
    Call("GET /v1/messages/<message>", "read"),
    Call("GET /v1/messages/<message>/raw", "read"),
    Call("GET /v1/messages/<message>/html", "read"),
    Call("GET /v1/messages/<message>/attachments/<file>", "read"),
    Call("GET /v1/threads/<thread>?view=full", "read"),
    Call("POST /v1/messages?folder=<folder>", "insert", letter()),
    Call("PATCH /v1/messages/<message>", "modify", {"folder": "<box>", "add_tags": ["<tag>"]}),
    Call("DELETE /v1/messages/<message>", "destroy"),
    Call("POST /v1/batch", "modify", {"ids": ["<message>"], **SEEN}, or_else=(200,)),
    Call("POST /v1/batch", "destroy", {"ids": ["<message>"], "destroy": True}, or_else=(200,)),
    Call("POST /v1/batch", "modify", {"thread_ids": ["<thread>"], "in": "<tag>", **SEEN}, (200,)),
    Call("POST /v1/batch", "modify", {"select": {"in": "<tag>"}, "change": {"folder": "<box>"}}),
    Call("POST /v1/batch", "destroy", {"select": {"in": "<folder>"}, "destroy": True}),
    Call("GET /v1/tasks/<task>", "read"),
    Call("GET /v1/changes?since=<state>", "read", or_else=(410,)),
    Call("GET /v1/events", "read"),
    Call("GET /v1/addresses", "read"),
    Call("POST /v1/uploads", "send", b"a file"),
    *writing("POST /v1/drafts"),
    Call("GET /v1/drafts/<draft>", "read"),
    *writing("PUT /v1/drafts/<draft>"),
    Call("DELETE /v1/drafts/<draft>", "send"),
    *writing("POST /v1/send"),
    Call("POST /v1/send", "send", {"draft_id": "<draft>"}),
    Call("GET /v1/admin/accounts", "admin"),
    Call("POST /v1/admin/accounts", "admin", {"address": "<unused>"}),
    Call("GET /v1/admin/accounts/<self>", "admin"),
    Call("PATCH /v1/admin/accounts/<self>", "admin", {"quota": 1}),
    Call("DELETE /v1/admin/accounts/<self>", "admin"),
    Call("POST /v1/admin/accounts/<self>/aliases", "admin", {"alias": "<unused>"}),
    Call("DELETE /v1/admin/accounts/<self>/aliases/<alias>", "admin"),
    Call("GET /v1/admin/accounts/<self>/tokens", "admin"),
    Call("POST /v1/admin/accounts/<self>/tokens", "admin", {}),
    Call("DELETE /v1/admin/accounts/<self>/tokens", "admin"),
    Call("DELETE /v1/admin/accounts/<self>/tokens/<token>", "admin"),
]
NOT_IDS = {"self", "unused", "file"}  # a file's id only says where it is in its message
ENDLESS = "GET /v1/events"


def described():
    paths = create_app(None).openapi()["paths"]
    return {f"{verb.upper()} {path}": paths[path][verb] for path in paths for verb in paths[path]}


def test_every_route_has_a_call_and_is_described_as_it_behaves():
    routes = described()
    for route in routes.keys() - PUBLIC:
        calls = [call for call in CALLS if call.is_for(route)]
        assert calls, f"{route} has no entry in CALLS"
        ((scheme, scopes),) = routes[route]["security"][0].items()
        for call in calls:
            assert scheme == ("admin_token" if call.needs == "admin" else "token"), route
            assert set(scopes) <= set(call.needs.split()), route
    assert all(any(map(call.is_for, routes)) for call in CALLS)
    assert not any("security" in routes[route] for route in PUBLIC)


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    async with running_site(engine, admin_token=ADMIN_TOKEN) as site:
        yield site


async def furnished(site, word):
    """A person with one of everything. Two of them differ in `word`, and in no number."""
    me, admin = await site.person(password=PASSWORD), site.client(ADMIN_TOKEN)
    address, alias = me.account.address, fresh_address()
    await admin.post(f"/v1/admin/accounts/{address}/aliases", json={"alias": alias})
    folder, box = await me.make("folder", word), await me.make("folder", "Box")
    tag = await me.make("tag", word)
    headers = {"Content_Type": "text/plain", "Content_Disposition": f"attachment; filename={word}"}
    message = await me.add(letter(word, body=word, **headers), folder=folder)
    await me.change(message["id"], add_tags=[tag])
    draft = await me.post("/v1/drafts", {"to": [{"email": address}], "subject": word})
    upload = await me.http.post("/v1/uploads", content=word)
    task = (await me.post("/v1/batch", {"select": {"in": "spam"}, **SEEN}))["task"]
    await me.finished(task)
    page = await me.get("/v1/messages", limit=1)
    return me, {
        "self": address,
        "address": address,
        "alias": alias,
        "unused": fresh_address(),
        "token": tokens.id_of(me.token),
        "folder": folder,
        "box": box,
        "tag": tag,
        "message": message["id"],
        "thread": message["thread_id"],
        "file": (await me.get(f"/v1/messages/{message['id']}"))["attachments"][0]["id"],
        "draft": draft["id"],
        "upload": upload.json()["id"],
        "task": task,
        "cursor": page["next"],
        "state": page["state"],
    }


async def client_with(site, person, scopes):
    secret, _ = await tokens.issue(site.worker.engine, person.account, scopes=scopes)
    return site.client(secret)


async def entitled(site, person, call):
    """A client with what the call needs, and no more."""
    match call.needs:
        case "admin":
            return site.client(ADMIN_TOKEN)
        case "session":
            return await signed_in(site, person)
    return await client_with(site, person, map(Scope, call.needs.split()))


async def signed_in(site, person):
    engine, account = site.worker.engine, person.account
    return site.client((await tokens.open_session(engine, account, name="", client="::1"))[0])


async def all_of(person):
    """Any change to a mailbox moves its state."""
    return await person.get("/v1/account")


async def test_every_route_refuses_a_missing_or_ended_token(site):
    me, things = await furnished(site, "mine")
    before = await all_of(me)
    revoked, token = await tokens.issue(site.worker.engine, me.account)
    await tokens.revoke(site.worker.engine, me.account, token.id)
    for call in CALLS:
        wrong_kind = me.token if call.needs == "admin" else ADMIN_TOKEN
        for secret in (None, "made up", revoked, wrong_kind):
            response = await call.send(site.client(secret), things)
            assert problem_of(response) == (401, "unauthorized"), call
    assert await all_of(me) == before


async def test_every_route_refuses_a_token_without_its_scope(site):
    me, things = await furnished(site, "mine")
    before = await all_of(me)
    lacking = {scope.value: await client_with(site, me, ALL_SCOPES - {scope}) for scope in Scope}
    lacking["session"] = me.http
    for call in CALLS:
        for need in set(call.needs.split()) - {"admin"}:
            assert problem_of(await call.send(lacking[need], things)) == (403, "forbidden"), call
    assert await all_of(me) == before


@pytest.mark.slow
async def test_every_route_refuses_anothers_ids_and_takes_ones_own(site):
    other, theirs = await furnished(site, "classified")
    before = await all_of(other)
    me, mine = await furnished(site, "mine")
    for call in CALLS:
        client, unchanged = await entitled(site, me, call), await all_of(me)
        for blank in call.blanks - NOT_IDS:
            response = await call.send(client, mine | {blank: theirs[blank]})
            assert response.status_code in (404, *call.or_else), (call, blank, response.text)
            assert "classified" not in response.text, (call, blank)
            if response.is_success:
                assert not response.json().get("items"), (call, blank)
                assert not response.json().get("changed"), (call, blank)
            assert await all_of(me) == unchanged, (call, blank)

        # So the refusals above, and in the other tests, were for the reason that they name.
        if call.line != ENDLESS:
            response = await call.send(client, mine)
            assert response.is_success, (call, response.text)
        if not call.line.startswith("GET"):
            me, mine = await furnished(site, "mine")
    assert await all_of(other) == before
