"""The directory of an export: whose it is, and what an earlier export left in it.

While an export runs, the file `mailstore.unfinished` lists the mailboxes that it may have touched.
So one that is cut short can be told from a whole one, and the next knows what not to trust.
"""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from mailstore.errors import Conflict
from mailstore.transfer.formats import manifest
from mailstore.transfer.formats.manifest import ExportManifest, Origin
from mailstore.transfer.found import Collections

UNFINISHED = "mailstore.unfinished"
_PARTIAL = ".mailstore-partial"


class _Unfinished(msgspec.Struct):
    origin: Origin
    touched: set[str]


class ExportDirectory:
    def __init__(self, top: Path, origin: Origin) -> None:
        """Refuses a directory that holds anything but an export of the same origin."""
        self.top, self.origin = top, origin
        self.earlier = ExportManifest(Collections(), {})
        self.touched: set[str] = set()
        origins = set()
        with suppress(FileNotFoundError):
            self.earlier = manifest.decode((top / manifest.NAME).read_bytes()) or self.earlier
            origins.add(self.earlier.origin)
        with suppress(FileNotFoundError, msgspec.MsgspecError):
            unfinished = msgspec.json.decode((top / UNFINISHED).read_bytes(), type=_Unfinished)
            self.touched = unfinished.touched
            origins.add(unfinished.origin)
        is_empty = all(path.name == UNFINISHED + _PARTIAL for path in top.iterdir())
        is_inside = all(".." not in f"/{path}".split("/") and path[:1] != "/" for path in self.own)
        if not (is_empty or (origins == {origin} and is_inside)):
            raise _taken(top, f"is no {origin.format} export of this account")

    @property
    def own(self) -> set[str]:
        """The mailboxes that exports have made here."""
        return {*self.earlier.paths.values(), *self.touched}

    def at(self, path: str) -> Path:
        """File names are UTF-8, whatever the locale."""
        return self.top / os.fsdecode(path.encode())

    def begin(self, paths: Iterable[str]) -> None:
        """Comes before any of these mailboxes is made or changed."""
        touched = self.touched | set(paths)
        for path in touched - self.own - {""}:
            if os.path.lexists(self.at(path)):
                raise _taken(self.at(path), "is not of the export")
        replace_file(self.top / UNFINISHED, msgspec.json.encode(_Unfinished(self.origin, touched)))

    def finish(self, content: ExportManifest) -> None:
        replace_file(self.top / manifest.NAME, manifest.encode(content))
        (self.top / UNFINISHED).unlink()


@contextmanager
def claimed(top: Path, origin: Origin) -> Iterator[ExportDirectory]:
    """Makes `top` if need be, and keeps other exports out."""
    if os.path.lexists(top) and not top.is_dir():
        raise _taken(top, "is no directory")
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(top, os.O_RDONLY)
    try:
        _lock(descriptor, top)
        yield ExportDirectory(top, origin)
    finally:
        os.close(descriptor)


def create(path: Path) -> IO[bytes]:
    """An empty file that only its owner can read, in place of any leftover, and never a link's."""
    path.unlink(missing_ok=True)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def partial_of(path: Path) -> Path:
    """Where a file is written before it takes the place of the one at `path`."""
    return path.with_name(path.name + _PARTIAL)


def replace_file(path: Path, content: bytes) -> None:
    with suppress(FileNotFoundError):
        if path.read_bytes() == content:
            return
    with create(partial_of(path)) as file:
        file.write(content)
    partial_of(path).replace(path)


def _lock(descriptor: int, top: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Conflict(f"Another export is being written to {top}.") from None
    except OSError:  # NFS cannot lock a directory, and that is no reason to refuse an export
        pass


def _taken(path: Path, why: str) -> Conflict:
    return Conflict(
        f"{path} exists and {why}, and an export never overwrites: name a new directory"
    )
