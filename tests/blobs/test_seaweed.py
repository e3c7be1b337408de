"""Against a real object store, with a real kill between each pair of writes."""

import asyncio
import multiprocessing
import signal
from itertools import count

import pytest

from mailstore.admin import collecting
from mailstore.admin.checking.checker import check
from mailstore.mail.storage.blobs import attachment, terms
from mailstore.mail.storage.worker import AccountStore
from tests.admin.backups.conftest import worker_on
from tests.blobs import steps
from tests.support.blobs import file_of, with_files
from tests.support.rigs import quiet_site
from tests.support.seaweed import KEYS, seaweed
from tests.support.servers import PATIENCE

pytestmark = pytest.mark.slow

SHARED = file_of(10_000)


async def raws_of(person):
    ids = [message["id"] for message in await person.walk()]
    return [(await person.http.get(f"/v1/messages/{id}/raw")).content for id in ids]


async def test_a_kill_at_any_step_loses_no_part_and_leaves_none_behind(tmp_path, monkeypatch):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("mailstore.engines.buckets.bucket.PATIENCE", PATIENCE)
    monkeypatch.setattr(collecting, "GRACE", 0)
    processes, directory, seeds = (
        multiprocessing.get_context("forkserver"),
        tmp_path / "store",
        count(1),
    )
    processes.set_forkserver_preload([steps.__name__])
    async with (
        seaweed(tmp_path / "seaweed") as (url, bucket),
        worker_on(directory) as worker,
        quiet_site(worker.engine, undelete_days=0) as site,
    ):
        engine = worker.engine
        await attachment.attach(site.worker, url)
        ada, bob = await site.person(), await site.person()
        await bob.add(bobs := with_files(SHARED))
        store = AccountStore(site.worker, ada.account.id)

        async def objects():
            return [each["path"] for each in await bucket.list("blobs").collect_async()]

        async def erase():
            for message in await ada.walk():
                await ada.delete(f"/v1/messages/{message['id']}")
            await site.worker.settle()

        async def is_killed(work, last_write):
            raw = with_files(SHARED, file_of(10_000, next(seeds)))
            if work is not steps.store_mail:
                await terms.set_closed(engine, work is steps.move_out)
                await ada.add(raw)
                await terms.set_closed(engine, work is steps.move_in)
            if work is steps.collect:
                await erase()
            arguments = work, str(directory), store.account, raw, last_write, KEYS
            process = processes.Process(target=steps.run, args=arguments)
            await asyncio.to_thread(process.start)
            await asyncio.to_thread(process.join)
            assert process.exitcode in (0, -signal.SIGKILL)

            possible = {steps.store_mail: ([], [raw]), steps.collect: ([],)}.get(work, ([raw],))
            assert await raws_of(ada) in possible
            await work(store, raw)
            await terms.set_closed(engine, False)
            await steps.collect(store, raw)
            assert await raws_of(ada) == possible[-1]
            assert not (await check(store)).differences
            if work in (steps.move_out, steps.move_in):
                assert len(await objects()) == 1 + (work is steps.move_out)

            await erase()
            for _ in ("suspect", "free"):
                await steps.collect(store, raw)
            assert (await objects(), await raws_of(bob)) == (shared, [bobs])
            return process.exitcode != 0

        assert len(shared := await objects()) == 1
        for work in (steps.store_mail, steps.move_out, steps.move_in, steps.collect):
            last_write = 1
            while await is_killed(work, last_write):
                last_write += 1
            assert last_write > 5, work
