"""SIGTERM: what has begun is finished, and nothing new is taken."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from mailstore.engines.connect import open_engine
from tests.support.api import Person, letter, new_account
from tests.support.post import Relay, lmtp, until
from tests.support.servers import PATIENCE, eventually, free_port, serving

pytestmark = pytest.mark.slow


@pytest.fixture
async def store(tmp_path):
    engine = await open_engine(url := str(tmp_path / "store"))
    account, token = await new_account(engine)
    await engine.close()
    return url, account.address, token


async def refusal_at(port):
    async def refuses():
        try:
            _, writer = await asyncio.open_connection("127.0.0.1", port)
        except ConnectionError:
            return True
        writer.transport.abort()
        return False

    await eventually(refuses)


@pytest.mark.parametrize("workers", [1, 2])
async def test_uploads_and_deliveries_finish_and_streams_end(store, workers, tmp_path, capfd):
    (url, address, token), mail_port = store, free_port()
    (temporary := tmp_path / "temporary").mkdir()
    flags = ("--workers", workers, "--lmtp", f"127.0.0.1:{mail_port}")
    flags += ("--metrics", f"127.0.0.1:{free_port()}")
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        server = await enter(serving(url, *flags, env={"TMPDIR": str(temporary)}))
        http = await enter(server.client(token))
        events = await enter(http.stream("GET", "/v1/events"))
        idle, busy = await enter(lmtp(mail_port)), await enter(lmtp(mail_port))
        await busy.begin(address)
        assert await busy.command("DATA") == 354
        answers, upload = await asyncio.open_connection("127.0.0.1", server.port)
        stack.callback(upload.close)
        head = f"POST /v1/messages HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
        upload.write(
            f"{head}Expect: 100-continue\r\nContent-Length: {len(letter())}\r\n\r\n".encode()
        )
        assert b" 100 " in await answers.readuntil(b"\r\n\r\n")

        server.process.terminate()
        await refusal_at(server.port)
        assert b"id: " in await events.aread()
        upload.write(letter())
        assert b" 201 " in await answers.readline()
        await refusal_at(mail_port)
        busy.writer.write(letter("Late") + b".\r\n")
        assert [await busy.reply(), await busy.reply(), await idle.reply()] == [250, 421, 421]
        assert await asyncio.to_thread(server.process.wait, PATIENCE) == 0

    logged = map(json.loads, capfd.readouterr().err.splitlines())
    assert [line["message"] for line in logged] == ["Delivered"]
    assert list(temporary.iterdir()) == []
    async with serving(url) as server, server.client(token) as http:
        assert (await http.get("/v1/messages")).json()["total"] == 2


async def test_a_task_that_cannot_finish_is_handed_to_the_next_server(store):
    class Stalling(Relay):
        asked = 0

        async def handle_RCPT(self, server, session, envelope, address, options):
            self.asked += 1
            if self.asked == 1:
                await asyncio.Event().wait()
            return await super().handle_RCPT(server, session, envelope, address, options)

    url, _, token = store
    async with Stalling().running() as relay:
        async with serving(url, "--relay", relay.url) as server, server.client(token) as http:
            sent = await Person(None, token, http).post("/v1/send", {"to": [{"email": "a@x.test"}]})
            await until(lambda: relay.asked)
        assert server.process.returncode == 0
        async with serving(url, "--relay", relay.url) as server, server.client(token) as http:
            assert (await Person(None, token, http).finished(sent["task"]))["status"] == "done"
    assert relay.recipients == ["a@x.test"]
