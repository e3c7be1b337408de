"""The processes that read and parse for an import."""

import asyncio
import multiprocessing
import time
from contextlib import asynccontextmanager
from functools import partial
from itertools import count

import pytest

from mailstore.mail.writes.intake import IMPORT_BATCH
from mailstore.transfer.found import Found, Marks
from mailstore.transfer.inbound.parsing import parsing as parsing_in
from mailstore.transfer.inbound.processes import process_pool
from mailstore.transfer.top_up.sightings import unsettled
from tests.support.servers import eventually

pytestmark = pytest.mark.slow


@asynccontextmanager
async def parsing(source, **options):
    async with (
        process_pool(1, interrupt=True) as reader,
        parsing_in(partial(unsettled, source, (), set()), reader, **options) as batches,
    ):
        yield batches


def numbered(number):
    return Found(b"Subject: %d\r\n\r\nHello" % number, Marks(folder=(str(number),)))


def endless(progress):
    for number in count():
        if number % IMPORT_BATCH == 0:
            (progress / str(number)).touch()
        yield numbered(number)


def stuck(sign):
    sign.touch()
    time.sleep(3600)


@pytest.mark.parametrize("parsers", [0, 2])
async def test_batches_come_in_the_order_of_the_source(parsers):
    total = 5 * IMPORT_BATCH + 1
    source = partial(map, numbered, range(total))
    async with parsing(source, index=True, parsers=parsers) as batches:
        folders = [seen.marks.folder async for batch in batches for _, seen in batch.messages]
    assert folders == [(str(number),) for number in range(total)]


async def test_only_a_few_batches_are_read_ahead(tmp_path):
    def begun():
        return len(list(tmp_path.iterdir()))

    async def is_full():
        return begun() >= 4

    async with parsing(partial(endless, tmp_path), index=False, parsers=2) as batches:
        await anext(batches)
        await eventually(is_full)
    assert (begun(), multiprocessing.active_children()) == (4, [])


async def test_cancelling_does_not_wait_for_a_source_that_is_stuck(tmp_path):
    async def read():
        async with parsing(partial(stuck, tmp_path / "sign"), index=False) as batches:
            await anext(batches)

    reading = asyncio.create_task(read())
    await eventually(partial(asyncio.to_thread, (tmp_path / "sign").exists))
    reading.cancel()
    with pytest.raises(asyncio.CancelledError):
        await reading
    assert multiprocessing.active_children() == []
