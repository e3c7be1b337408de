import time

import pytest

from mailstore.server.settings import MailSettings
from mailstore.tasks import marks
from tests.support.api import letter, problem_of, running_site
from tests.support.faults import FaultyEngine
from tests.support.post import hours_ago
from tests.support.servers import eventually

LATER, UNKNOWN = "451 Later", "550 No such user"


@pytest.fixture
async def site(engine, relay):
    async with running_site(engine, mail=MailSettings(relay=relay.url)) as site:
        yield site


async def send(me, *emails):
    return await me.post("/v1/send", {"to": [{"email": e} for e in emails], "subject": "Hi"})


async def delivery(me, sent, status):
    """The state of the copy, once it has that status."""

    async def has_it():
        state = (await me.get(f"/v1/messages/{sent['id']}"))["delivery"]
        return state["status"] == status and state

    return await eventually(has_it)


async def notices(me, count):
    """The subject and text of each, oldest first, once there are that many."""

    async def are_there():
        found = await me.walk(in_="inbox", order="asc")
        return len(found) >= count and found

    whole = [await me.get(f"/v1/messages/{one['id']}") for one in await eventually(are_there)]
    return [(message["subject"], message["text"]) for message in whole]


async def test_state_outlasts_the_task_and_follows_the_message(me, relay, engine):
    relay.refusals["gone@x.test"] = UNKNOWN
    good, bad = await send(me, "a@x.test"), await send(me, "a@x.test", "gone@x.test")
    for sent in (good, bad):
        await me.finished(sent["task"])
    await marks.unfinished(engine, me.account.id, time.time() + 11 * 86400)
    assert problem_of(await me.http.get(f"/v1/tasks/{bad['task']}")) == (404, "not_found")

    await me.change(bad["id"], folder="archive")
    assert [one["delivery"] for one in await me.walk(in_="sent")] == [
        {"status": "sent", "recipients": 1, "sent": 1, "unsent": []}
    ]
    gone = {"email": "gone@x.test", "status": "failed", "detail": f"The relay answered: {UNKNOWN}"}
    assert [one["delivery"] for one in await me.walk(in_="archive")] == [
        {"status": "failed", "recipients": 2, "sent": 1, "unsent": [gone]}
    ]
    assert "delivery" not in await me.add(letter(), folder="sent")


@pytest.mark.slow
async def test_stuck_mail_is_delayed_until_it_goes_out(me, relay):
    relay.refusals["a@x.test"] = LATER
    sent = await send(me, "a@x.test")
    assert LATER in (await delivery(me, sent, "delayed"))["unsent"][0]["detail"]
    state = (await me.get("/v1/collections"))["state"]
    relay.refusals.clear()
    await me.finished(sent["task"])
    await delivery(me, sent, "sent")
    assert (await me.get("/v1/changes", since=state))["messages"]["updated"] == [sent["id"]]
    assert await me.walk(in_="inbox") == []


@pytest.mark.slow
async def test_each_refusal_is_reported_at_once_and_for_its_own_recipient(me, relay):
    relay.refusals |= {"first@x.test": UNKNOWN, "second@x.test": LATER}
    sent = await send(me, "fine@x.test", "first@x.test", "second@x.test")
    await notices(me, 1)
    unsent = (await delivery(me, sent, "failed"))["unsent"]
    assert [one["status"] for one in unsent] == ["failed", "delayed"]

    relay.refusals["second@x.test"] = UNKNOWN
    await me.finished(sent["task"])
    named = [[w for w in text.split() if "@" in w] for _, text in await notices(me, 2)]
    assert named == [["first@x.test"], ["second@x.test"]]


@pytest.mark.slow
async def test_sender_is_told_once_of_a_delay_of_four_hours(me, relay):
    relay.refusals["late@x.test"] = LATER
    with hours_ago(3.9):
        young = await send(me, "late@x.test")
    with hours_ago(4):
        old = await send(me, "fine@x.test", "late@x.test")
    await notices(me, 1)
    relay.refusals["late@x.test"] = "451 Still later"

    async def was_tried_again():
        return "Still" in ((await me.get(f"/v1/tasks/{old['task']}"))["error"] or "")

    await eventually(was_tried_again)
    relay.refusals.clear()
    for sent in (young, old):
        assert (await me.finished(sent["task"]))["status"] == "done"
    [(subject, text)] = await notices(me, 1)
    assert (subject, "late@" in text, "fine@" in text) == ("Delayed: Hi", True, False)


async def test_state_names_the_worst_few_of_many_recipients(me, relay):
    emails = [f"p{n}@x.test" for n in range(30)]
    relay.refusals |= dict.fromkeys(emails[2:], "550 " + "No. " * 100)
    sent = await send(me, *emails)
    await me.finished(sent["task"])
    state = await delivery(me, sent, "failed")
    assert (state["recipients"], state["sent"], len(state["unsent"])) == (30, 2, 20)
    [(_, text)] = await notices(me, 1)
    assert [word for word in text.split() if "@" in word] == emails[2:]


async def test_crash_of_an_attempt_is_shown_and_ends_in_a_notice(engine):
    class Crashing(FaultyEngine):
        async def slice(self, table, *args, **options):
            if table.name == "parcels":
                raise ValueError
            return await self.engine.slice(table, *args, **options)

    async with running_site(Crashing(engine), mail=MailSettings(retry_hours=0)) as site:
        me = await site.person()
        sent = await send(me, me.account.address)
        await me.finished(sent["task"])
        assert "error of its own" in (await delivery(me, sent, "failed"))["unsent"][0]["detail"]
        assert [subject for subject, _ in await notices(me, 1)] == ["Not delivered: Hi"]
