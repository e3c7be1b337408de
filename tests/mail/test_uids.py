"""What the model test cannot reach of the operations by UID: faults, time and recovery."""

import asyncio
import time
from contextlib import suppress
from itertools import count

import pytest
from pyroaring import BitMap

from mailstore.admin.recovery import renew_epoch
from mailstore.engines.port import DeleteRange
from mailstore.mail.model.folders import FlagChange
from mailstore.mail.model.uids import Flags, uid_validity_of
from mailstore.mail.model.values import ARCHIVE, INBOX, TRASH
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import Tuning
from mailstore.schema.tables.mail import LEDGER, MESSAGES, RECEIPTS
from mailstore.schema.tables.tasks import TASKS
from mailstore.service import folders
from mailstore.service.bulk import retention
from mailstore.service.by_uid import folder_reads, folder_writes
from tests.admin.test_checking import plant, stored
from tests.support.api import letter, running_site
from tests.support.faults import FaultyEngine, Killed
from tests.support.rigs import fill, listed, quiet_site, through, totals
from tests.support.stores import embedded_only
from tests.undelete.steps import erase

SMALL_COMMITS = Tuning(max_writes=90, patience=0.001)


async def flag_deleted(access, folder, *uids, action="add"):
    change = FlagChange(action, Flags(deleted=True))
    await folder_writes.store_flags(access, folder, BitMap(uids), change)


async def finish_tasks(site, me):
    await heads.current(site.store_of(me))
    for id, *_ in await stored(site.store_of(me), TASKS):
        site.service.runner.run_soon(me.account.id, id)
        assert (await through(site, me).finished(id))["status"] == "done"


@pytest.mark.slow
@embedded_only
async def test_copy_whose_worker_dies_at_any_point_is_whole_or_nothing(engine):
    faulty, outcomes = FaultyEngine(engine), set()
    async with (
        quiet_site(faulty, tuning=SMALL_COMMITS) as dying,
        running_site(engine, tuning=SMALL_COMMITS) as heir,
    ):
        for call in count(0, 7):
            me = await heir.person()
            await fill(heir.store_of(me), 8)
            access = await dying.access_of(me)
            faulty.fail(call, after=call % 2 > 0, times=10_000, error=Killed)
            with suppress(Killed):
                await folder_writes.copy(access, INBOX, BitMap(range(1, 9)), ARCHIVE)
            await dying.worker.settle()
            failed = faulty.failed
            faulty.reset()
            left = (await totals(me)).get("archive", 0)
            await finish_tasks(heir, me)
            outcomes.add((0 < left < 8, (await totals(me)).get("archive", 0)))
            if not failed:
                break
    assert outcomes == {(False, 0), (True, 8), (False, 8)}


async def test_copy_is_not_made_again_by_a_task_that_runs_days_later(engine):
    async with quiet_site(engine, tuning=SMALL_COMMITS) as site:
        me = await site.person()
        await fill(site.store_of(me), 8)
        await folder_writes.copy(await site.access_of(me), INBOX, BitMap(range(1, 9)), ARCHIVE)
        assert await stored(site.store_of(me), TASKS)
        await plant(site.store_of(me), DeleteRange(RECEIPTS))
        async with running_site(engine, tuning=SMALL_COMMITS) as later:
            await finish_tasks(later, me)
        assert (await totals(me))["archive"] == 8


async def test_shared_body_stays_until_its_last_message_goes(site, me):
    await me.add(raw := letter())
    access = await site.access_of(me)
    for _ in range(2):
        await folder_writes.copy(access, INBOX, BitMap([1]), ARCHIVE)
    for id in (await listed(me))[::-1]:
        assert (await me.http.get(f"/v1/messages/{id}/raw")).content == raw
        await me.delete(f"/v1/messages/{id}")
        await erase(me, all=True)
    assert await stored(site.store_of(me), LEDGER, MESSAGES.name) == []


async def test_workers_that_race_give_each_uid_once(engine):
    async with quiet_site(engine) as one, quiet_site(engine) as two:
        me = await one.person()
        await me.add(letter())
        accesses = [await site.access_of(me) for site in (one, two)] * 3
        placed = await asyncio.gather(
            *(folder_writes.copy(access, INBOX, BitMap([1]), ARCHIVE) for access in accesses)
        )
        assert sorted(uid for each in placed for uid in each.uids) == [1, 2, 3, 4, 5, 6]


async def test_trash_that_is_flagged_as_deleted_is_still_purged(site, me):
    await me.add(letter(), folder="trash")
    access = await site.access_of(me)
    await flag_deleted(access, TRASH, 1)
    await retention.purge(site.worker, 0, me.account.id)
    assert not (await folder_reads.open_folder(access, TRASH)).uids


async def test_mail_that_is_flagged_as_deleted_suggests_nobody(site, me):
    async def suggested():
        return {item["email"] for item in (await me.get("/v1/addresses", prefix="b"))["items"]}

    access = await site.access_of(me)
    for name in ("bea", "ben", "ben"):
        await me.add(letter(sender=f"{name}@example.org"))
    await flag_deleted(access, INBOX, 1)
    assert await suggested() == {"ben@example.org"}
    await flag_deleted(access, INBOX, 1, action="remove")
    await flag_deleted(access, INBOX, 2)
    assert await suggested() == {"bea@example.org", "ben@example.org"}
    await flag_deleted(access, INBOX, 3)
    assert await suggested() == {"bea@example.org"}
    await folder_writes.expunge(access, INBOX)
    assert await suggested() == {"bea@example.org"}


async def test_recovery_raises_every_uid_validity_past_any_that_was_given(site, me):
    async def validities():
        tree = await folders.tree(await site.access_of(me))
        return [uid_validity_of(folder, tree.head) for folder in tree.folders.values()]

    await me.add(letter(), folder=await me.make("folder", "Work"))
    await me.add(letter())
    before = [*await validities(), time.time()]
    for _ in range(2):
        await renew_epoch(site.store_of(me))
        after = await validities()
        assert len(after) == 7
        assert min(after) > max(before)
        before = after
