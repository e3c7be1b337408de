"""Clients that stall hold nothing that others need, and are let go."""

import asyncio
import errno
import os
import tracemalloc
from contextlib import asynccontextmanager, closing, suppress

import pytest
import uvicorn

from mailstore.http import streaming
from mailstore.server import listening, process
from mailstore.server.connections import MAX_HEAD_BYTES, Connection
from mailstore.server.settings import MailSettings
from mailstore.smtp import session
from tests.support.api import letter, problem_of, running_site
from tests.support.post import lmtp, until
from tests.support.servers import eventually, free_port, serving

LARGE = letter(Content_Type="application/pdf") + bytes(5 << 20)


@asynccontextmanager
async def on_a_port(site, idle_seconds):
    """Gives a function that opens a connection and sends bytes, and the server's connections."""
    config = uvicorn.Config(
        site.app,
        http=Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        timeout_keep_alive=idle_seconds,
    )
    config.load()
    server, writers = uvicorn.Server(config), []
    bound, _ = listening.claim("127.0.0.1", 0)

    async def begin(data):
        reader, writer = await asyncio.open_connection(*bound.getsockname())
        writers.append(writer)
        writer.write(data)
        return reader, writer

    state = server.server_state
    loop = asyncio.get_running_loop()
    with closing(await loop.create_server(lambda: Connection(config, state, {}), sock=bound)):
        try:
            yield begin, state.connections
        finally:
            for writer in writers:
                writer.transport.abort()
            await until(lambda: not state.connections and not state.tasks)


def request(person, line, *headers):
    lines = [f"{line} HTTP/1.1", "Host: x", f"Authorization: Bearer {person.token}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


async def test_stalled_uploads_do_not_hold_up_their_account(site, me):
    head = request(me, "POST /v1/uploads", "Content-Length: 30000000", "Expect: 100-continue")
    async with on_a_port(site, 600) as (begin, _):
        for _ in range(30):
            reader, writer = await begin(head)
            assert b" 100 " in await reader.readline()
            writer.write(b"abc")
        assert (await me.add(LARGE))["size"] == len(LARGE)


async def test_stalled_downloads_hold_only_buffers(site, me):
    path = f"/v1/messages/{(await me.add(LARGE))['id']}/raw"
    async with on_a_port(site, 600) as (begin, _):
        tracemalloc.start()
        try:
            for _ in range(30):
                reader, _ = await begin(request(me, f"GET {path}"))
                assert b" 200 " in await reader.readline()
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert held < 30 * len(LARGE) / 3
        assert (await me.http.get(path)).content == LARGE


async def test_silent_and_stalled_connections_are_closed(site, me):
    download = request(me, f"GET /v1/messages/{(await me.add(LARGE))['id']}/raw")
    async with on_a_port(site, 0.5) as (begin, connections):
        silent, _ = await begin(b"")
        unfinished, _ = await begin(b"GET / HTTP/1.1\r\nHo")
        stalled, _ = await begin(download)
        await stalled.readline()
        await until(lambda: not connections)
        assert await silent.read() == await unfinished.read() == b""
        with suppress(ConnectionResetError):
            assert len(await stalled.read()) < len(LARGE)


async def test_endless_headers_are_refused(site):
    async with on_a_port(site, 600) as (begin, connections):
        await begin(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 16 * MAX_HEAD_BYTES)
        reader, _ = await begin(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b" 200 " in await reader.readline()
        await until(lambda: len(connections) == 1)


@pytest.mark.parametrize("path", ["/v1/uploads", "/v1/send"])
async def test_body_that_trickles_is_refused(me, monkeypatch, path):
    async def trickle():
        while True:
            yield b" "
            await asyncio.sleep(0.01)

    monkeypatch.setattr(streaming, "PATIENCE", 0.05)
    assert problem_of(await me.http.post(path, content=trickle())) == (408, "request_timeout")


async def test_idle_mail_server_is_told_and_let_go(engine, monkeypatch):
    monkeypatch.setattr(session, "PATIENCE", 0.05)
    port = free_port()
    async with running_site(engine, mail=MailSettings(lmtp=f"127.0.0.1:{port}")):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            assert (await reader.read()).endswith(b"421 4.4.2 Timed out\r\n")


async def test_large_mail_is_deferred_while_there_is_no_room_to_spool_it(engine, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    port = free_port()
    async with running_site(engine, mail=MailSettings(lmtp=f"127.0.0.1:{port}")) as site:
        me, large = await site.person(), letter(body="x" * 300_000)
        monkeypatch.setattr("tempfile.TemporaryFile", full)
        assert problem_of(await me.http.post("/v1/uploads", content=large)) == (503, "unavailable")
        async with lmtp(port) as mx:
            assert await mx.deliver(large, me.account.address) == [452]
            assert await mx.deliver(letter(), me.account.address) == [250]


async def test_running_out_of_descriptors_is_logged(monkeypatch, caplog):
    def exhausted(*_):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", exhausted)
        watch = asyncio.create_task(process.watch_descriptors())
        await asyncio.sleep(0)
    watch.cancel()
    assert "Out of file descriptors" in caplog.text


@pytest.mark.slow
async def test_workers_free_the_port_when_their_supervisor_is_killed(tmp_path):
    async with serving(str(tmp_path / "store"), "--workers", 2) as server:
        server.process.kill()

        async def is_refused():
            try:
                _, writer = await asyncio.open_connection("127.0.0.1", server.port)
            except ConnectionError:
                return True
            writer.transport.abort()
            return False

        await eventually(is_refused)
