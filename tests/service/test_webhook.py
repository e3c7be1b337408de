import asyncio
import json
from base64 import b64encode
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level
from mailstore.errors import InvalidRequest
from mailstore.mail.storage.worker import Worker
from mailstore.server.settings import MailSettings
from mailstore.service.delivery.final import deliver
from tests.support.api import Person, letter, new_account, running_site
from tests.support.outages import Replicated
from tests.support.post import lmtp, until
from tests.support.receivers import assert_as_described, is_genuine
from tests.support.servers import free_port, mailstore, serving

KEY = b"0123456789abcdef"
SECRET = "whsec_" + b64encode(KEY).decode()


@dataclass
class Receiver:
    account_id: str = ""  # a shared store may hold the events of other tests too
    port: int = field(default_factory=free_port)
    statuses: list = field(default_factory=list)  # its first answers; then 204
    requests: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/hook"

    @asynccontextmanager
    async def running(self):
        async with await asyncio.start_server(self.answer, "127.0.0.1", self.port):
            yield self

    async def answer(self, reader, writer):
        lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[1:-1]
        headers = {name.lower(): value for name, value in (one.split(": ", 1) for one in lines)}
        body, status = await reader.readexactly(int(headers["content-length"])), 204
        if json.loads(body)["account"]["id"] == self.account_id:
            self.requests.append((headers, body))
            status = self.statuses.pop(0) if self.statuses else 204
        writer.write(b"HTTP/1.1 %d X\r\nContent-Length: 0\r\nConnection: close\r\n\r\n" % status)
        writer.close()


@asynccontextmanager
async def hooked(engine, receiver):
    post = MailSettings(webhook=receiver.url, webhook_secret=SECRET)
    async with receiver.running(), running_site(engine, mail=post) as site:
        person = await site.person()
        receiver.account_id = person.account.id
        yield person


async def test_new_mail_is_posted_signed_with_its_summary_and_a_draft_is_not(engine):
    async with hooked(engine, receiver := Receiver()) as me:
        await me.post("/v1/drafts", {})
        summary = await me.add(letter("Grüße"))
        await until(lambda: receiver.requests)
    [(headers, body)] = receiver.requests
    event = json.loads(body)
    assert (event["message"], event["account"]["address"]) == (summary, me.account.address)
    assert_as_described(headers, body)
    assert is_genuine(KEY, headers, body)
    assert not is_genuine(KEY, headers, body + b" ")


@pytest.mark.slow
async def test_refused_event_is_posted_again_under_the_same_id(engine):
    async with hooked(engine, receiver := Receiver(statuses=[500, 302])) as me:
        await me.add(letter())
        await until(lambda: len(receiver.requests) == 3)
    assert len({(headers["webhook-id"], body) for headers, body in receiver.requests}) == 1


@pytest.mark.slow
async def test_event_survives_a_kill_right_after_the_delivery(store_url, engine):
    account, token = await new_account(engine)
    receiver, port = Receiver(account.id), free_port()
    flags = ("--lmtp", f"127.0.0.1:{port}", "--webhook", receiver.url)
    env = {"MAILSTORE_WEBHOOK_SECRET": SECRET}
    async with serving(store_url, *flags, env=env) as server, lmtp(port) as mx:
        assert await mx.deliver(letter(), account.address) == [250]
        server.kill()
    async with (
        receiver.running(),
        serving(store_url, *flags, env=env) as server,
        server.client(token) as http,
    ):
        [(_, body)] = await until(lambda: receiver.requests)
        assert [json.loads(body)["message"]] == await Person(account, token, http).walk()


@pytest.mark.slow
async def test_deferred_mail_that_recovery_commits_is_posted(tmp_path):
    engine = await open_engine(store := str(tmp_path / "store"))
    account, _ = await new_account(engine)
    degraded = Replicated(engine)
    degraded.up = 1
    await deliver(Worker(degraded), account, letter("Parked"), sender="", level=Level.ONE)
    await asyncio.to_thread(mailstore, "recover", "--store", store)
    receiver = Receiver(account.id)
    post = MailSettings(webhook=receiver.url, webhook_secret=SECRET)
    async with receiver.running(), running_site(engine, mail=post):
        [(_, body)] = await until(lambda: receiver.requests)
    await engine.close()
    assert json.loads(body)["message"]["subject"] == "Parked"


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("127.0.0.1/hook", SECRET),
        ("ftp://127.0.0.1/hook", SECRET),
        ("http://127.0.0.1:port/hook", SECRET),
        ("http://127.0.0.1/hook", None),
        ("http://127.0.0.1/hook", "whsec_not base64"),
    ],
)
def test_webhook_that_cannot_work_is_refused_before_starting(url, secret):
    with pytest.raises(InvalidRequest, match="webhook"):
        MailSettings(webhook=url, webhook_secret=secret).check()
