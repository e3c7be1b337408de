"""Disk space that the store keeps for itself, so that a full disk stops only new mail.

Signing in and destroying mail are writes too, and SQLite needs room for every write twice: in its
log, and then in the database. So a file beside the database holds that room, where no other program
can take it. The file covers the reserve and the *debt*: what the database will grow by at the next
checkpoint. A log that could not be checkpointed could never be reused.

Callers resize the file while they hold the database's write lock.
"""

import errno
import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
LEAST = 2 * MIB
MOST = 128 * MIB  # twice the pages that the largest commit can touch


class DiskUsage(NamedTuple):
    """In bytes."""

    size: int  # of the database, with what its log holds
    unused: int  # pages within it, which destroyed mail has left
    debt: int
    log: int
    held: int
    free: int  # on the disk

    @property
    def reserve(self) -> int:
        return reserve_for(self.size)

    @property
    def spare(self) -> int:
        """What is left for new mail. It is negative once the reserve is in use."""
        return self.free + self.held + self.log + self.unused - self.debt - self.reserve

    @property
    def to_hold(self) -> int:
        wanted = self.reserve + -(-self.debt // MIB) * MIB
        return min(wanted, self.held + self.free)


def reserve_for(size: int) -> int:
    return min(LEAST + size // 2 // MIB * MIB, MOST)


class Reserve:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._log = database.with_name(f"{database.name}-wal")
        self._file = database.with_name("reserve")

    def usage(self, db: sqlite3.Connection) -> DiskUsage:
        ((size, unused),) = db.execute(
            "SELECT page_count * page_size, freelist_count * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchall()
        debt = max(size - _size(self._database), 0)
        free = shutil.disk_usage(self._database.parent).free
        return DiskUsage(size, unused, debt, _size(self._log), _size(self._file), free)

    def hold(self, size: int) -> bool:
        """Makes the file this large, and says whether there was room."""
        try:
            descriptor = os.open(self._file, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                _resize(descriptor, max(size, 0))
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                return False
            raise
        return True

    def release(self, size: int) -> None:
        self.hold(_size(self._file) - size)

    def take_back_log(self) -> None:
        """The last connection deletes the log, and the next will need its room."""
        with suppress(OSError):
            if not self._log.exists():
                most = _size(self._file) + shutil.disk_usage(self._database.parent).free
                self.hold(min(reserve_for(self._database.stat().st_size), most))


def _resize(descriptor: int, size: int) -> None:
    held = os.fstat(descriptor).st_size
    if size <= held:
        os.ftruncate(descriptor, size)
    elif hasattr(os, "posix_fallocate") and _allocates(descriptor, held, size):
        return
    else:  # random bytes, which no file system can compress away
        while held < size:
            held += os.pwrite(descriptor, os.urandom(min(size - held, MIB)), held)


def _allocates(descriptor: int, held: int, size: int) -> bool:
    try:
        os.posix_fallocate(descriptor, held, size - held)
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.EOPNOTSUPP):
            return False
        raise
    return True


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
