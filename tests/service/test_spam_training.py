"""What Rspamd is taught when mail is moved. A stand-in for its controller listens."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress

import pytest

from mailstore.errors import InvalidRequest
from mailstore.server.settings import MailSettings
from mailstore.service import spam_training
from mailstore.service.delivery import final
from tests.support import imap
from tests.support.api import letter, running_site
from tests.support.post import until
from tests.support.servers import free_port


class Controller:
    def __init__(self):
        self.lessons = []  # of a path and a subject
        self.is_answering = asyncio.Event()
        self.is_answering.set()

    async def serve(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            raw = await reader.readexactly(int(re.search(r"Content-Length: (\d+)", head)[1]))
            if "\r\nPassword: sesame\r\n" in head:
                self.lessons.append(
                    (head.split()[1], re.search(r"Subject: (\w+)", raw.decode())[1])
                )
            await self.is_answering.wait()
            status = b"500 No" if b"unlucky" in raw else b"200 OK"
            writer.write(b"HTTP/1.1 %b\r\nConnection: close\r\nContent-Length: 0\r\n\r\n" % status)
        writer.close()

    async def taught_before(self, person):
        """Lessons are given in order, so a last one shows that no other is still to come."""
        await person.change((await person.add(letter("last")))["id"], folder="spam")
        await until(lambda: ("/learnspam", "last") in self.lessons)
        return self.lessons[:-1]


@asynccontextmanager
async def taught(engine, **settings):
    rspamd = Controller()
    async with await asyncio.start_server(rspamd.serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        mail = MailSettings(rspamd=url, rspamd_password="sesame")
        async with running_site(engine, mail=mail, **settings) as site:
            yield site, rspamd


async def test_only_a_move_to_spam_or_back_to_a_folder_teaches(engine):
    async with taught(engine) as (site, rspamd):
        me = await site.person()
        await final.deliver(site.worker, me.account, letter("caught", X_Spam="Yes"), sender="")
        id = (await me.add(letter("offer")))["id"]
        for folder in ("archive", "spam", "inbox", "trash", "spam", "trash"):
            await me.change(id, folder=folder)
            await me.change(id, starred=folder == "spam")
        paths = ["/learnspam", "/learnham", "/learnspam"]
        assert await rspamd.taught_before(me) == [(path, "offer") for path in paths]


async def test_an_app_teaches_by_moving_or_copying_and_not_by_appending(engine):
    port = free_port()
    async with taught(engine, imap=f"127.0.0.1:{port}") as (site, rspamd):
        me, app = await site.person(), await imap.Client.connect(port)
        await app.ok(f"LOGIN {me.account.address} {me.token}")
        await app.append(letter("moved"))
        await app.append(letter("copied"), "Spam")
        for command in ("SELECT INBOX", "MOVE 1 Spam", "SELECT Spam", "COPY 1 INBOX"):
            await app.ok(command)
        await app.close()
        assert await rspamd.taught_before(me) == [("/learnspam", "moved"), ("/learnham", "copied")]


async def test_a_bulk_move_teaches_only_so_much(engine, monkeypatch):
    monkeypatch.setattr(spam_training, "PER_ACCOUNT", 3)
    async with taught(engine) as (site, rspamd):
        me = await site.person()
        ids = [(await me.add(letter(f"n{n}")))["id"] for n in range(5)]
        await me.post("/v1/batch", {"ids": ids, "change": {"folder": "spam"}})
        assert len(await rspamd.taught_before(await site.person())) == 3


async def test_a_move_succeeds_while_rspamd_hangs_and_lessons_go_on_after_it_fails(engine):
    async with taught(engine) as (site, rspamd):
        me = await site.person()
        rspamd.is_answering.clear()
        for subject in ("unlucky", "next"):
            await me.change((await me.add(letter(subject)))["id"], folder="spam")
        assert len(await me.walk(in_="spam")) == 2
        rspamd.is_answering.set()
        assert [subject for _, subject in await rspamd.taught_before(me)] == ["unlucky", "next"]


def test_a_controller_that_is_no_url_is_refused_at_the_start():
    with pytest.raises(InvalidRequest, match="--rspamd"):
        MailSettings(rspamd="127.0.0.1:11334").check()
