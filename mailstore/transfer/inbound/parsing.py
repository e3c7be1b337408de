"""Reads and parses a source in other processes, a few batches ahead of the import.

One process reads, since a source is a stream. Where the host has cores to spare, further processes
parse what it has read. Batches come out in the order of the source, whichever is parsed first.
"""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Any

from mailstore.transfer.inbound.batches import BATCH_BYTES, ImportBatch, batches, parsed
from mailstore.transfer.inbound.processes import process_pool, run
from mailstore.transfer.top_up.sightings import Seen

Source = Callable[[], Iterable[Seen]]

_MAX_PARSERS = 4  # the one process that writes keeps up with no more
# A batch of this size is parsed where it was read, and nothing more is read until it is stored.
_LARGE_BYTES = 2 * BATCH_BYTES

_batches: Iterator[ImportBatch]  # in the reading process


@asynccontextmanager
async def parsing(
    source: Source, reader: ProcessPoolExecutor, *, index: bool, parsers: int = 0
) -> AsyncIterator[AsyncIterator[ImportBatch]]:
    """With no `parsers`, the reading process parses too."""
    async with process_pool(parsers or 1) as pool:
        pipeline = _Pipeline(reader, pool, parsers, index)
        async with aclosing(pipeline.batches(source)) as in_order:
            yield in_order


def spare_cores() -> int:
    """How many parsers are worth starting."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores - 1, _MAX_PARSERS) if cores and cores > 2 else 0


class _Pipeline:
    def __init__(
        self, reader: ProcessPoolExecutor, pool: ProcessPoolExecutor, parsers: int, index: bool
    ) -> None:
        self._reader, self._pool, self._index = reader, pool, index
        self._read = partial(_next_batch, index=index, alone=not parsers)
        self._room = asyncio.Semaphore(parsers + 2)  # with one being read, and one being stored
        self._ahead = asyncio.Queue[asyncio.Task[ImportBatch]]()

    async def batches(self, source: Source) -> AsyncGenerator[ImportBatch, None]:
        await run(self._reader, partial(_open, source))
        tasks: list[asyncio.Task[Any]] = [asyncio.create_task(self._read_ahead())]
        try:
            while True:
                batch = await (await self._ahead.get())
                yield batch
                if batch.is_last:
                    return
                self._ahead.task_done()
                self._room.release()
        finally:
            tasks += [self._ahead.get_nowait() for _ in range(self._ahead.qsize())]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _read_ahead(self) -> None:
        while True:
            await self._room.acquire()
            reading = asyncio.create_task(run(self._reader, self._read))
            self._ahead.put_nowait(asyncio.create_task(self._parse(reading)))
            batch = await reading
            if batch.is_last:
                return
            if batch.size >= _LARGE_BYTES:
                await self._ahead.join()

    async def _parse(self, reading: Awaitable[ImportBatch]) -> ImportBatch:
        batch = await reading
        if not batch.unparsed:
            return batch
        return await run(self._pool, partial(parsed, batch, index=self._index))


def _open(source: Source) -> None:
    global _batches
    _batches = batches(source())


def _next_batch(*, index: bool, alone: bool) -> ImportBatch:
    batch = next(_batches)
    # The last one too, so that a small import starts no further process.
    if alone or batch.is_last or batch.size >= _LARGE_BYTES:
        return parsed(batch, index=index)
    return batch
