import asyncio
import smtplib

import pytest

from mailstore.admin.checking import orphans
from mailstore.engines.port import DeleteRange, Level
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.mail import RECEIPTS
from mailstore.server.settings import MailSettings
from mailstore.service.deferred import replaying
from tests.service.levels.conftest import ONE
from tests.support.api import TINY, letter, problem_of, running_site
from tests.support.servers import eventually, free_port


def task_of(answer):
    assert answer.status_code == 202, answer.text
    return answer.json()["task"]


async def add(person, raw, key=None, **params):
    headers = ONE | ({"Idempotency-Key": key} if key else {})
    return await person.http.post("/v1/messages", content=raw, params=params, headers=headers)


async def change(person, id, **change):
    return await person.http.patch(f"/v1/messages/{id}", json=change, headers=ONE)


async def subjects(person, **params):
    return sorted(item["subject"] for item in await person.walk(**params))


async def test_a_low_level_commits_while_there_is_a_quorum(store, me):
    store.up = 2
    assert (await add(me, letter())).status_code == 201


async def test_deferred_mail_arrives_once_and_in_order(store, me):
    store.up = 1
    assert problem_of(await me.http.post("/v1/messages", content=letter())) == (503, "unavailable")
    raws = [letter(f"Number {n}") for n in range(55)]
    tasks = [task_of(await add(me, raw, received_at="2020-01-01T00:00:00Z")) for raw in raws]
    waiting = await me.http.get(f"/v1/tasks/{tasks[0]}", headers=ONE)
    assert waiting.json()["status"] == "running"
    store.up = 2
    assert (await me.finished(tasks[-1]))["status"] == "done"
    items = await me.walk(order="asc")
    assert [(await me.http.get(f"/v1/messages/{i['id']}/raw")).content for i in items] == raws


async def test_deferred_changes_commit_in_order_of_acceptance(store, me):
    one, other = await me.add(letter("One")), await me.add(letter("Other"))
    store.up = 1
    task_of(await change(me, one["id"], folder="trash", seen=True))
    missing = task_of(await change(me, one["id"] + "00", seen=True))
    batch = {"ids": [one["id"], other["id"]], "change": {"folder": "spam", "starred": True}}
    task_of(await me.http.post("/v1/batch", json=batch, headers=ONE))
    last = task_of(await change(me, one["id"], folder="archive"))
    store.up = 3
    await me.finished(last)
    assert "There is no such message" in (await me.finished(missing))["error"]
    (archived,) = await me.walk(in_="archive")
    assert (archived["id"], archived["seen"], archived["starred"]) == (one["id"], True, True)
    assert await subjects(me, in_="spam") == ["Other"]


async def test_other_writes_are_refused_and_nonsense_is_not_deferred(store, me):
    id = (await me.add(letter()))["id"]
    store.up = 1
    for refused in (
        await me.http.delete(f"/v1/messages/{id}", headers=ONE),
        await me.http.post("/v1/batch", json={"ids": [id], "destroy": True}, headers=ONE),
        await me.http.post("/v1/collections", json={"kind": "tag", "name": "A"}, headers=ONE),
    ):
        assert problem_of(refused) == (503, "unavailable")
    assert problem_of(await change(me, id, folder="spam", restore=True))[0] == 422
    assert problem_of(await add(me, letter(), folder="starred"))[0] == 422


@pytest.mark.parametrize("outlasts_receipts", [False, True])
async def test_mail_whose_first_attempt_committed_is_not_added_again(store, me, outlasts_receipts):
    await me.get("/v1/messages")
    store.fall(after="compare_and_set")
    task = task_of(await add(me, letter("Once")))
    if outlasts_receipts:
        async with running_site(store.engine) as other:  # finishes the commit, and replays nothing
            await other.client(me.token).get("/v1/messages")
        await store.engine.write(me.account.id, [DeleteRange(RECEIPTS)], level=Level.QUORUM)
    store.up = 3
    await replaying.replay(Worker(store), me.account.id, Level.ALL)
    assert (await me.finished(task))["status"] == "done"
    assert await subjects(me) == ["Once"]


async def test_a_change_whose_first_attempt_committed_does_not_undo_a_later_one(store, site, me):
    id = (await me.add(letter()))["id"]
    store.fall(after="compare_and_set")
    task = task_of(await change(me, id, starred=True))
    async with running_site(store.engine) as other:
        await other.client(me.token).patch(f"/v1/messages/{id}", json={"starred": False})
    store.up = 3
    await me.finished(task)
    assert not (await me.get(f"/v1/messages/{id}"))["starred"]


async def test_a_key_gives_the_same_task_and_later_the_message(store, me):
    store.up = 1
    task = task_of(await add(me, letter("Once"), "key"))
    assert task_of(await add(me, letter("Once"), "key")) == task
    assert problem_of(await add(me, letter("Another"), "key")) == (409, "conflict")
    store.up = 3
    await me.finished(task)
    assert [(await add(me, letter("Once"), "key")).json()] == await me.walk()


async def test_accepted_mail_is_kept_whatever_would_have_refused_it(store, site):
    person = await site.person(quota=100)
    await add(person, letter("First"), "key")
    folder = await person.make("folder", "Gone")
    await person.delete(f"/v1/collections/{folder}")
    store.up = 1
    task = task_of(await add(person, letter("Second", body="x" * 500), "key", folder=folder))
    store.up = 3
    assert (await person.finished(task))["status"] == "done"
    assert await subjects(person, in_="inbox") == ["First", "Second"]


async def test_workers_that_never_saw_the_writes_replay_them_side_by_side(store):
    async with running_site(store) as gone:
        person = await gone.person()
        gone.people.clear()
        store.up = 1
        tasks = [task_of(await add(person, letter(f"Number {n}"))) for n in range(8)]
    store.up = 3
    async with running_site(store, tuning=TINY) as first, running_site(store, tuning=TINY):
        person.http = first.client(person.token)
        first.people.append(person)
        assert {(await person.finished(task))["status"] for task in tasks} == {"done"}
        assert await subjects(person) == [f"Number {n}" for n in range(8)]


async def test_repair_leaves_the_body_of_deferred_mail(store, site, me, monkeypatch):
    monkeypatch.setattr(orphans, "GRACE", -10)
    store.up = 1
    task = task_of(await add(me, letter("Kept")))
    assert await orphans.remove_orphans(AccountStore(Worker(store.engine), me.account.id)) == 0
    store.up = 3
    assert (await me.finished(task))["status"] == "done"


async def test_lmtp_defers_mail_and_bounces_none_without_a_quorum(store):
    port = free_port()

    def send(recipient):
        with smtplib.LMTP("127.0.0.1", port, "test") as lmtp:
            try:
                lmtp.sendmail("ann@example.org", [recipient], letter("Parked"))
            except smtplib.SMTPRecipientsRefused as refusal:
                return refusal.recipients[recipient][0]
        return 250

    post = MailSettings(lmtp=f"127.0.0.1:{port}")
    async with running_site(store, write_level=Level.ONE, mail=post) as site:
        person = await site.person()
        assert await asyncio.to_thread(send, "nobody@example.net") == 550
        store.up = 1
        assert await asyncio.to_thread(send, "nobody@example.net") == 451
        assert [await asyncio.to_thread(send, person.account.address) for _ in "ab"] == [250, 250]
        store.up = 3
        assert await eventually(lambda: subjects(person)) == ["Parked"]
