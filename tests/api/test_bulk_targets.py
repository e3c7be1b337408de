"""A change to many messages reaches only those that the user saw, and its undo only what it did."""

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from tests.support.api import letter, problem_of
from tests.support.rigs import listed
from tests.support.stores import embedded_only


async def add(me, count, **params):
    return [(await me.add(letter(f"Soup {n}"), **params))["id"] for n in range(count)]


async def state_of(me):
    return (await me.get("/v1/collections"))["state"]


async def archive(me, **select):
    started = await me.post("/v1/batch", {"select": select, "change": {"folder": "archive"}})
    return await me.finished(started["task"])


async def undo(me, done):
    return [await me.post("/v1/batch", batch) for batch in done["undo"]]


@embedded_only
@pytest.mark.parametrize(
    ("q", "named"),
    [
        ("-newer_then:30d", "newer_then:"),
        ("-label:Keeep", "keeep"),
        ("-(in:nowhere OR is:starred)", "nowhere"),
        ("-label: Keep", "label:"),
        ("-is: starrd", "is:"),
        ("soup -label:", "label:"),
        ('-lable:"Keep"', "lable:"),
        ("–label:Keep", "label:"),
        ("- label:Keep", "label:"),
        ("-größer:5M", "größer:"),
        ("soup NOT", "NOT"),
        ('is:unread subject:"***"', "***"),
        ('is:unread "$$$"', "$$$"),
        ("-from:(ann AROUND 3 bob)", "AROUND"),
    ],
)
async def test_a_slip_in_a_query_is_named_and_destroys_nothing(me, q, named):
    await me.make("tag", "Keep")
    ids = await add(me, 2)
    refused = await me.http.post(
        "/v1/batch", json={"select": {"in": "inbox", "q": q}, "destroy": True}
    )
    assert problem_of(refused) == (422, "invalid_request")
    assert named in refused.json()["detail"]
    assert named in (await me.get("/v1/messages", q=q))["warnings"][0]
    assert sorted(await listed(me)) == ids


@embedded_only
@pytest.mark.parametrize("q", ['"note:this"', "https://example.org/a", "Re: 10:30", "before: 2040"])
async def test_text_that_has_a_colon_is_no_slip(me, q):
    await me.add(letter("Re: at 10:30", body="Note: this is https://example.org/a"))
    assert "warnings" not in await me.get("/v1/messages", q=q)
    assert (await archive(me, **{"in": "inbox", "q": q}))["result"] == {"altered": 1}


@pytest.mark.parametrize("by", ["tag", "starred", "label:Keep", "is:starred", "-is:unread soup"])
async def test_a_selection_takes_what_matched_at_its_state_and_still_does(me, by):
    tag = await me.make("tag", "Keep")
    on = {"add_tags": [tag], "starred": True, "seen": True}
    off = {"remove_tags": [tag], "starred": False, "seen": False}
    stays, is_answered, leaves, returns, joins = await add(me, 5)
    await me.post("/v1/batch", {"ids": [stays, is_answered, leaves, returns], "change": on})
    state = await state_of(me)
    for id, change in [
        (is_answered, {"answered": True}),
        (leaves, off),
        (returns, off),
        (returns, on),
        (joins, on),
        (joins, {"answered": True}),
    ]:
        await me.change(id, **change)
    where = {"tag": {"in": tag}, "starred": {"in": "starred"}}.get(by, {"in": "all", "q": by})
    assert (await archive(me, state=state, **where))["result"] == {"altered": 3}
    assert sorted(await listed(me, "archive")) == [stays, is_answered, returns]


async def test_a_condition_narrows_a_selection(me):
    (incoming,), (sent,) = await add(me, 1), await add(me, 1, folder="sent")
    batch = {"select": {"in": "all"}, "if": {"folder": "inbox"}, "change": {"folder": "archive"}}
    await me.finished((await me.post("/v1/batch", batch))["task"])
    assert (await listed(me, "archive"), await listed(me, "sent")) == ([incoming], [sent])


@pytest.mark.parametrize("guard", ["in", "if", "state"])
async def test_a_message_that_was_restored_meanwhile_is_not_destroyed(me, guard):
    restored, left = await add(me, 2, folder="trash")
    value = {"in": "trash", "if": {"folder": "trash"}, "state": await state_of(me)}[guard]
    await me.change(restored, restore=True)
    done = await me.post("/v1/batch", {"ids": [restored, left], guard: value, "destroy": True})
    assert (done["skipped"], done["altered"], done["undo"]) == ([restored], 1, [])
    assert (await listed(me), await listed(me, "trash")) == ([restored], [])


async def test_a_reply_that_arrives_later_stays_when_its_conversation_goes(me):
    first = await me.add(letter("Soup", Message_ID="<a@example.org>"))
    state = await state_of(me)
    reply = await me.add(letter("Re: Soup", References="<a@example.org>"))
    batch = {"thread_ids": [first["thread_id"]], "in": "inbox", "state": state}
    done = await me.post("/v1/batch", batch | {"change": {"folder": "trash"}})
    assert done["skipped"] == await listed(me, "inbox") == [reply["id"]]


async def test_undo_keeps_what_was_done_since(me):
    old, new = await me.make("tag", "Old"), await me.make("tag", "New")
    was_seen, is_starred, is_moved = ids = await add(me, 3)
    await me.change(was_seen, seen=True, add_tags=[old])
    change = {"folder": "archive", "seen": True, "add_tags": [old]}
    done = await me.post("/v1/batch", {"ids": ids, "change": change})
    assert (done["altered"], done["altered_threads"]) == (3, 3)
    await me.change(is_starred, starred=True, add_tags=[new])
    await me.change(is_moved, folder="sent")
    await undo(me, done)
    assert {
        m["id"]: (m["folder"], m["seen"], m["starred"], m["tags"]) for m in await me.walk()
    } == {
        was_seen: ("inbox", True, False, [old]),
        is_starred: ("inbox", False, True, [new]),
        is_moved: ("sent", False, False, []),
    }


@pytest.mark.parametrize("by", ["undo", "before"])
async def test_restore_goes_home_after_an_undo(me, by):
    work = await me.make("folder", "Work")
    (id,) = await add(me, 1, folder=work)
    await me.change(id, folder="trash")
    done = await me.post("/v1/batch", {"ids": [id], "change": {"folder": "archive"}})
    await (undo(me, done) if by == "undo" else me.change(id, **done["changed"][0]["before"]))
    assert await listed(me, "trash") == [id]
    assert (await me.change(id, restore=True))["folder"] == work


async def test_a_token_without_read_learns_nothing_of_what_mail_says(site, me):
    (id,) = await add(me, 1)
    token, _ = await tokens.issue(site.worker.engine, me.account, scopes=[Scope.MODIFY])
    http = site.client(token)
    changed = (await http.patch(f"/v1/messages/{id}", json={"seen": True})).json()
    assert changed.keys() == {"id", "thread_id", "folder", "tags", "seen", "starred", "answered"}
    asking = {"select": {"in": "all", "q": "soup"}, "change": {"seen": True}}
    assert problem_of(await http.post("/v1/batch", json=asking)) == (403, "forbidden")
