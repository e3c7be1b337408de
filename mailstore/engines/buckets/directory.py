"""Objects as files. obstore's own local store does not sync what it writes."""

import asyncio
import heapq
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from mailstore.engines.buckets.port import PAGE

T = TypeVar("T")

# Its own, so that a mount that hangs holds up nothing else.
_THREADS = ThreadPoolExecutor(16, thread_name_prefix="blobs")


class Directory:
    def __init__(self, root: Path) -> None:
        self._root = root

    async def put(self, key: str, data: bytes) -> None:
        await _in_thread(lambda: self._write(key, data))

    async def get(self, key: str, span: range | None) -> bytes:
        def read() -> bytes:
            with (self._root / key).open("rb") as file:
                return file.read() if span is None else os.pread(file.fileno(), len(span), span[0])

        return await _in_thread(read)

    async def size(self, key: str) -> int:
        return (await _in_thread((self._root / key).stat)).st_size

    async def delete(self, key: str) -> None:
        """With the unfinished copies that a crash left."""
        path = self._root / key

        def remove() -> None:
            for each in [*path.parent.glob(f".{path.name}.*"), path]:
                each.unlink(missing_ok=True)
            _sync(path.parent)

        await _in_thread(remove)

    async def names(self, folder: str, after: str) -> list[str]:
        later = (path.name for path in (self._root / folder).glob("[!.]*") if path.name > after)
        return await _in_thread(lambda: heapq.nsmallest(PAGE, later))

    async def create(self) -> None:
        def make() -> None:
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            _sync(self._root.parent)

        await _in_thread(make)

    def _write(self, key: str, data: bytes) -> None:
        """The root is never made here: if it is missing, its disk may be."""
        path = self._root / key
        folders = [self._root / folder for folder in reversed(Path(key).parents)]
        for folder in folders[1:]:
            folder.mkdir(0o700, exist_ok=True)
        descriptor, unfinished = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            Path(unfinished).replace(path)
        except OSError:
            Path(unfinished).unlink(missing_ok=True)
            raise
        for folder in folders:  # whoever made one may not have synced it yet
            _sync(folder)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


async def _in_thread(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work)
