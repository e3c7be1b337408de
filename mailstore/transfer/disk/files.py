"""Every file under a path, through directories and archives alike."""

import io
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Generic, TypeVar

from mailstore.transfer.disk import archives, compression
from mailstore.transfer.disk.streams import Stream, Unreadable, blaming
from mailstore.transfer.found import Skipped

T = TypeVar("T")

# The names that lead from the path being imported to a file. An archive is like a directory.
Place = tuple[str, ...]

_MAX_NESTING = 4
_MAX_PATH = 4096
_MAX_INNER_ZIP = 16 * 2**20  # a zip is read from its end, so one inside an archive is held whole


@dataclass(frozen=True, slots=True)
class File:
    """A file, or without a stream a directory. It can be read until the next one is visited."""

    place: Place
    time: int
    stream: Stream | None = None
    path: str | None = None  # on disk, unless it is in an archive or compressed


class Walk(Generic[T]):
    """Calls `visit` for all that is under `root`, and yields what it yields.

    A file that cannot be read to its end yields `Skipped`, and the walk goes on. A file whose
    place is `sealed` is visited as it is, even if it looks like an archive.
    """

    def __init__(
        self, root: Path, visit: Callable[[File], Iterable[T]], sealed: Callable[[Place], bool]
    ) -> None:
        self._root = root
        self._visit = visit
        self._sealed = sealed
        self._finished = 0
        self._reading: IO[bytes] | None = None

    def size(self) -> int:
        """The bytes on disk that there are to read."""
        entries = (entry for entry in _entries(self._root) if not isinstance(entry, Skipped))
        return sum(status.st_size for _, _, status in entries if stat.S_ISREG(status.st_mode))

    def position(self) -> int:
        return self._finished + (self._reading.tell() if self._reading else 0)

    def __iter__(self) -> Iterator[T | Skipped]:
        for entry in _entries(self._root):
            if isinstance(entry, Skipped):
                yield entry
                continue
            path, place, status = entry
            file = File(place, int(status.st_mtime), path=path)
            if stat.S_ISDIR(status.st_mode):
                yield from self._visit(file)
            elif stat.S_ISREG(status.st_mode):
                yield from self._read(path, file, status.st_size)
            else:
                yield Skipped(path, "is not a regular file")

    def _read(self, path: str, file: File, size: int) -> Iterator[T | Skipped]:
        try:
            with blaming(path):
                self._reading = io.FileIO(path)
            with self._reading as disk:
                budget = archives.Budget(path, size)
                yield from self._unpack(file, Stream(path, disk.read), budget, depth=0)
        except Unreadable as fault:
            faults = [Skipped(fault.name, fault.reason)]
        else:
            faults = []
        self._reading = None
        self._finished += size
        yield from faults

    def _unpack(
        self, file: File, stream: Stream, budget: archives.Budget, depth: int
    ) -> Iterator[T | Skipped]:
        if depth > _MAX_NESTING:
            raise Unreadable(stream.name, "has archives nested too deeply")
        start = b"" if self._sealed(file.place) else stream.peek(512)
        if compression.is_compressed(start):
            inner = Stream(stream.name, partial(budget.pull, compression.decompressed(stream)))
            yield from self._unpack(replace(file, path=None), inner, budget, depth + 1)
        elif archives.is_tar(start):
            yield from self._members(file, stream, archives.tar_members(stream), budget, depth)
        elif archives.is_zip(start) and not _is_document(file.place):
            whole = self._reading if self._reading and depth == 0 else _in_memory(stream)
            members = archives.zip_members(stream.name, whole, budget)
            yield from self._members(file, stream, members, budget, depth)
        else:
            yield from self._visit(replace(file, stream=stream))

    def _members(
        self,
        archive: File,
        stream: Stream,
        members: Iterator[archives.ArchiveMember],
        budget: archives.Budget,
        depth: int,
    ) -> Iterator[T | Skipped]:
        for member in members:
            if len(member.path) > _MAX_PATH:
                raise Unreadable(stream.name, "is damaged: a name in it is too long")
            names = (name for name in member.path.split("/") if name not in ("", ".", ".."))
            file = File((*archive.place, *names), member.time)
            if member.stream is None:
                yield from self._visit(file)
                continue
            try:
                yield from self._unpack(file, member.stream, budget, depth + 1)
            except Unreadable as fault:
                if fault.name != member.stream.name:
                    raise
                yield Skipped(fault.name, fault.reason)


def _is_document(place: Place) -> bool:
    """Office documents are zip files too, and better named once than part by part."""
    return bool(place and re.search(r"(?i)\.(docx|xlsx|pptx|od[tsp]|epub|jar|xpi)$", place[-1]))


def _in_memory(stream: Stream) -> IO[bytes]:
    data = stream.read_fully(_MAX_INNER_ZIP + 1)
    if len(data) > _MAX_INNER_ZIP:
        raise Unreadable(stream.name, "is a large zip inside an archive; unpack the outer one")
    return io.BytesIO(data)


def _entries(root: Path) -> Iterator[tuple[str, Place, os.stat_result] | Skipped]:
    """Depth first and in order of name. Links are followed, but to no directory twice."""
    entered: set[tuple[int, int]] = set()
    stack: list[tuple[str, Place, list[str]]] = []
    path, place = str(root), Place()
    while True:
        try:
            # Paths are strings here: pathlib would take a tenth of the time for small files.
            status = os.stat(path)  # noqa: PTH116
            if not stat.S_ISDIR(status.st_mode):
                yield path, place, status
            elif (status.st_dev, status.st_ino) not in entered:
                entered.add((status.st_dev, status.st_ino))
                stack.append((path, place, sorted(os.listdir(path), reverse=True)))  # noqa: PTH208
                yield path, place, status
        except OSError as error:
            yield Skipped(path, f"cannot be read: {error.strerror}")
        while stack and not stack[-1][2]:
            stack.pop()
        if not stack:
            return
        parent, above, names = stack[-1]
        name = names.pop()
        path = f"{parent}{os.sep}{name}"
        place = (*above, os.fsencode(name).decode(errors="surrogateescape"))  # whatever the locale
