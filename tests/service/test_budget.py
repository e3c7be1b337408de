import asyncio
from contextlib import AsyncExitStack

import pytest

from mailstore.errors import Unavailable
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.mail.storage import budget
from mailstore.mail.storage.budget import FREE_BYTES, Budget
from mailstore.server.settings import MailSettings
from mailstore.service.admission import Admission
from tests.support.api import letter, problem_of, running_site
from tests.support.post import lmtp
from tests.support.servers import free_port

LARGE = 30 << 20
TEXT = "word\r\n" * (FREE_BYTES // 5)  # enough to need room, and a file


async def test_large_mail_goes_one_at_a_time_and_accounts_take_turns():
    shared, events = Budget(), []

    async def work(account):
        async with shared.for_mail(account, LARGE):
            events.append(account)
            await asyncio.sleep(0)
            events.append(".")

    await asyncio.gather(*map(work, "aaaaabb"))
    assert "".join(events) == "a.a.b.a.b.a.a."


async def test_ordinary_mail_does_not_wait_for_large_mail():
    shared, entered = Budget(), []
    async with shared.for_mail("a", MAX_MESSAGE_BYTES), shared.for_mail("b", 1 << 20):
        entered.append("b")
    assert entered == ["b"]


async def test_one_who_gives_up_leaves_the_queue_and_takes_no_room(monkeypatch):
    monkeypatch.setattr(budget, "PATIENCE", 0)
    shared = Budget()
    async with shared.for_mail("a", LARGE):
        with pytest.raises(Unavailable):
            await shared.for_mail("b", LARGE).__aenter__()
        async with shared.for_mail("c", MAX_MESSAGE_BYTES - LARGE):
            pass
    async with shared.for_mail("b", 2 * MAX_MESSAGE_BYTES):
        pass


async def test_searches_that_wait_for_large_mail_do_not_keep_it_from_ending():
    shared, admission = Budget(), Admission()

    async def search():
        async with shared.for_search("a", LARGE):
            return "found"

    async def deliver():
        async with shared.for_mail("a", LARGE):
            await asyncio.sleep(0)  # in which the searches take every place
            return await admission.run("a", lambda: asyncio.sleep(0, "stored"))

    done = await asyncio.gather(deliver(), *(admission.run("a", search) for _ in range(30)))
    assert done == ["stored", *["found"] * 30]


async def test_every_way_in_and_out_needs_room(engine, monkeypatch):
    port, raw = free_port(), letter(body=TEXT)
    settings = MailSettings(lmtp=f"127.0.0.1:{port}")
    async with running_site(engine, mail=settings) as site, AsyncExitStack() as stack:
        me, mx = await site.person(), await stack.enter_async_context(lmtp(port))
        message = await me.add(raw)
        path, to = f"/v1/messages/{message['id']}", [{"email": me.account.address}]
        upload = (await me.http.post("/v1/uploads", content=raw)).json()["id"]
        draft = (await me.post("/v1/drafts", {"to": to, "text": TEXT}))["id"]
        assert (await me.get(f"/v1/drafts/{draft}"))["text"].count("word") == TEXT.count("word")
        thread = f"/v1/threads/{message['thread_id']}?view=full"
        assert (await me.http.get(thread)).json()["messages"] == [await me.get(path)]

        monkeypatch.setattr(budget, "PATIENCE", 0)
        for _ in range(2):
            await stack.enter_async_context(site.service.budget.for_mail("other", 4 << 20))
        reads = [path, f"{path}/raw", f"{path}/html", f"{path}/attachments/1", thread]
        reads.append(f"/v1/messages?view=full&ids={message['id']}")
        sends = [
            {"to": to, "attachments": [{"upload_id": upload}]},
            {"to": to, "forward_id": message["id"]},
            {"to": to, "attachments": [{"source_id": message["id"], "whole": True}]},
            {"draft_id": draft},
        ]
        answers = await asyncio.gather(
            *map(me.http.get, [*reads, f"/v1/drafts/{draft}"]),
            *(
                me.http.post(path, content=raw)
                for path in ("/v1/messages", "/v1/uploads", "/v1/send/raw")
            ),
            *(me.http.post("/v1/send", json=body) for body in sends),
            me.http.post("/v1/drafts", json=sends[0]),
        )
        assert set(map(problem_of, answers)) == {(503, "unavailable")}
        assert await mx.deliver(raw, me.account.address) == [451]
        assert await mx.deliver(letter(), me.account.address) == [250]


async def test_large_json_needs_room_before_it_is_parsed(site, monkeypatch):
    monkeypatch.setattr(budget, "PATIENCE", 0)
    async with site.service.budget.for_request("other", 5 << 20):
        answer = await site.client().post("/v1/send", json={"text": TEXT})
    assert problem_of(answer) == (503, "unavailable")
