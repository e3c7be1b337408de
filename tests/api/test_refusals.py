"""A bad request gets its problem document, and changes nothing."""

import asyncio

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from mailstore.engines.port import Delete
from mailstore.mail.commit.queue import commit
from mailstore.schema.tables.mail import CHANGES
from tests.support.api import letter, problem_of
from tests.support.rigs import fill, listed, totals

INVALID, NOT_FOUND = (422, "invalid_request"), (404, "not_found")
CONFLICT, TOO_OLD = (409, "conflict"), (410, "state_too_old")


async def assert_refused(me, problem, *requests):
    """Each request is a method, a URL and perhaps a body."""
    state = (await me.get("/v1/collections"))["state"]
    for method, url, *body in requests:
        response = await me.http.request(method, url, json=body[0] if body else None)
        assert problem_of(response) == problem, (method, url, body, response.text)
        assert "\n" not in response.json()["detail"]
    assert (await me.get("/v1/collections"))["state"] == state


async def test_bad_parameters_of_a_list(me):
    queries = [
        *("sort=colour", "order=up", "limit=0", "limit=many", "position=1.5", "srot=date"),
        *("limit=1&limit=2", "position=1&seek=2019", "anchor_offset=2", "ids=a&position=0"),
        *("tz=Mars/Olympus", "tz=../../etc/passwd", "seek=soon", "seek=2019-13", "seek=0000"),
        *("seek=9999-12-31", "sort=size&seek=big", "sort=size&seek=-1", "cursor=", "cursor=%ff"),
    ]
    await assert_refused(
        me,
        INVALID,
        *(("GET", f"/v1/messages?{query}") for query in queries),
        ("GET", "/v1/threads?sort=size"),
        ("GET", "/v1/landmarks?threads=true&sort=sender"),
        ("GET", "/v1/collections?in=inbox"),
        ("GET", "/v1/changes"),
        ("GET", "/v1/changes?since=yesterday"),
    )
    await assert_refused(me, NOT_FOUND, ("GET", "/v1/messages?in=Inbox"), ("GET", "/v1/nothing"))


async def test_cursor_serves_only_the_list_that_it_came_from(site, me):
    other = await site.person()
    await fill(site.store_of(me), 3)
    cursor = (await me.get("/v1/messages", limit=1))["next"]
    forged = [cursor[:n] + "AB"[cursor[n] == "A"] + cursor[n + 1 :] for n in range(len(cursor))]
    others = ("in=inbox", "sort=size", "order=asc", "q=things")
    await assert_refused(
        me,
        INVALID,
        *(("GET", f"/v1/messages?cursor={text}") for text in (*forged, cursor[:-2], cursor * 2)),
        *(("GET", f"/v1/messages?cursor={cursor}&{query}") for query in others),
        ("GET", f"/v1/threads?cursor={cursor}"),
    )
    await assert_refused(other, INVALID, ("GET", f"/v1/messages?cursor={cursor}"))


async def test_ids_of_another_account_find_nothing(site, me):
    other = await site.person()
    for person in (me, other):  # so that both have a first message, thread, folder and task
        folder, message = await person.make("folder", "Work"), await person.add(letter())
        select = {"select": {"in": "sent"}, "change": {"seen": True}}
        await person.finished(task := (await person.post("/v1/batch", select))["task"])
    id, thread, (mine,) = message["id"], message["thread_id"], await listed(me)
    await assert_refused(
        me,
        NOT_FOUND,
        *(("GET", f"/v1/messages/{id}{form}") for form in ("", "/raw", "/html", "/attachments/1")),
        ("GET", f"/v1/threads/{thread}"),
        ("GET", f"/v1/tasks/{task}"),
        ("GET", f"/v1/messages?in={folder}"),
        ("PATCH", f"/v1/messages/{id}", {"seen": True}),
        ("PATCH", f"/v1/messages/{mine}", {"folder": folder}),
        ("PATCH", f"/v1/collections/{folder}", {"name": "Mine"}),
        ("POST", "/v1/collections", {"kind": "folder", "name": "Mine", "parent_id": folder}),
        ("POST", "/v1/batch", {"select": {"in": folder}, "destroy": True}),
        ("DELETE", f"/v1/messages/{id}"),
        ("DELETE", f"/v1/collections/{folder}"),
    )
    await assert_refused(me, (404, "anchor_not_found"), ("GET", f"/v1/messages?anchor={id}"))
    theirs = (await other.get("/v1/collections"))["state"]
    await assert_refused(me, TOO_OLD, ("GET", f"/v1/changes?since={theirs}"))
    assert [m["id"] for m in (await me.get("/v1/messages", ids=f"{id},{mine}"))["items"]] == [mine]
    assert (await me.get("/v1/threads", ids=thread))["items"] == []
    result = await me.post("/v1/batch", {"ids": [id], "destroy": True})
    assert (result["changed"], result["not_found"]) == ([], [id])
    assert await totals(me) == await totals(other) == {"inbox": 1, "all": 1}


async def test_bad_changes(me):
    id, tag = (await me.add(letter()))["id"], await me.make("tag", "Red")
    await me.delete(f"/v1/collections/{(gone := await me.make('tag', 'Gone'))}")

    def in_each_form(*changes):
        for change in ({"seen": True} | change for change in changes):
            yield "PATCH", f"/v1/messages/{id}", change
            yield "POST", "/v1/batch", {"ids": [id], "change": change}
            yield "POST", "/v1/batch", {"select": {"in": "inbox"}, "change": change}

    await assert_refused(me, NOT_FOUND, *in_each_form({"add_tags": [tag, gone]}, {"folder": "x"}))
    bad = [{"folder": tag}, {"folder": "all"}, {"add_tags": ["inbox"]}, {"add_tags": ["starred"]}]
    bad += [{"seen": "yes"}, {"read": True}, {"folder": "sent", "restore": True}]
    await assert_refused(
        me, INVALID, *in_each_form(*bad, {"add_tags": [tag], "remove_tags": [tag]})
    )
    batches = [
        {"ids": [id]},
        {"destroy": True},
        {"ids": [id], "change": {}, "destroy": True},
        {"ids": [id], "select": {"in": "inbox"}, "destroy": True},
        {"thread_ids": [], "destroy": True},
        {"select": {}, "destroy": True},
        {"select": {"in": "inbox", "state": "now"}, "destroy": True},
    ]
    await assert_refused(me, INVALID, *(("POST", "/v1/batch", batch) for batch in batches))


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe", b"[" * 100_000, b'{"name": "\\ud800"}'])
async def test_body_that_is_not_what_json_should_be(me, body):
    url, headers = (
        f"/v1/collections/{await me.make('tag', 'Red')}",
        {"Content-Type": "application/json"},
    )
    assert problem_of(await me.http.patch(url, content=body, headers=headers)) == INVALID


async def test_bad_additions(me):
    for query in ("received_at=2020-01-01T00:00:00", "seen=maybe", "folder=starred", "tag=x"):
        assert problem_of(await me.http.post(f"/v1/messages?{query}", content=letter())) == INVALID
    assert problem_of(await me.http.post("/v1/messages", content=b"")) == INVALID
    assert await totals(me) == {}


async def test_bad_collections(me):
    top = await me.make("folder", "Ångström")
    low = await me.make("folder", "Low", await me.make("folder", "Middle", top))

    def making(*names, **more):
        return [("POST", "/v1/collections", {"kind": "folder", "name": n} | more) for n in names]

    await assert_refused(
        me,
        CONFLICT,
        *making("ÅNGSTRÖM", "A\u030angstro\u0308m", " ångström ", "INBOX"),
        *(("PATCH", f"/v1/collections/{top}", {"parent_id": id}) for id in (top, low)),
        ("PATCH", f"/v1/collections/{low}", {"name": "ångström", "parent_id": None}),
        ("PATCH", "/v1/collections/inbox", {"name": "Post"}),
        *(("DELETE", f"/v1/collections/{id}") for id in (top, "inbox", "all")),
    )
    await assert_refused(
        me,
        INVALID,
        *making("", "  ", "a\nb", "a\x00"),
        *making("x", kind="smart"),
        *making("x", kind="tag", parent_id=top),
        *making("x", parent_id="all"),
    )


async def test_names_are_kept_as_typed(me):
    names = ["旅行 ✈️", "a/b", "<b>&amp;", "'; DROP TABLE collections; --", "Angstrom", "Ångström"]
    ids = [await me.make("tag", name) for name in names]
    collections = await me.collections()
    assert [collections[id]["name"] for id in ids] == names


async def test_state_whose_changes_have_expired_or_are_yet_to_come(site, me):
    old = (await me.get("/v1/collections"))["state"]
    await me.add(letter())

    async def expire(plan):
        plan.write(Delete(CHANGES, [(1,)]))

    await commit(site.store_of(me), expire)
    future = {"select": {"in": "inbox", "state": old + "99"}, "destroy": True}
    await assert_refused(
        me, TOO_OLD, ("GET", f"/v1/changes?since={old}"), ("POST", "/v1/batch", future)
    )


async def test_each_write_needs_its_scope(site, me):
    url = f"/v1/messages/{(await me.add(letter()))['id']}"
    needing = {
        Scope.READ: [("GET", url), ("GET", "/v1/threads"), ("GET", "/v1/events")],
        Scope.INSERT: [("POST", "/v1/messages", "x")],
        Scope.MODIFY: [("PATCH", url, {}), ("POST", "/v1/batch", {"ids": [], "change": {}})],
        Scope.DESTROY: [("DELETE", url), ("POST", "/v1/batch", {"ids": [], "destroy": True})],
    }
    for scope, requests in needing.items():
        token, _ = await tokens.issue(site.worker.engine, me.account, scopes=set(Scope) - {scope})
        for method, path, *body in requests:
            for secret, problem in ((token, (403, "forbidden")), (None, (401, "unauthorized"))):
                response = await site.client(secret).request(method, path, json=(body or [None])[0])
                assert problem_of(response) == problem


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("/v1/messages", "GET, HEAD, POST"),
        ("/v1/drafts/d1", "DELETE, GET, HEAD, PUT"),
        ("/v1/send", "POST"),
        ("/healthz", "GET, HEAD"),
        ("/web/index.html", "GET, HEAD"),
    ],
)
async def test_wrong_method_is_told_all_the_right_ones(me, path, allowed):
    answer = await me.http.options(path)
    assert problem_of(answer) == (405, "method_not_allowed")
    assert answer.headers["Allow"] == allowed


@pytest.mark.parametrize("path", ["/v1/uploads", "/v1/send"])
async def test_body_that_stalls_ends_its_connection(me, monkeypatch, path):
    async def stall():
        yield b"{"
        await asyncio.Event().wait()

    monkeypatch.setattr("mailstore.http.streaming.PATIENCE", 0.05)
    answer = await me.http.post(path, content=stall())
    assert (answer.status_code, answer.headers["Connection"]) == (408, "close")
