"""Blobs that a check has downloaded, kept in a nameless temporary file for its later passes."""

import asyncio
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from mailstore.mail.storage.worker import Worker

MAX_BYTES = 1 << 30


@dataclass
class _Spool:
    descriptor: int
    size: int = 0
    places: dict[str, range] = field(default_factory=dict)


_spools: dict[Worker, _Spool] = {}


@contextmanager
def opened(worker: Worker) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # without a temporary directory, blobs are downloaded again
            _spools[worker] = _Spool(stack.enter_context(tempfile.TemporaryFile()).fileno())
            stack.callback(_spools.pop, worker)
        yield


async def keep(worker: Worker, name: str, data: bytes) -> None:
    """If there is room."""
    if (spool := _spools.get(worker)) and spool.size + len(data) <= MAX_BYTES:
        place = range(spool.size, spool.size + len(data))
        spool.size = place.stop
        with suppress(OSError):
            if await asyncio.to_thread(os.pwrite, spool.descriptor, data, place.start) == len(data):
                spool.places[name] = place


async def read(worker: Worker, name: str, span: range) -> bytes | None:
    if (spool := _spools.get(worker)) and name in spool.places:
        place = spool.places[name][span.start : span.stop]
        return await asyncio.to_thread(os.pread, spool.descriptor, len(place), place.start)
    return None
