"""Mail through an object store, as its users see it."""

import asyncio
import os
from dataclasses import replace

import pytest

from mailstore.engines.buckets.directory import Directory
from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level
from mailstore.mail.model.chunks import CHUNK_BYTES
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.recipes import BLOCK_BYTES
from mailstore.mail.storage import bodies, relocation
from mailstore.mail.storage.blobs import attachment
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.deferred import replaying
from tests.support.api import problem_of, running_site
from tests.support.blobs import (
    destroy,
    embedded_store,
    file_of,
    raw_of,
    rows_about_blobs,
    sweep,
    with_files,
)
from tests.support.faults import FaultyEngine
from tests.support.outages import Replicated
from tests.support.rigs import at_servers, quiet_site
from tests.support.servers import eventually, serving


async def test_a_file_is_stored_once_until_its_last_holder_goes(site_with, any_bucket):
    async with site_with(any_bucket) as site:
        file, people = file_of(400_000), [await site.person() for _ in range(3)]
        raws = [with_files(file), with_files(file, width=64), with_files(file, ending=b"\n")]
        added = await asyncio.gather(*(p.add(raw) for p, raw in zip(people, raws, strict=True)))
        assert [message["size"] for message in added] == list(map(len, raws))
        for person, raw, message in zip(people, raws, added, strict=True):
            await sweep(site, *people, days_ahead=400)
            (size,) = any_bucket.sizes().values()
            assert size < len(file) + 200
            assert await raw_of(person, message) == raw
            await destroy(person, message)
        await sweep(site, *people)
        assert any_bucket.sizes() == {}
        assert await rows_about_blobs(site.worker.engine) == []


@embedded_store
async def test_storing_does_the_same_whether_or_not_another_has_the_file(
    site_with, directory_bucket, monkeypatch
):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(file), fsync(file)))
    prepared, done = prepare_raw(with_files(file_of(50_000)), received_at=0), []
    async with site_with(directory_bucket) as site:
        for person in [await site.person(), await site.person()]:
            engine = FaultyEngine(site.worker.engine)
            synced.clear()
            await bodies.save(AccountStore(Worker(engine), person.account.id), [prepared])
            done.append((engine.calls, len(synced)))
    assert done[0] == done[1]
    assert done[0][1] == 4  # the file, and each folder above it


@embedded_store
async def test_a_range_reads_only_its_blocks(site_with, directory_bucket, monkeypatch):
    raw, spans, get = with_files(file_of(3_000_000)), [], Directory.get
    async with site_with(directory_bucket) as site:
        store = site.store_of(await site.person())
        (body,) = await bodies.save(store, [prepare_raw(raw, received_at=0)])
        monkeypatch.setattr(Directory, "get", lambda *call: spans.append(call[2]) or get(*call))
        wanted = range(2_000_000, 2_000_100)
        assert [piece async for piece in bodies.stream(store, body, wanted)] == [
            raw[wanted.start : wanted.stop]
        ]
    (span,) = spans
    assert len(span) < CHUNK_BYTES + BLOCK_BYTES


@embedded_store
async def test_a_damaged_blob_is_never_served_and_holds_up_nothing(site_with, directory_bucket):
    raw = with_files(file_of(50_000))
    async with site_with(directory_bucket) as site, quiet_site(site.worker.engine) as other:
        me = await site.person()
        message = await me.add(raw)
        await me.add(with_files(text="A walrus."))
        (path,) = (directory_bucket.path / key for key in directory_bucket.sizes())
        good = path.read_bytes()
        for damage in (good[:9000] + bytes([good[9000] ^ 1]) + good[9001:], good[:-1], b""):
            path.write_bytes(damage)
            answer = await me.http.get(f"/v1/messages/{message['id']}/raw")
            assert problem_of(answer) == (503, "unavailable")
            assert "damaged" in answer.text
        elsewhere = replace(me, http=other.client(me.token))
        assert (await elsewhere.get("/v1/messages", q="walrus"))["total"] == 1
        await me.add(raw)  # which mends it
        assert await raw_of(me, message) == raw


@embedded_store
async def test_a_stored_body_moves_out_in_place(own_engine, directory_bucket):
    raw = with_files(file_of(600_000))
    async with quiet_site(own_engine) as site:
        store = site.store_of(await site.person())
        (body,) = await bodies.save(store, [prepared := prepare_raw(raw, received_at=0)])
        assert await relocation.move_out(store, body) == 0
        await attachment.attach(other := Worker(own_engine), directory_bucket.url)
        moving = AccountStore(other, store.account)
        assert await relocation.move_out(moving, body) > len(prepared.body) - 1500
        assert await relocation.move_out(moving, body) == 0
        assert await bodies.load(store, body) == raw  # by a worker that was never given the URL


@embedded_store
async def test_mail_that_is_deferred_goes_out_once_it_is_applied(
    own_engine, directory_bucket, monkeypatch
):
    monkeypatch.setattr(replaying, "PAUSE", 0.05)
    store, raw = Replicated(own_engine), with_files(file_of(50_000))
    async with running_site(store, read_level=Level.ONE, write_level=Level.ONE) as site:
        await attachment.attach(site.worker, directory_bucket.url)
        me = await site.person()
        earlier = await me.add(other := with_files(file_of(50_000, seed=1)))
        await site.worker.settle()
        store.up = 1
        assert (await me.http.post("/v1/messages", content=raw)).status_code == 202
        assert await raw_of(me, earlier) == other
        store.up = 3

        async def is_listed():
            return len(await me.walk()) == 2

        await eventually(is_listed)
        assert len(directory_bucket.sizes()) == 2
        for days in (0, 30):
            await sweep(site, me, days_ahead=days)
        assert {await raw_of(me, message) for message in await me.walk()} == {raw, other}


@pytest.mark.slow
async def test_a_server_finds_the_object_store_without_being_told(tmp_path, directory_bucket):
    store, raw = str(tmp_path / "store"), with_files(file_of(50_000))
    engine = await open_engine(store)
    async with (
        serving(store, "--blobs", directory_bucket.url) as told,
        serving(store) as untold,
        at_servers(engine, told, untold) as (here, there),
    ):
        message = await here.add(raw)
        told.kill()
        assert await raw_of(there, message) == raw
        await there.add(with_files(file_of(50_000, seed=1)))
    await engine.close()
    assert len(directory_bucket.sizes()) == 2
