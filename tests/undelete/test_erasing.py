import secrets
import time
from contextlib import suppress
from email.message import EmailMessage
from functools import partial
from itertools import count

import pytest

from loadtest.harness.filling import import_prepared
from mailstore.admin.checking import orphans
from mailstore.admin.checking.checker import check
from mailstore.engines.port import Delete, Level
from mailstore.errors import StoreError
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.undelete import DESTROYED_INDEX, DESTROYED_MAIL
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.service.composing import address_book
from mailstore.service.delivery import webhook
from mailstore.service.destroyed import erasing
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import TaskState, new_task, put_task
from tests.support.api import TINY, letter, problem_of
from tests.support.faults import FaultyEngine
from tests.support.rigs import fill, listed, quiet_site
from tests.support.stores import embedded_only
from tests.undelete.steps import destroy, erase_all, kept, subjects, tables_with

DAY = 86400


def secret(marker, n):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = f"{marker} <{marker}@x.test>", f"{marker} {n}"
    mail.set_content(marker)
    mail.add_attachment(f"{marker} in a file", filename="notes.txt")
    return bytes(mail)


async def announce(store, summary):
    """A webhook's event that has been posted."""
    task = new_task(webhook.KIND, summary)
    await store.engine.write(store.account, [put_task(task)], level=Level.QUORUM)
    await (await Lease.take(store.engine, store.account, task, TaskState(), 60)).finish("done")


@pytest.mark.parametrize("way", ["on purpose", "by time", "never kept"])
@embedded_only
async def test_nothing_of_erased_mail_remains_in_any_table(engine, way, monkeypatch):
    monkeypatch.setattr(address_book, "_STEP", 2)
    marker, days = f"zq{secrets.token_hex(4)}", 0 if way == "never kept" else 14
    async with quiet_site(engine, tuning=TINY, undelete_days=days) as site:
        me = await site.person()
        store, indexer = site.store_of(me), site.service.indexer
        raws = [*(secret(marker, n) for n in range(14)), letter("Stays", body="walrus")]
        one_pack = [(prepare_raw(raw, received_at=0), MessageState()) for raw in raws]
        await import_prepared(store, one_pack)
        await Upkeep(store, Sizes()).cover(16, {})
        add = partial(me.http.post, "/v1/messages", headers={"Idempotency-Key": "k"})
        await announce(store, (await add(content=(last := secret(marker, 99)))).content)
        await Upkeep(store, Sizes()).catch_up({})
        await indexer.read_files(me.account.id)
        await me.get("/v1/addresses")
        ids = await listed(me, q=marker)
        assert await tables_with(engine, marker) >= {
            *("headers", "messages", "outlines", "threads", "collection_index", "rulers"),
            *("search_runs", "search_tail", "file_texts", "address_books", "receipts", "tasks"),
        }

        await destroy(me, *ids)
        if way == "on purpose":
            await erase_all(store)
        else:
            now = time.time
            with monkeypatch.context() as later:
                later.setattr(time, "time", lambda: now() + days * DAY + 1)
                await erasing.expire(site.worker, me.account.id)
        await indexer.close()
        await site.worker.settle()
        assert await tables_with(engine, marker) == set()
        assert await subjects(me, "inbox") == ["Stays"]
        assert problem_of(await add(content=last)) == (404, "not_found")


@embedded_only
async def test_erasing_a_draft_takes_its_earlier_versions_out_of_the_index(engine):
    marker = f"zq{secrets.token_hex(4)}"
    async with quiet_site(engine) as site:
        me = await site.person()
        store, draft = site.store_of(me), await me.post("/v1/drafts", {"text": marker})
        await Upkeep(store, Sizes()).cover(2, {})
        assert "search_runs" in await tables_with(engine, marker)
        await me.http.put(f"/v1/drafts/{draft['id']}", json={"text": "Second thoughts"})
        await me.delete(f"/v1/drafts/{draft['id']}")
        await erase_all(store)
        await site.service.indexer.close()
        await site.worker.settle()
        assert await tables_with(engine, marker) == set()


async def test_mail_and_folders_are_kept_for_the_whole_period(engine, monkeypatch):
    async with quiet_site(engine, undelete_days=2) as site:
        me, now = await site.person(), time.time
        await destroy(me, (await me.add(letter()))["id"])
        await me.delete(f"/v1/collections/{await me.make('folder', 'Work')}")
        for days, left in ((1.99, 1), (2.01, 0)):
            with monkeypatch.context() as later:
                later.setattr(time, "time", lambda days=days: now() + days * DAY)
                due = await erasing.expire(site.worker, me.account.id)
            assert len(await kept(me)) == left
            assert len((await me.get("/v1/destroyed/folders"))["items"]) == left
            assert due == pytest.approx(now() + (2 if left else 4.01) * DAY, abs=600)


@embedded_only
async def test_an_erasure_that_is_killed_is_finished_by_the_sweep(engine):
    async with quiet_site(engine) as site:
        me = await site.person()
        for step in count(0, 4):
            marker = f"zq{secrets.token_hex(4)}"
            await destroy(me, (await me.add(letter(marker)))["id"])
            faulty = FaultyEngine(engine)
            faulty.fail(step, times=1000)
            dying = Worker(faulty)
            with suppress(StoreError):
                await erase_all(AccountStore(dying, me.account.id))
            await dying.settle()
            if await kept(me):
                await erase_all(site.store_of(me))
            await erasing.expire(site.worker, me.account.id)
            assert await tables_with(engine, marker) == set()
            if not faulty.failed:
                break
        assert step > 12


async def test_a_repair_leaves_the_bodies_of_kept_mail(engine, monkeypatch):
    monkeypatch.setattr(orphans, "GRACE", -60)
    async with quiet_site(engine) as site:
        me = await site.person()
        id = (await me.add(raw := letter()))["id"]
        await destroy(me, id)
        report = await check(site.store_of(me), repair=True)
        assert (report.mended, report.bodies_removed) == ([], 0)
        back = await me.post(f"/v1/destroyed/{id}/undelete", None)
        assert (await me.http.get(f"/v1/messages/{back['id']}/raw")).content == raw


@embedded_only
@pytest.mark.parametrize(
    ("lost", "finding", "left"),
    [
        (Delete(DESTROYED_INDEX, [(0,)]), "destroyed_index lacks", 3),
        (Delete(DESTROYED_INDEX, [(-1,)]), "totals of destroyed mail", 3),
        (Delete(DESTROYED_MAIL, [(2,)]), "stray entry", 2),
    ],
)
async def test_the_checker_finds_and_mends_damage_to_what_is_kept(engine, lost, finding, left):
    async with quiet_site(engine) as site:
        me = await site.person()
        store = site.store_of(me)
        await destroy(me, *await fill(store, 3))
        await engine.write(me.account.id, [lost], level=Level.QUORUM)
        assert finding in (await check(store)).differences[0]
        assert (await check(store, repair=True)).differences == []
        assert (await me.get("/v1/destroyed"))["total"] == len(await kept(me)) == left
