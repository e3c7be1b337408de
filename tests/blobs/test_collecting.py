"""Collection takes all that nothing needs and nothing else, wherever a worker dies or pauses."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

from mailstore.admin.collecting import collect
from mailstore.engines.buckets.directory import Directory
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.destroyed import erasing
from tests.support.api import running_site
from tests.support.blobs import (
    destroy,
    embedded_store,
    file_of,
    raw_of,
    rows_about_blobs,
    sweep,
    with_files,
)
from tests.support.faults import READS, WRITES, Killed
from tests.support.imap import Client
from tests.support.servers import eventually, free_port

RAW = with_files(file_of(20_000))
PREPARED = prepare_raw(RAW, received_at=0)


class Stepped:
    """An engine that awaits `interrupt` before its n-th step, of those in the object store too."""

    def __init__(self, engine, n, interrupt):
        self._engine, self._left, self._interrupt = engine, n, interrupt
        self._is_busy = False

    @property
    def was_interrupted(self):
        return self._left < 0

    async def run(self, work):
        with pytest.MonkeyPatch.context() as patch:
            for name in ("put", "delete"):
                patch.setattr(Directory, name, self._step(getattr(Directory, name)))
            return await work(Worker(self))

    def __getattr__(self, name):
        found = getattr(self._engine, name)
        return self._step(found) if name in READS + WRITES else found

    def _step(self, call):
        async def step(*args, **options):
            self._left -= 1
            if self._left == -1:
                await self._interrupt()
            return await call(*args, **options)

        return step


def at_each_step(engine, interrupt):
    for n in count():
        yield (stepped := Stepped(engine, n, interrupt))
        if not stepped.was_interrupted:
            assert n > 8
            return


async def die():
    raise Killed


def saving_for(person):
    return lambda worker: bodies.save(AccountStore(worker, person.account.id), [PREPARED])


async def assert_nothing_is_left(site, bucket):
    for days in (0, 8):
        await sweep(site, *site.people, days_ahead=days)
    assert bucket.sizes() == {}
    assert await rows_about_blobs(site.worker.engine) == []


@embedded_store
async def test_what_a_killed_writer_left_is_freed_and_no_more(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        me, you = await site.person(), await site.person()
        for is_shared in (False, True):
            yours = is_shared and await you.add(RAW)
            for stepped in at_each_step(site.worker.engine, die):
                with suppress(Killed):
                    await stepped.run(saving_for(me))
                for days in (0, 8):
                    await sweep(site, me, days_ahead=days)
                assert len(directory_bucket.sizes()) == is_shared
        assert await raw_of(you, yours) == RAW
        await destroy(you, yours)
        await assert_nothing_is_left(site, directory_bucket)


@embedded_store
async def test_a_killed_collector_is_taken_up_by_the_next(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        me = await site.person()
        for stepped in at_each_step(site.worker.engine, die):
            await destroy(me, await me.add(RAW))
            await site.worker.settle()
            with suppress(Killed):
                await stepped.run(lambda worker: collect(worker, me.account.id))
            again = await me.add(RAW)
            await sweep(site, me)
            assert await raw_of(me, again) == RAW
            await destroy(me, again)
            await assert_nothing_is_left(site, directory_bucket)


async def test_a_collector_that_pauses_never_takes_a_new_holders_blob(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        me, you, added = await site.person(), await site.person(), []

        async def deliver():
            added.append(await you.add(RAW))

        for stepped in at_each_step(site.worker.engine, deliver):
            await bodies.discard(site.store_of(me), await saving_for(me)(site.worker))
            await stepped.run(lambda worker: collect(worker, me.account.id))
            if added:
                assert await raw_of(you, added[0]) == RAW
                await destroy(you, added.pop())
                await sweep(site, you)
        await assert_nothing_is_left(site, directory_bucket)


async def test_a_writer_that_pauses_outlasts_any_collector(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        me, you = await site.person(), await site.person()
        mine, yours = site.store_of(me), site.store_of(you)

        async def collect_by_a_wrong_clock():
            for _ in range(2):
                await sweep(site, me, you, days_ahead=3650)

        for stepped in at_each_step(site.worker.engine, collect_by_a_wrong_clock):
            await bodies.discard(yours, await saving_for(you)(site.worker))
            (body,) = await stepped.run(saving_for(me))
            assert await bodies.load(mine, body) == RAW
            await bodies.discard(mine, [body])
            await sweep(site, me, you)
        await assert_nothing_is_left(site, directory_bucket)


async def test_workers_that_store_a_new_file_at_once_share_it(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        people = [await site.person() for _ in range(3)]
        await asyncio.gather(*(saving_for(each)(Worker(site.worker.engine)) for each in people))
        assert len(directory_bucket.sizes()) == 1
        await assert_nothing_is_left(site, directory_bucket)


async def test_a_worker_that_dies_before_it_discards_leaves_no_blob(
    site_with, directory_bucket, monkeypatch
):
    async with site_with(directory_bucket) as site:
        me = await site.person()
        message = await me.add(RAW)
        await sweep(site, me)
        monkeypatch.setattr(bodies, "discard", lambda *_: asyncio.sleep(0))
        await destroy(me, message)
        await assert_nothing_is_left(site, directory_bucket)


@embedded_store
async def test_a_copy_and_kept_mail_hold_their_blobs(site_with, directory_bucket):
    port = free_port()
    async with site_with(directory_bucket, imap=f"127.0.0.1:{port}") as site:
        site.worker.undelete_days = 30
        me, client = await site.person(), await Client.connect(port)
        await me.add(RAW)
        for command in (f'LOGIN {me.account.address} "{me.token}"', "SELECT INBOX", "COPY 1 INBOX"):
            await client.ok(command)
        await client.close()
        for message in await me.walk():
            assert await raw_of(me, message) == RAW
            await destroy(me, message)
        for days in (0, 8, 16):
            await sweep(site, me, days_ahead=days)
        assert len(directory_bucket.sizes()) == 1
        site.worker.undelete_days = 0
        await erasing.expire(site.worker, me.account.id)
        await assert_nothing_is_left(site, directory_bucket)


@embedded_store
async def test_a_forward_keeps_its_file_as_a_draft_and_in_the_queue(site_with, directory_bucket):
    async with site_with(directory_bucket) as site:
        me, you = await site.person(), await site.person()
        original = await me.add(RAW)
        forward = {"forward_id": original["id"], "to": [{"email": you.account.address}]}
        draft = await me.post("/v1/drafts", forward)
        await destroy(me, original)
        await sweep(site, me, days_ahead=8)
        sent = await me.post("/v1/send", {"draft_id": draft["id"]})
        await destroy(me, sent)
        await sweep(site, me, days_ahead=8)
        assert await you.walk() == []
        async with running_site(site.worker.engine) as other:
            other.service.runner.run_soon(me.account.id, sent["task"])
            (received,) = await eventually(lambda: you.walk(**{"in": "inbox"}))
        (file,) = (await you.get(f"/v1/messages/{received['id']}"))["attachments"]
        download = await you.http.get(f"/v1/messages/{received['id']}/attachments/{file['id']}")
        assert download.content == file_of(20_000)
        assert len(directory_bucket.sizes()) == 1
