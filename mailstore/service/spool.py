"""Bytes on their way from a client or to one, kept on disk so that a slow client costs no memory.

A protocol writes what arrives into a spool and hands that to an operation. It gets one back for
whatever may be large, sends its `pieces`, and closes it.
"""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Self, TypeVar

from mailstore.errors import Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

BUFFER_BYTES = 128 << 10
_ON_DISK = "/var/tmp"

# With one thread, a file is closed only after a write whose caller was cancelled has ended.
_disk = ThreadPoolExecutor(1, thread_name_prefix="spool")


class Spool:
    """Written, and then read. Its file has no name, so not even a crash leaves it behind."""

    def __init__(self) -> None:
        self.size = 0
        self._buffer = bytearray()  # the bytes that follow those of the file
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_in_memory(self) -> bool:
        return self.size <= BUFFER_BYTES

    async def write(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if len(self._buffer) + len(data) <= BUFFER_BYTES:
            self._buffer += data
        else:
            buffered, self._buffer = self._buffer, bytearray()
            await _on_disk(lambda: self._append(buffered, data))

    async def read(self) -> bytes:
        """All of it, for which the caller has room in the budget."""
        return await self._read(0, self.size)

    async def pieces(self) -> AsyncIterator[bytes]:
        for start in range(0, self.size, BUFFER_BYTES):
            yield await self._read(start, BUFFER_BYTES)

    def close(self) -> None:
        if not self.is_in_memory:
            _disk.submit(self._close_file)

    async def _read(self, start: int, count: int) -> bytes:
        if self.is_in_memory:
            return bytes(self._buffer)
        buffered, self._buffer = self._buffer, bytearray()
        return await _on_disk(lambda: os.pread(self._append(buffered).fileno(), count, start))

    def _append(self, *blocks: bytes | bytearray | memoryview) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=directory_on_disk())  # noqa: SIM115
        self._file.writelines(blocks)
        self._file.flush()
        return self._file

    def _close_file(self) -> None:
        if self._file:
            with suppress(OSError):  # it tries again to write what did not fit
                self._file.close()


@contextmanager
def filling() -> Iterator[Spool]:
    """A spool to give to a caller, which is closed here only if filling it fails."""
    spool = Spool()
    try:
        yield spool
    except BaseException:
        spool.close()
        raise


async def spooled(data: bytes | memoryview) -> Spool:
    with filling() as spool:
        await spool.write(data)
        return spool


def directory_on_disk() -> str | None:
    """For large temporary files, since the usual directory may be in memory."""
    return _ON_DISK if "TMPDIR" not in os.environ and os.access(_ON_DISK, os.W_OK) else None


async def _on_disk(work: Callable[[], T]) -> T:
    try:
        return await asyncio.get_running_loop().run_in_executor(_disk, work)
    except OSError as error:
        log.warning("A temporary file for large mail failed: %s", error)
        raise Unavailable("The server has no room for large mail at the moment.", 30) from error
