"""Snoozing mail, and its waking."""

from datetime import datetime, timedelta, timezone

from tests.support.api import letter, problem_of
from tests.support.later import (
    YEAR,
    after,
    ids_in,
    make_due,
    message,
    ring,
    scheduled,
    snoozed,
)
from tests.support.servers import eventually
from tests.support.stores import embedded_only


async def test_snoozed_mail_leaves_the_inbox_and_comes_back_on_top_and_unread(me):
    old = await me.add(letter("Old news"), seen=True, received_at="2020-01-01T00:00:00Z")
    new = await me.add(letter("New"), received_at="2021-01-01T00:00:00Z")
    until = datetime.now(timezone(timedelta(hours=9))).replace(microsecond=0) + timedelta(days=400)
    answer = await me.post("/v1/snoozed", {"ids": [old["id"]], "until": until.isoformat()})
    assert datetime.fromisoformat(answer["until"]) == until
    assert await ids_in(me, "inbox") == [new["id"]]
    [found] = await me.walk(q="news")
    assert found["snoozed_until"] == answer["until"]
    assert (await me.collections())[found["folder"]]["name"] == "Snoozed"

    await me.post("/v1/snoozed", {"ids": [old["id"]], "until": after(1)})

    async def is_back():
        return await ids_in(me, "inbox") == [old["id"], new["id"]]

    await eventually(is_back)
    assert await ids_in(me, "inbox", "/v1/threads") == [old["thread_id"], new["thread_id"]]
    back = await message(me, old["id"])
    assert (back["seen"], back["received_at"]) == (False, "2020-01-01T00:00:00Z")
    assert (await me.walk("/v1/threads", in_="inbox"))[0]["woke_at"] == back["woke_at"]
    assert (await me.get("/v1/snoozed"))["total"] == 0
    await me.change(old["id"], folder="archive")
    assert await ids_in(me, "all") == [new["id"], old["id"]]


@embedded_only
async def test_a_conversation_is_snoozed_without_what_was_filed_or_sent(me):
    first = await me.add(letter("Topic", Message_ID="<1@x>"), folder="archive")
    reply = letter("Re: Topic", In_Reply_To="<1@x>")
    second = await me.add(reply)
    await me.add(reply + b"Mine.\r\n", folder="sent")
    thread = {"thread_ids": [first["thread_id"]]}
    assert (await me.post("/v1/snoozed", thread | {"until": after(YEAR)}))["ids"] == [second["id"]]
    assert (await me.post("/v1/snoozed/wake", thread))["ids"] == [second["id"]]
    assert (await me.post("/v1/snoozed/wake", thread))["ids"] == []


@embedded_only
async def test_snoozes_are_listed_by_time_and_a_cancel_puts_mail_back_as_it_was(me):
    late = await snoozed(me, "Late", seconds=2 * YEAR, folder="archive", seen=True)
    soon = await snoozed(me, "Soon")
    assert [item["id"] for item in await me.walk("/v1/snoozed", limit=1)] == [soon, late]
    folder = (await message(me, late))["folder"]
    assert problem_of(await me.http.delete(f"/v1/collections/{folder}")) == (409, "conflict")
    assert (await me.post("/v1/snoozed/cancel", {"ids": [late]}))["ids"] == [late]
    back = await message(me, late)
    assert (back["folder"], back["seen"]) == ("archive", True)


@embedded_only
async def test_mail_that_was_moved_or_destroyed_meanwhile_stays_so(site, me):
    moved, trashed, destroyed = [await snoozed(me, str(n)) for n in range(3)]
    waiting = await scheduled(me)
    await me.change(moved, folder="archive")
    for id in (trashed, waiting["id"]):
        await me.change(id, folder="trash")
    await me.delete(f"/v1/messages/{destroyed}")
    await make_due(site, me)
    await ring(site, me)
    assert await ids_in(me, "all") == [moved]

    # What is brought back must not lie in Snoozed or Scheduled with no time.
    assert (await me.change(trashed, restore=True))["folder"] == "inbox"
    assert (await me.change(waiting["id"], restore=True))["folder"] == "drafts"
    assert (await me.post(f"/v1/destroyed/{destroyed}/undelete", None))["folder"] == "inbox"


@embedded_only
async def test_undoing_the_trashing_of_snoozed_mail_puts_it_in_the_inbox(me):
    id = await snoozed(me)
    trashing = {"select": {"in": "all"}, "change": {"folder": "trash"}}
    task = (await me.post("/v1/batch", trashing))["task"]
    await me.finished(task)
    await me.finished((await me.post(f"/v1/tasks/{task}/undo", None))["task"])
    assert await ids_in(me, "inbox") == [id]
