"""A private directory on disk for the files of one upload.

Its process holds a lock on it. So one that nobody has locked was left by a process that was
killed, and whoever comes next removes it.
"""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mailstore.offloading import outliving
from mailstore.service.spool import directory_on_disk

_PREFIX = "mailstore-import-"


@asynccontextmanager
async def scratch_directory() -> AsyncIterator[Path]:
    await asyncio.to_thread(remove_abandoned)
    path, lock = _make()
    try:
        yield path
    finally:
        await outliving(asyncio.get_running_loop().run_in_executor(None, _remove, path, lock))


def remove_abandoned() -> None:
    for path in _parent().glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if path.lstat().st_uid == os.getuid():
                _remove(path, _lock(path))


def _parent() -> Path:
    return Path(directory_on_disk() or tempfile.gettempdir())


def _make() -> tuple[Path, int]:
    while True:  # another process may take it for abandoned before it is locked
        path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_parent()))
        with suppress(BlockingIOError, FileNotFoundError):
            lock = _lock(path)
            if path.exists():
                return path, lock
            os.close(lock)


def _lock(path: Path) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(path: Path, lock: int) -> None:
    """The files are emptied first, so that a process that is reading one ends at once."""
    for file in path.glob("*/*"):
        with suppress(OSError):
            os.truncate(file, 0)
    shutil.rmtree(path, ignore_errors=True)
    os.close(lock)
