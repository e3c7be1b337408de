"""Scheduled sending, cancelling a send, and the timers and tasks behind them."""

import asyncio
import time
from datetime import datetime

import pytest

from mailstore.accounts import lifecycle
from mailstore.admin.recovery import Keep, recover
from mailstore.engines.port import Level, Put
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import SENT
from mailstore.mime.parse import parse
from mailstore.schema.tables.tasks import ALARMS, TASK_CLOCKS
from mailstore.server.settings import MailSettings
from mailstore.service.outgoing import sending
from mailstore.service.timers import ringing
from mailstore.tasks import alarms
from tests.support.accounts import hosted_address
from tests.support.api import letter, problem_of, running_site
from tests.support.later import (
    TO,
    YEAR,
    after,
    ids_in,
    make_due,
    message,
    ring,
    scheduled,
    snoozed,
    timers_of,
)
from tests.support.post import until
from tests.support.rigs import quiet_site, through
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only


@pytest.fixture
async def site(engine, relay):
    async with running_site(engine, mail=MailSettings(relay=relay.url, daily_recipients=5)) as site:
        yield site


async def sent_copy(me):
    async def has_gone_out():
        return [m for m in await me.walk(in_="sent") if m["delivery"]["status"] == "sent"]

    [copy] = await eventually(has_gone_out)
    return copy


@embedded_only
async def test_what_cannot_be_meant_is_refused_at_once(me):
    id = (await me.add(letter()))["id"]
    naive, far = after(YEAR).removesuffix("Z"), after(11 * YEAR)
    for when in (naive, far, after(-86400), "tomorrow", 2_000_000_000, "2000000000"):
        snoozing = await me.http.post("/v1/snoozed", json={"ids": [id], "until": when})
        sending = await me.http.post("/v1/send", json=TO | {"send_at": when})
        assert problem_of(snoozing) == problem_of(sending) == (422, "invalid_request"), when
    many = [{"email": f"{n}@x.test"} for n in range(6)]
    for fields, status in (
        ({"delay": 5, "send_at": after(YEAR)}, 422),
        ({"delay": 5, "to": []}, 422),
        ({"delay": 5, "from": {"email": "other@x.test"}}, 403),
        ({"delay": 5, "to": many}, 429),
    ):
        assert (await me.http.post("/v1/send", json=TO | fields)).status_code == status, fields
    waiting = await scheduled(me)
    refused = await me.http.post("/v1/snoozed", json={"ids": [waiting["id"]], "until": after(60)})
    assert problem_of(refused) == (422, "invalid_request")


async def test_a_delayed_reply_goes_out_once_and_only_its_copy_has_the_bcc(me, relay):
    original = await me.add(letter("Question", Message_ID="<q@x>"))
    body = TO | {"reply_to_id": original["id"], "bcc": [{"email": "hidden@x.test"}], "delay": 1}
    first, again = [
        (await me.http.post("/v1/send", json=body, headers={"Idempotency-Key": "k"})).json()
        for _ in range(2)
    ]
    assert first == again
    copy = await message(me, (await sent_copy(me))["id"])
    [wire] = relay.received
    assert sorted(wire.rcpt_tos) == ["grace@x.test", "hidden@x.test"]
    assert b"hidden" not in wire.content
    assert parse(wire.content).message_id == first["message_id"]
    assert copy["sent_at"] >= first["send_at"]
    assert [one["email"] for one in copy["bcc"]] == ["hidden@x.test"]
    assert (await message(me, original["id"]))["answered"]
    late = await me.http.post(f"/v1/scheduled/{first['id']}/cancel")
    assert problem_of(late) == (409, "conflict")
    assert copy["id"] in late.json()["detail"]
    gone = await me.get(f"/v1/scheduled/{first['id']}")
    assert (gone["send_at"], gone["sent"]["id"]) == (None, copy["id"])
    assert (await me.finished(gone["sent"]["task"]))["status"] == "done"


async def test_a_cancel_gives_the_draft_back_whole(me):
    original = await me.add(letter("Question", Message_ID="<q@x>"))
    upload = (await me.http.post("/v1/uploads", content=b"figures")).json()["id"]
    fields = {"reply_to_id": original["id"], "bcc": [{"email": "hidden@x.test"}], "text": "Yes."}
    id = (await me.post("/v1/drafts", fields | {"attachments": [{"upload_id": upload}]}))["id"]
    before = await me.get(f"/v1/drafts/{id}")
    waiting = await me.post("/v1/send", {"draft_id": id, "send_at": after(YEAR)})
    shown = await me.get(f"/v1/scheduled/{waiting['id']}")
    assert shown == {"id": waiting["id"], "send_at": waiting["send_at"], "sent": None}
    assert await ids_in(me, "drafts") == await ids_in(me, "sent") == []
    assert (await me.get("/v1/tasks"))["items"] == []
    later = after(2 * YEAR)
    await me.patch(f"/v1/scheduled/{waiting['id']}", {"send_at": later})
    assert [(m["id"], m["send_at"]) for m in await me.walk("/v1/scheduled")] == [
        (waiting["id"], later)
    ]

    assert (await me.post(f"/v1/scheduled/{waiting['id']}/cancel", None))["draft_id"] == id
    back = await me.get(f"/v1/drafts/{id}")
    for draft in (before, back):
        del draft["message"], draft["attachments"][0]["source_id"]
    assert back == before
    assert not (await message(me, original["id"]))["answered"]


@embedded_only
async def test_raw_mail_keeps_its_bytes_and_gets_the_date_of_its_sending(me, relay):
    date = "Mon, 1 Jan 2001 00:00:00 +0000"
    raw = letter(sender=me.account.address, to="grace@x.test", X_Mine="kept", Date=date)
    response = await me.http.post("/v1/send/raw", content=raw, params={"send_at": after(YEAR)})
    asked = int(time.time())
    await me.post(f"/v1/scheduled/{response.json()['id']}/send", None)
    await sent_copy(me)
    [wire] = relay.received
    assert b"X-Mine: kept\r\n" in wire.content
    assert wire.content.count(b"Date: ") == 1
    assert parse(wire.content).sent_at >= asked


@embedded_only
@pytest.mark.parametrize("way", ["raw", "a mail app's draft"])
async def test_a_reply_by_its_header_alone_marks_the_original_once_it_is_sent(me, way):
    original = await me.add(letter("Question", Message_ID="<q@x>"))
    raw = letter("Re: Question", sender=me.account.address, to="grace@x.test", In_Reply_To="<q@x>")
    later = {"send_at": after(YEAR)}
    if way == "raw":
        waiting = (await me.http.post("/v1/send/raw", content=raw, params=later)).json()
    else:
        draft = await me.add(raw, folder="drafts")
        waiting = await me.post("/v1/send", {"draft_id": draft["id"]} | later)
    assert not (await message(me, original["id"]))["answered"]
    await me.post(f"/v1/scheduled/{waiting['id']}/send", None)
    await sent_copy(me)
    assert (await message(me, original["id"]))["answered"]


async def test_a_cancel_that_races_the_sending_has_one_winner(site, relay):
    async def race(turns):
        me = await site.person()
        waiting = await scheduled(me)
        await make_due(site, me)

        async def cancel():
            for _ in range(turns):
                await me.get("/v1/scheduled")
            return await me.http.post(f"/v1/scheduled/{waiting['id']}/cancel")

        answer, *_ = await asyncio.gather(cancel(), ring(site, me), ring(site, me))
        if answer.is_success:
            assert await ids_in(me, "all") == await ids_in(me, "drafts") == [waiting["id"]]
            return []
        assert problem_of(answer) == (409, "conflict")
        copy = await sent_copy(me)
        assert await ids_in(me, "all") == [copy["id"]]
        return [waiting["message_id"]]

    sent = [id for turns in (0, 2, 6, 20) for id in await race(turns)]
    assert [parse(wire.content).message_id for wire in relay.received] == sent


@embedded_only
@pytest.mark.parametrize("why", ["suspended", "aliases", "recipients a day"])
async def test_mail_that_may_no_longer_be_sent_goes_back_with_a_notice(site, me, relay, why):
    engine, alias = site.worker.engine, await hosted_address(site.worker.engine)
    await lifecycle.add_alias(engine, me.account.id, alias)
    waiting = await scheduled(me, **{"from": {"email": alias}})
    if why == "suspended":
        await lifecycle.update(engine, me.account.id, suspended=True)
    elif why == "aliases":
        await lifecycle.remove_alias(engine, me.account.id, alias)
    else:
        await me.post("/v1/send", {"to": [{"email": f"{n}@y.test"} for n in range(5)]})
    await make_due(site, me)
    await ring(site, me)

    async def is_over():
        return not await timers_of(site, me)

    await eventually(is_over)
    await lifecycle.update(engine, me.account.id, suspended=False)
    assert await ids_in(me, "drafts") == [waiting["id"]]
    [notice] = await ids_in(me, "inbox")
    assert why in (await message(me, notice))["text"]
    assert "grace@x.test" not in relay.recipients


async def test_timers_that_fell_due_while_every_worker_was_down_fire_at_the_start(
    engine, relay, monkeypatch
):
    async with quiet_site(engine) as stopped:
        me = await stopped.person()
        id = await snoozed(me)
        await scheduled(me)
        await make_due(stopped, me, ago=2 * 86400)
        with monkeypatch.context() as back_then:
            back_then.setattr(alarms, "NOTICE", -3 * 86400)
            await ringing.set_alarms(stopped.store_of(me))
        last_walk = Put(TASK_CLOCKS, [(int(time.time()) - 3 * 86400,)])
        await engine.write("alarms", [last_walk], level=Level.QUORUM)
    async with running_site(engine, mail=MailSettings(relay=relay.url)) as site:
        me = through(site, me)
        await sent_copy(me)
        assert await ids_in(me, "inbox") == [id]


@embedded_only
async def test_a_far_timer_has_no_alarm_until_the_sweep_finds_it_near(site, me, monkeypatch):
    async def noted():
        rows = site.worker.engine.scan(ALARMS, level=Level.QUORUM)
        return [due async for _, (due, account, _) in rows if account == me.account.id]

    await snoozed(me)
    [job] = [job for job in site.service.runner.periodic_jobs if job.name == "alarms"]
    await job.run(me.account.id)
    assert await noted() == []
    monkeypatch.setattr(alarms, "HORIZON", 2 * YEAR)
    await job.run(me.account.id)
    [item] = await me.walk("/v1/snoozed")
    assert await noted() == [datetime.fromisoformat(item["snoozed_until"]).timestamp()]


@embedded_only
async def test_recovery_keeps_snoozes_and_gives_scheduled_mail_back(site, me):
    id, waiting = await snoozed(me), await scheduled(me)
    await recover(site.worker, me.account, Keep(tokens=True))
    assert [item["id"] for item in await me.walk("/v1/snoozed")] == [id]
    assert await ids_in(me, "drafts") == [waiting["id"]]
    [notice] = await me.walk(in_="inbox")
    assert notice["subject"] == "Back in Drafts: Plans"


async def test_a_queued_send_can_be_cancelled_until_somebody_has_it(engine):
    nowhere = MailSettings(relay=f"smtp://127.0.0.1:{free_port()}")
    async with quiet_site(engine) as stopped:
        me = await stopped.person()
        sent = await me.post("/v1/send", TO | {"bcc": [{"email": "hidden@x.test"}]})
        draft = await me.post(f"/v1/tasks/{sent['task']}/cancel", None)
        assert await me.post(f"/v1/tasks/{sent['task']}/cancel", None) == draft
    async with running_site(engine, mail=nowhere) as site:
        me = through(site, me)
        site.service.runner.run_soon(me.account.id, sent["task"])
        assert "cancelled" in (await me.finished(sent["task"]))["error"]
        back = await me.get(f"/v1/drafts/{draft['draft_id']}")
        assert [one["email"] for one in back["bcc"]] == ["hidden@x.test"]
        assert "delivery" not in back["message"]
        assert await ids_in(me, "all") == [sent["id"]]

        gone = await me.post("/v1/send", {"to": [{"email": me.account.address}]})
        await me.finished(gone["task"])
        late = await me.http.post(f"/v1/tasks/{gone['task']}/cancel")
        assert problem_of(late) == (409, "conflict")


async def test_tasks_are_listed_newest_first_by_page_kind_and_status(me):
    marking = {"select": {"in": "spam"}, "change": {"seen": True}}
    made = [(await me.post("/v1/batch", marking))["task"] for _ in range(3)]
    made.append((await me.post("/v1/send", TO))["task"])
    for task in made:
        await me.finished(task)
    listed = await me.walk("/v1/tasks", limit=3)
    assert [task["id"] for task in listed] == sorted(made, reverse=True)
    [send] = await me.walk("/v1/tasks", kind="send", status="done")
    assert (send["id"], send["result"]["recipients"][0]["status"]) == (made[-1], "sent")
    assert await me.walk("/v1/tasks", status="running") == []
    assert problem_of(await me.http.get("/v1/tasks?kind=other")) == (422, "invalid_request")


@embedded_only
async def test_a_cancel_that_shares_the_commit_of_the_sending_is_told_so(site, me, monkeypatch):
    waiting, enqueue, answers = await scheduled(me), sending.enqueue, []
    store, queues = site.store_of(me), committer_of(site.worker).queues

    async def line_up(plan):
        """While it is planned, the sending and then the cancel come to wait for the next commit."""
        if not answers:
            await until(lambda: any(SENT in each.folders for each in queues[store.account]))
            cancel = me.http.post(f"/v1/scheduled/{waiting['id']}/cancel")
            answers.append(asyncio.ensure_future(cancel))
            await until(lambda: len(queues[store.account]) > 1)

    async def behind_another_commit(*args):
        return (await asyncio.gather(commit(store, line_up, bulk=True), enqueue(*args)))[1]

    monkeypatch.setattr(sending, "enqueue", behind_another_commit)
    await make_due(site, me)
    await ring(site, me)
    await sent_copy(me)
    assert problem_of(await answers[0]) == (409, "conflict")


@embedded_only
async def test_filing_away_a_list_that_shows_a_scheduled_message_does_not_cancel_it(site, me):
    waiting, other = await scheduled(me), await me.add(letter())
    archive = {"change": {"folder": "archive"}}
    await me.finished((await me.post("/v1/batch", {"select": {"in": "all"}, **archive}))["task"])
    await me.post("/v1/batch", {"thread_ids": [waiting["thread_id"]], "in": "all", **archive})
    assert (await ids_in(me, "archive"), len(await timers_of(site, me))) == ([other["id"]], 1)
    trash = {"select": {"in": "all"}, "change": {"folder": "trash"}}
    await me.finished((await me.post("/v1/batch", trash))["task"])
    assert await timers_of(site, me) == []
