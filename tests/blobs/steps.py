"""The work that is done on an object store, in a process that dies after a chosen write."""

import asyncio
import os
import signal
import time
from itertools import count

from loadtest.harness.filling import import_prepared
from mailstore.admin import collecting, moving, purging
from mailstore.engines.buckets import bucket
from mailstore.engines.buckets.s3 import S3
from mailstore.engines.connect import open_engine
from mailstore.engines.sqlite.engine import SqliteEngine
from mailstore.mail.model.preparing import prepare
from mailstore.mail.model.values import MessageState
from mailstore.mail.storage.blobs import freed, terms
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mime.parse import parse
from tests.support.faults import WRITES
from tests.support.servers import PATIENCE


async def store_mail(store, raw):
    await import_prepared(store, [(prepare(raw, parse(raw), received_at=0), MessageState())])


async def move_out(store, _):
    await moving.move_out(store, moving.Moved())


async def move_in(store, _):
    await moving.move_in(store, moving.Moved())


async def collect(store, _):
    await collecting.collect(store.worker, store.account)
    await purging.purge(store.worker, time.time() + (terms.KEEP_DAYS + 1) * freed.DAY)


def run(work, directory, account, raw, last_write, keys):
    """Dies by SIGKILL once so many writes, to either store, have taken effect."""
    os.environ.update(keys)
    bucket.PATIENCE, writes = PATIENCE, count(1)

    def fatal(write):
        async def counted(*arguments, **options):
            result = await write(*arguments, **options)
            if next(writes) == last_write:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return counted

    async def main():
        worker = Worker(await open_engine(directory))
        for kind, methods in ((SqliteEngine, WRITES), (S3, ("put", "delete"))):
            for method in methods:
                setattr(kind, method, fatal(getattr(kind, method)))
        await work(AccountStore(worker, account), raw)
        await worker.close()

    asyncio.run(main())
