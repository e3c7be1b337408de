"""Mail that an earlier release stored comes to read as new mail does."""

from dataclasses import replace

import pytest

from loadtest.harness.filling import import_prepared
from mailstore.admin.checking.checker import check
from mailstore.errors import Unavailable
from mailstore.mail.commit.queue import commit
from mailstore.mail.model import derived
from mailstore.mail.model.preparing import prepare
from mailstore.mail.model.values import ARCHIVE, INBOX, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies, heads
from mailstore.mail.writes import by_uid
from mailstore.mime.message import Address
from mailstore.mime.parse import parse
from mailstore.service.bulk import rederiving
from tests.support.api import TINY, letter
from tests.support.rigs import NEW_YEAR_2020, quiet_site

KETTLE = [
    letter("Case 7: Kettle", sender="zed@example.org", In_Reply_To="<k@x>", body="Noted."),
    letter("Kettle", sender="ann@example.org", Message_ID="<k@x>", body="It leaks."),
    letter("Re: Kettle", sender="bob@example.org", In_Reply_To="<k@x>", body="Mine too."),
    letter("Toaster", sender="cat@example.org", In_Reply_To="<k@x>", body="It smokes."),
]


@pytest.fixture
async def site(engine, monkeypatch):
    monkeypatch.setattr(rederiving, "BLOCK", 2)
    async with quiet_site(engine, tuning=TINY) as site:
        yield site


async def store_misread(store, raws):
    """As a release would that found no text and no ids, and the wrong sender and files."""
    wrong = {"text": "", "in_reply_to": (), "sender": Address(None, "?"), "has_attachments": True}
    found = [
        (
            prepare(raw, replace(parse(raw), **wrong), received_at=NEW_YEAR_2020 + n),
            MessageState(seen=n % 2 == 0),
        )
        for n, raw in enumerate(raws)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(derived, "VERSION", derived.VERSION - 1)
        await import_prepared(store, found)


async def seen_by_mail_apps(store):
    async def look(snapshot):
        records = await snapshot.records(range(1, snapshot.head.next_message))
        inbox = await snapshot.collection(INBOX)
        states = [(r.state.uid, r.state.modseq, r.state.seen) for r in records.values()]
        return states, inbox.uid_next, inbox.highest_modseq

    return (await read(store, look))[0]


async def previews(person, **params):
    return [message["preview"] for message in await person.walk(sort="sender", **params)]


async def test_summaries_sort_keys_and_threads_are_made_again(site, me):
    store = site.store_of(me)
    await store_misread(store, KETTLE)
    await site.service.indexer.periodic_job(store.account)
    before, state = await seen_by_mail_apps(store), str((await heads.current(store)).state)
    assert (await previews(me), len(await me.walk("/v1/threads"))) == ([""] * 4, 4)
    assert (await check(store)).differences == []

    [job] = [job for job in site.service.runner.periodic_jobs if "derivation" in job.name]
    await job.run(store.account)

    by_sender = ["It leaks.", "Mine too.", "It smokes.", "Noted."]
    assert await previews(me) == await previews(me, q="from:example.org") == by_sender
    threads = await me.walk("/v1/threads")
    assert [(t["count"], t["has_attachments"]) for t in threads] == [(1, False), (3, False)]
    assert len(await me.walk("/v1/threads", q="kettle")) == 1
    assert await seen_by_mail_apps(store) == before
    assert len((await me.get("/v1/changes", since=state))["messages"]["updated"]) == 4


async def test_it_resumes_meets_new_copies_and_reads_no_body_twice(site, me, monkeypatch):
    store, loaded, load_each = site.store_of(me), [], bodies.load_each
    await store_misread(store, KETTLE)

    def failing_once(store, records):
        loaded.append([record.number for record in records])
        if len(loaded) == 2:
            raise Unavailable("The store is away.")
        return load_each(store, records)

    monkeypatch.setattr(bodies, "load_each", failing_once)
    with pytest.raises(Unavailable):
        await rederiving.rederive(site.worker, store.account)
    await commit(store, lambda plan: by_uid.copy(INBOX, ARCHIVE, [4], plan))
    await me.add(letter("New"))
    await rederiving.rederive(site.worker, store.account)
    head = await heads.current(store)
    await rederiving.rederive(site.worker, store.account)

    assert loaded == [[1, 2], [3, 4], [3, 4], [5]]
    assert await heads.current(store) == head
    assert await previews(me, in_="archive") == ["It smokes."]
    monkeypatch.undo()


async def test_no_thread_grows_past_its_limit(site, me):
    store = site.store_of(me)
    replies = [letter("Re: Kettle", In_Reply_To="<k@x>", body=str(n)) for n in range(5)]
    await store_misread(store, [KETTLE[1], *replies])
    await rederiving.rederive(site.worker, store.account)
    counts = [thread["count"] for thread in await me.walk("/v1/threads")]
    assert (max(counts), sum(counts)) == (TINY.thread_size, 6)


async def test_a_draft_stays_one(site, me, monkeypatch):
    draft = await me.post("/v1/drafts", {"subject": "Soon", "text": "Not yet."})
    before = await me.walk(in_="drafts")
    monkeypatch.setattr(derived, "VERSION", derived.VERSION + 1)
    await rederiving.rederive(site.worker, me.account.id)
    assert await me.walk(in_="drafts") == before
    assert (await me.get(f"/v1/drafts/{draft['id']}"))["subject"] == "Soon"
