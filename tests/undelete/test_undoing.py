from contextlib import suppress
from itertools import count

import pytest

from mailstore.errors import StoreError
from mailstore.mail.storage.worker import Tuning, Worker
from mailstore.mail.writes import steps
from mailstore.service.bulk import selections, undoing
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import read_state, read_task
from tests.support.api import letter, problem_of, running_site
from tests.support.faults import FaultyEngine
from tests.support.rigs import fill, listed, quiet_site
from tests.support.stores import embedded_only
from tests.undelete.steps import done


async def changed(me, **batch):
    task = (await me.post("/v1/batch", {"select": {"in": "all"}, **batch}))["task"]
    assert (await me.finished(task))["status"] == "done"
    return task


async def filing(me):
    items = await me.walk(in_="all") + await me.walk(in_="trash")
    return {i["subject"]: (i["folder"], i["tags"], i["seen"], i["starred"]) for i in items}


async def lease_of(engine, me, task):
    id = me.account.id
    found, state = await read_task(engine, id, task), await read_state(engine, id, task)
    return await Lease.take(engine, id, found, state, 60)


async def varied(me):
    red, blue = await me.make("tag", "Red"), await me.make("tag", "Blue")
    ids = []
    for n in range(6):
        ids.append((await me.add(letter(str(n)), folder=("inbox", "archive")[n % 2]))["id"])
        await me.change(ids[-1], seen=n < 2, tags=[[], [red], [red, blue]][n % 3])
    return ids, red, blue


async def test_each_message_gets_its_own_filing_back_and_later_changes_stay(me):
    ids, red, blue = await varied(me)
    before = await filing(me)
    task = await changed(me, change={"folder": "trash", "seen": True, "tags": [blue]})
    await me.change(ids[0], starred=True, seen=False)
    await me.change(ids[1], folder="sent")
    await me.change(ids[2], folder="inbox")
    await me.change(ids[2], folder="trash")
    await me.delete(f"/v1/messages/{ids[3]}")

    assert (await done(me, f"/v1/tasks/{task}/undo"))["done"] == 6
    del before["3"]
    assert await filing(me) == before | {
        "0": ("inbox", [], False, True),
        "1": ("sent", [red], True, False),
        "2": ("trash", [red, blue], False, False),
    }

    await me.change(ids[4], seen=True)
    after = await filing(me)
    assert (await done(me, f"/v1/tasks/{task}/undo"))["done"] == 0
    assert await filing(me) == after


async def test_moves_are_undone_in_turn(me):
    await varied(me)
    before = await filing(me)
    tasks = [await changed(me, change={"folder": folder}) for folder in ("sent", "trash")]
    for task in reversed(tasks):
        await done(me, f"/v1/tasks/{task}/undo?returned=true")
    assert await filing(me) == before


async def test_a_bulk_destroy_is_undone(me):
    await varied(me)
    before = await filing(me)
    await done(me, f"/v1/tasks/{await changed(me, destroy=True)}/undo")
    assert await filing(me) == before


@embedded_only
async def test_a_change_of_many_commits_is_undone(engine):
    async with running_site(engine, tuning=Tuning(max_writes=1500)) as site:
        me = await site.person()
        await fill(site.store_of(me), 200, thread_size=2)
        before = await me.collections()
        task = await changed(me, change={"folder": "spam", "starred": True})
        state = await done(me, f"/v1/tasks/{task}/undo")
        assert (state["done"], state["total"]) == (200, 200)
        assert await me.collections() == before


@embedded_only
async def test_mail_whose_folder_is_gone_leaves_the_trash_for_the_inbox(me):
    folder = await me.make("folder", "Work")
    id = (await me.add(letter(), folder=folder))["id"]
    task = await changed(me, change={"folder": "trash"})
    await me.delete(f"/v1/collections/{folder}")
    await done(me, f"/v1/tasks/{task}/undo")
    assert await listed(me, "inbox") == [id]


@embedded_only
async def test_only_a_change_to_a_selection_can_be_undone(me):
    task = (await me.post("/v1/destroyed/erase", {"all": True}))["task"]
    assert problem_of(await me.http.post(f"/v1/tasks/{task}/undo")) == (409, "conflict")


@embedded_only
async def test_a_change_that_still_runs_is_stopped(engine):
    async with quiet_site(engine) as site:
        me = await site.person()
        await me.add(letter())
        task = (await me.post("/v1/batch", {"select": {"in": "all"}, "destroy": True}))["task"]
        await me.post(f"/v1/tasks/{task}/undo", None)
        with pytest.raises(undoing.Stopped):
            await selections.run(
                site.worker, site.service.indexer, await lease_of(engine, me, task)
            )
        assert len(await listed(me)) == 1


@embedded_only
@pytest.mark.parametrize("batch", [{"destroy": True}, {"change": {"folder": "trash"}}])
async def test_an_undo_that_is_killed_again_and_again_ends_right(engine, monkeypatch, batch):
    monkeypatch.setattr(steps, "STEP", 2)
    async with quiet_site(engine) as site:
        me = await site.person()
        await varied(me)
        before = await filing(me)
        task = (await me.post("/v1/batch", {"select": {"in": "all"}, **batch}))["task"]
        await selections.run(site.worker, site.service.indexer, await lease_of(engine, me, task))
        undo = (await me.post(f"/v1/tasks/{task}/undo", None))["task"]
        for step in count():
            faulty = FaultyEngine(engine)
            faulty.fail(step, times=1000)
            dying = Worker(faulty, tuning=Tuning(patience=0))
            with suppress(StoreError):
                await undoing.run(dying, await lease_of(engine, me, undo))
            await dying.settle()
            if not faulty.failed:
                break
        assert step > 5
        assert await filing(me) == before
        assert len(await listed(me)) == 6


async def test_a_move_is_undone_after_its_mail_was_destroyed_and_brought_back(me):
    ids, _, _ = await varied(me)
    before = await filing(me)
    trashing = await changed(me, change={"folder": "trash", "starred": True})
    for folder in ("spam", "trash"):
        await me.change(ids[0], folder=folder)
    for _ in range(2):
        emptying = await changed(me, select={"in": "trash"}, destroy=True)
        await done(me, f"/v1/tasks/{emptying}/undo")
    await done(me, f"/v1/tasks/{trashing}/undo")
    assert await filing(me) == before | {"0": ("trash", *before["0"][1:])}
