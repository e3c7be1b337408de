import asyncio
from contextlib import asynccontextmanager

import pytest

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.model import Scope
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.queue import commit
from mailstore.mime.parse import parse
from mailstore.server.settings import MailSettings
from mailstore.tasks.rows import look_up
from tests.support.accounts import fresh_address, hosted_address
from tests.support.api import letter, problem_of, running_site
from tests.support.post import Relay, until
from tests.support.servers import eventually


def to(*emails):
    return [{"email": email} for email in emails]


def outcomes(task):
    return {one["email"]: one["status"] for one in task["result"]["recipients"]}


@asynccontextmanager
async def person_at(engine, **settings):
    async with running_site(engine, mail=MailSettings(**settings)) as site:
        yield await site.person()


@pytest.fixture
async def site(engine, relay):
    async with running_site(engine, mail=MailSettings(relay=relay.url)) as site:
        yield site


async def send(person, **body):
    return await person.finished((await person.post("/v1/send", body))["task"])


async def attempted(person, task):
    async def has_fallen_short():
        state = await person.get(f"/v1/tasks/{task}")
        return state["error"] and state

    return await eventually(has_fallen_short)


async def test_mail_reaches_everyone_and_only_the_sender_sees_the_bcc(site, me, relay):
    friend = await site.person()
    body = {"to": to("a@x.test"), "cc": to(friend.account.address), "bcc": to("hidden@x.test")}
    sent = await me.post("/v1/send", body | {"subject": "Hi", "text": "Hello"})
    task = await me.finished(sent["task"])
    assert (task["status"], task["done"], task["total"], task["error"]) == ("done", 3, 3, None)

    [wire] = relay.received
    assert (wire.mail_from, wire.rcpt_tos) == (me.account.address, ["a@x.test", "hidden@x.test"])
    assert parse(wire.content).message_id == sent["message_id"]
    [received] = await friend.walk(in_="inbox")
    theirs = (await friend.http.get(f"/v1/messages/{received['id']}/raw")).content
    assert theirs.endswith(wire.content)
    assert b"hidden" not in theirs
    own = await me.get(f"/v1/messages/{sent['id']}")
    assert (own["folder"], own["seen"], own["bcc"][0]["email"]) == ("sent", True, "hidden@x.test")


async def test_accounts_here_need_no_relay_and_others_fail_without_one(engine):
    async with person_at(engine) as me:
        tagged = me.account.address.upper().replace("@", "+tag@")
        task = await send(me, to=to(me.account.address, tagged, "a@x.test"), subject="Hi")
        assert list(outcomes(task).values()) == ["sent", "sent", "failed"]
        subjects = sorted(message["subject"] for message in await me.walk(in_="inbox"))
        assert subjects == ["Hi", "Not delivered: Hi"]


async def test_reply_joins_the_thread_and_marks_the_original(me, relay):
    ids = {"Message_ID": "<2@a.test>", "References": "<1@a.test>"}
    original = await me.add(letter("Plans", Reply_To="list@x.test", **ids))
    sent = await me.post("/v1/send", {"reply_to_id": original["id"], "text": "Yes"})
    await me.finished(sent["task"])
    reply = parse(relay.received[0].content)
    assert (reply.subject, relay.recipients) == ("Re: Plans", ["list@x.test"])
    assert (reply.in_reply_to, reply.references) == (("2@a.test",), ("1@a.test", "2@a.test"))
    assert sent["thread_id"] == original["thread_id"]
    assert (await me.get(f"/v1/messages/{original['id']}"))["answered"]


async def test_forward_carries_what_is_not_replaced(me, relay):
    upload = (await me.http.post("/v1/uploads?name=a.bin", content=b"\0\1")).json()
    body = {"subject": "Plans", "text": "Secret", "attachments": [{"upload_id": upload["id"]}]}
    original = (await me.post("/v1/drafts", body))["message"]
    await send(me, to=to("a@x.test"), forward_id=original["id"])
    await send(me, to=to("a@x.test"), forward_id=original["id"], text="Cut", attachments=[])
    whole, cut = (parse(one.content) for one in relay.received)
    assert (whole.subject, whole.attachments[0].content) == ("Fwd: Plans", b"\0\1")
    assert whole.text.endswith("Secret")
    assert (cut.text, cut.attachments) == ("Cut", ())
    assert not (await me.get(f"/v1/messages/{original['id']}"))["answered"]


async def test_international_names_and_addresses_arrive(site, me, relay):
    local = await site.person(fresh_address("jörg").replace("@", "@ü"))
    people = [{"name": "李明", "email": "李@bücher.test"}, {"email": local.account.address}]
    assert (await send(me, to=people, subject="Grüße"))["status"] == "done"
    [wire] = relay.received
    assert (wire.rcpt_tos, wire.smtp_utf8) == (["李@xn--bcher-kva.test"], True)
    assert parse(wire.content).to[0].name == "李明"
    assert [message["subject"] for message in await local.walk()] == ["Grüße"]


async def test_line_break_makes_no_header_and_no_command(me, relay):
    extra = "\r\nBcc: thief@x.test"
    people = [{"name": f"Ann{extra}", "email": "a@x.test"}]
    text = "\n.\nMAIL FROM:<a@x.test>\r.\rRCPT TO:<thief@x.test>\r\n.\r\n"
    await send(me, to=people, subject=f"Hi{extra}", text=text)
    [wire] = relay.received
    assert (wire.rcpt_tos, parse(wire.content).bcc) == (["a@x.test"], ())
    refused = await me.http.post("/v1/send", json={"to": to("a@x.test>\r\nRCPT TO:<b@x.test")})
    assert problem_of(refused) == (422, "invalid_request")


async def test_sender_is_the_account_or_an_alias(site, me, relay, engine):
    alias, other = await hosted_address(engine), await site.person()
    await lifecycle.add_alias(engine, me.account.id, alias)
    await send(me, to=to("a@x.test"), **{"from": {"email": alias}})
    assert relay.received[0].mail_from == alias
    body = {"to": to("a@x.test"), "from": {"email": other.account.address}}
    assert problem_of(await me.http.post("/v1/send", json=body)) == (403, "forbidden")


async def test_token_that_may_only_send_cannot_forward_the_mailbox(site, me, engine):
    secret, _ = await tokens.issue(engine, me.account, scopes=frozenset([Scope.SEND]))
    body = {"to": to("a@x.test"), "forward_id": (await me.add(letter()))["id"]}
    assert problem_of(await site.client(secret).post("/v1/send", json=body)) == (403, "forbidden")


@pytest.mark.parametrize("body", [{}, {"to": []}, {"draft_id": "d1", "subject": "Both"}])
async def test_what_cannot_be_sent_is_refused(me, body):
    assert problem_of(await me.http.post("/v1/send", json=body)) == (422, "invalid_request")
    assert await me.walk() == []


async def test_draft_is_sent_once(me, relay):
    draft = await me.post("/v1/drafts", {"to": to("a@x.test"), "bcc": to("b@x.test")})
    body = {"draft_id": draft["id"]}
    answers = await asyncio.gather(*(me.http.post("/v1/send", json=body) for _ in range(3)))
    assert sorted(answer.status_code for answer in answers) == [202, 404, 404]
    await me.finished(min(answers, key=lambda answer: answer.status_code).json()["task"])
    assert relay.recipients == ["a@x.test", "b@x.test"]
    assert [message["folder"] for message in await me.walk()] == ["sent"]


async def test_repeat_gets_the_first_answer_and_counts_once(engine, relay):
    async with person_at(engine, relay=relay.url, daily_recipients=3) as me:
        draft = await me.post("/v1/drafts", {"to": to("b@x.test")})
        bodies = [{"to": to("a@x.test")}, {"draft_id": draft["id"]}, {"to": to("c@x.test")}]
        for key, body in enumerate(bodies):
            request = {"json": body, "headers": {"Idempotency-Key": str(key)}}
            first, again = [await me.http.post("/v1/send", **request) for _ in range(2)]
            assert (again.status_code, again.json()) == (202, first.json())
            await me.finished(first.json()["task"])
    assert relay.recipients == ["a@x.test", "b@x.test", "c@x.test"]


async def test_limits_keep_a_flood_from_the_relay(me, relay):
    many = to(*(f"p{n}@x.test" for n in range(100)))
    refused = await me.http.post("/v1/send", json={"to": many, "bcc": to("more@x.test")})
    assert problem_of(refused) == (413, "too_large")
    assert "100 recipients" in refused.text
    for _ in range(10):
        await send(me, to=many)
    refused = await me.http.post("/v1/send", json={"to": to("more@x.test")})
    assert problem_of(refused) == (429, "rate_limited")
    assert "1,000 recipients a day" in refused.text
    assert len(relay.recipients) == 1000


async def test_full_mailboxes_neither_send_nor_receive(site, me):
    full = await site.person(quota=10)
    refused = await full.http.post("/v1/send", json={"to": to("a@x.test")})
    assert problem_of(refused) == (507, "over_quota")
    task = await send(me, to=to(full.account.address))
    assert (task["status"], "full" in task["error"], await full.walk()) == ("failed", True, [])


async def test_quota_holds_for_a_send_that_shares_a_commit_with_background_work(site):
    full = await site.person(quota=10)

    async def until_the_send_is_in_line(plan):
        await until(lambda: committer_of(site.worker).queues[full.account.id])

    work = asyncio.create_task(commit(site.store_of(full), until_the_send_is_in_line, bulk=True))
    await until(lambda: full.account.id in committer_of(site.worker).queues)
    refused = await full.http.post("/v1/send", json={"to": to("a@x.test")})
    await work
    assert problem_of(refused) == (507, "over_quota")


@pytest.mark.slow
async def test_only_the_deferred_recipient_is_tried_again(me, relay):
    relay.refusals |= {"late@x.test": "451 Later", "nobody@x.test": "550 No such user"}
    body = {"to": to("a@x.test", "late@x.test", "nobody@x.test"), "subject": "Hi"}
    sent = await me.post("/v1/send", body)
    task = await attempted(me, sent["task"])
    assert list(outcomes(task).values()) == ["sent", "pending", "failed"]

    await me.delete(f"/v1/messages/{sent['id']}")
    relay.refusals.clear()
    task = await me.finished(sent["task"])
    assert (task["status"], relay.recipients) == ("failed", ["a@x.test", "late@x.test"])
    [notice] = await me.walk(in_="inbox")
    text = (await me.get(f"/v1/messages/{notice['id']}"))["text"]
    assert ("nobody@x.test" in text, "550 No such" in text, "late@" in text) == (True, True, False)


async def test_sender_is_told_when_the_relay_stays_down(engine):
    async with person_at(engine, relay=Relay().url, retry_hours=0) as me:
        assert outcomes(await send(me, to=to("a@x.test"), subject="Hi")) == {"a@x.test": "failed"}
        assert [m["subject"] for m in await me.walk(in_="inbox")] == ["Not delivered: Hi"]


@pytest.mark.slow
async def test_suspension_stops_what_is_queued(me, relay, engine):
    relay.refusals["a@x.test"] = "451 Later"
    sent = await me.post("/v1/send", {"to": to("a@x.test")})
    await attempted(me, sent["task"])
    await lifecycle.update(engine, me.account.id, suspended=True)

    async def has_failed():
        state = await look_up(engine, me.account.id, sent["task"])
        return state.status == "failed" and state

    assert "suspended" in (await eventually(has_failed)).error


async def test_task_belongs_to_its_account(site, me):
    task = (await me.post("/v1/send", {"to": to("a@x.test")}))["task"]
    assert problem_of(await (await site.person()).http.get(f"/v1/tasks/{task}"))[0] == 404
    await me.finished(task)
