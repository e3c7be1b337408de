"""The server's own periodic jobs, as the sweep runs them."""

import time

import pytest

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import INBOX, TRASH, MessageState
from mailstore.mail.storage import bodies, heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.search import SEARCH_TAIL
from mailstore.schema.tables.tasks import TASKS
from mailstore.server.settings import Settings
from mailstore.server.wiring import new_service
from mailstore.service.deferred import accepting, rows
from mailstore.service.deferred.writes import DeferredAddition
from mailstore.tasks import marks, sweeps
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import TaskState, new_task, put_task
from tests.support.api import letter, new_account
from tests.support.faults import FaultyEngine

HOUR = 3600
DAY = 24 * HOUR


@pytest.fixture
async def store(own_store_url):
    """An account with mail in the inbox and the trash, from a worker that does not index."""
    worker = Worker(await open_engine(own_store_url))
    account, _ = await new_account(worker.engine)
    store = AccountStore(worker, account.id)
    for folder in (INBOX, TRASH):
        await add(store, folder)
    yield store
    await worker.close()


@pytest.fixture
async def sweep_after(store, monkeypatch):
    """Lets time pass, sweeps in another worker, and gives the tables that it read."""
    engine = FaultyEngine(store.engine)
    service = new_service(Worker(engine), {}, Settings(store="", trash_days=2))

    async def sweep_after(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)
        engine.reset()
        await sweeps.sweep(engine, service.runner.periodic_jobs)
        return [call.table for call in engine.calls if call.table != "task_clocks"]

    await sweep_after(0)
    yield sweep_after
    await service.runner.stop()
    await service.indexer.close()
    await service.worker.settle()


async def add(store, folder):
    await accepting.add(store, prepare_raw(letter(), received_at=0), MessageState(folder), None)


async def indexed(store):
    return len(await store.engine.slice(SEARCH_TAIL, store.account, level=Level.QUORUM))


async def test_trash_is_not_read_again_until_some_of_it_expires(store, sweep_after):
    usage = (await heads.current(store)).usage
    assert await sweep_after(HOUR) == ["task_marks"]
    await add(store, INBOX)
    assert "members" not in await sweep_after(HOUR)
    await sweep_after(2 * DAY)
    assert (await heads.current(store)).usage == usage


async def test_mail_that_no_worker_indexed_is_indexed(store, sweep_after):
    assert await indexed(store) == 2
    await add(store, INBOX)
    await sweep_after(HOUR)
    assert await indexed(store) == 3


async def test_deferred_write_without_a_note_is_committed(store, sweep_after):
    (body,) = await bodies.save(store, [prepare_raw(letter(), received_at=0)])
    write = DeferredAddition(state=MessageState(INBOX), received_at=0, body=body)
    id = await rows.next_id(store, rows.new_operation(), time.time())
    put = rows.put_deferred(rows.DeferredWrite(id, "key", b"", write))
    await store.engine.write(store.account, [put], level=Level.QUORUM)
    await sweep_after(HOUR)
    assert (await rows.look_up(store, id)).status == "done"


async def test_task_is_looked_at_until_it_is_finished_and_deleted_in_time(store, sweep_after):
    engine, account, task = store.engine, store.account, new_task("unknown", b"")
    await engine.write(account, [put_task(task)], level=Level.QUORUM)
    await add(store, INBOX)
    for _ in range(2):
        assert "task_states" in await sweep_after(HOUR)
    await (await Lease.take(engine, account, task, TaskState(), 10)).finish("done")
    await sweep_after(HOUR)
    assert await marks.next_deletion(engine, account) == task.created_at + 1 + marks.KEPT
    await sweep_after(marks.KEPT)
    assert await engine.slice(TASKS, account, level=Level.QUORUM) == []
