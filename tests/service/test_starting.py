"""What a worker reads when it starts does not grow with the number of accounts."""

import asyncio
from contextlib import asynccontextmanager

from prometheus_client import REGISTRY

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Level
from mailstore.mail.storage.worker import Worker
from mailstore.metrics import OUTBOX_MESSAGES
from mailstore.schema.tables.tasks import TASK_CLOCKS
from mailstore.server.settings import MailSettings
from mailstore.service.deferred import replaying
from mailstore.service.outgoing import backlog
from tests.support.api import running_site
from tests.support.faults import FaultyEngine
from tests.support.outages import Replicated
from tests.support.post import Relay, until
from tests.support.servers import eventually


@asynccontextmanager
async def in_background(work):
    task = asyncio.create_task(work)
    yield
    task.cancel()
    await asyncio.wait([task])


def tables(engine):
    return [call.table for call in engine.calls]


async def test_outgoing_queue_is_measured_without_reading_any_account(own_store_url, monkeypatch):
    engine = await open_engine(own_store_url)
    async with (
        Relay(refusals={"late@x.test": "451 4.7.1 Later"}).running() as relay,
        running_site(engine, mail=MailSettings(relay=relay.url)) as site,
    ):
        me = await site.person()
        await me.post("/v1/send", {"to": [{"email": "late@x.test"}]})

    def waiting():
        return REGISTRY.get_sample_value("mailstore_outbox_messages", {"status": "waiting"})

    OUTBOX_MESSAGES.labels("waiting").set(0)
    monkeypatch.setattr(backlog, "INTERVAL", 0.05)
    counting = FaultyEngine(engine)
    async with in_background(backlog.Backlog(counting).watch()):
        await until(lambda: waiting() == 1)
    assert set(tables(counting)) == {"task_clocks", "wakeups", "task_states", "tasks"}
    await engine.close()


async def test_notes_of_deferred_writes_are_read_from_where_the_last_worker_got_to(own_store_url):
    engine = await open_engine(own_store_url)
    async with in_background(replaying.watch(Worker(Replicated(engine)))):
        recorded = await eventually(lambda: engine.get(TASK_CLOCKS, "replayed", level=Level.QUORUM))

    starts = []

    class Watched(FaultyEngine):
        async def slice(self, table, *args, start, **options):
            starts.append(start)
            return await self.engine.slice(table, *args, start=start, **options)

    async with in_background(replaying.watch(Worker(Watched(Replicated(engine))))):
        await until(lambda: starts)
    assert (min(starts),) == recorded
    await engine.close()
