"""The members of zip and tar files, as streams. Nothing is unpacked to disk."""

import calendar
import io
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, cast

from mailstore.transfer.disk.streams import CHUNK, Stream, Unreadable, blaming

# Mail compresses about fivefold. The allowance lets a small archive hold a few large messages.
_EXPANSION = 100
_ALLOWANCE = 128 * 2**20

# The standard library reads these whole, at whatever size the archive claims.
_MAX_ZIP_LISTING = 24 * 2**20
_MAX_TAR_HEADER = 2**20


@dataclass(frozen=True, slots=True)
class ArchiveMember:
    """An entry of an archive, valid until the next. Only a file has a stream."""

    path: str
    time: int
    stream: Stream | None = None


class Budget:
    """How much may come out of one file on disk, however its archives are nested."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._left = _ALLOWANCE + _EXPANSION * size

    def pull(self, read: Callable[[int], bytes], size: int) -> bytes:
        data = read(size)
        self._left -= len(data)
        if self._left < 0:
            raise Unreadable(
                self._name,
                f"expands to over {_EXPANSION} times its size; if it is all mail, unpack it first",
            )
        return data


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(start: bytes) -> bool:
    return start[257:263] == b"ustar\0" or start[257:265] == b"ustar  \0"


def zip_members(name: str, file: IO[bytes], budget: Budget) -> Iterator[ArchiveMember]:
    try:
        archive = zipfile.ZipFile(cast(IO[bytes], _ZipFile(name, file)))
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        raise Unreadable(name, "is truncated or damaged: its list of files is unreadable") from None
    with archive:
        for entry in archive.infolist():
            # A wrong length in the list makes zipfile take the entries after it for a comment.
            if b"PK\x01\x02" in entry.comment + entry.extra:
                raise Unreadable(name, "is damaged: its list of files is unreadable")
            path, time = _zip_path(entry), _zip_time(entry)
            if path.endswith("/"):
                yield ArchiveMember(path, time)
                continue
            with ExitStack() as stack:
                read = _zip_reader(f"{name}/{path}", archive, entry, stack)
                yield ArchiveMember(
                    path, time, Stream(f"{name}/{path}", partial(budget.pull, read))
                )


def _zip_time(entry: zipfile.ZipInfo) -> int:
    """A zip's own time is in an unknown zone, so Unix programs add one in UTC as an extra field."""
    extra, at = entry.extra, 0
    while at + 4 <= len(extra):
        kind, size = struct.unpack_from("<2sH", extra, at)
        data = extra[at + 4 : at + 4 + size]
        if kind == b"UT" and len(data) >= 5 and data[0] & 1:
            return int.from_bytes(data[1:5], "little")
        if kind == b"UX" and len(data) >= 8:
            return int.from_bytes(data[4:8], "little")
        at += 4 + size
    year, month, *rest = entry.date_time
    return calendar.timegm((year, min(max(month, 1), 12), *rest))


def _zip_path(entry: zipfile.ZipInfo) -> str:
    path = entry.filename
    if not entry.flag_bits & 0x800:
        # macOS and Info-ZIP write UTF-8 without setting the bit that says so.
        try:
            path = path.encode("cp437").decode()
        except UnicodeError:
            path = entry.filename
    return path.replace("\\", "/") if entry.create_system == 0 else path


def _zip_reader(
    name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, stack: ExitStack
) -> Callable[[int], bytes]:
    if entry.flag_bits & 1:
        return _refusal(name, "is encrypted; unpack the archive first")
    # zipfile puts no bound on what one read of any other method expands to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return _refusal(name, "is compressed with something but deflate; unpack the archive first")
    try:
        return stack.enter_context(archive.open(entry)).read
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
        return _refusal(name, f"is damaged: {error}")


def tar_members(stream: Stream) -> Iterator[ArchiveMember]:
    blocks = _Blocks(stream)
    for entry in _tar_entries(stream.name, blocks):
        name, time = f"{stream.name}/{entry.name}", int(min(max(0, entry.mtime), 2**33))
        if entry.isdir():
            yield ArchiveMember(entry.name, time)
        elif entry.isreg() and not entry.issparse():
            pull = partial(_read_until, stream, entry.offset_data + entry.size)
            yield ArchiveMember(entry.name, time, Stream(name, pull))
        else:
            refusal = _refusal(name, "is a link or a special file; unpack the archive first")
            yield ArchiveMember(entry.name, time, Stream(name, refusal))
    # tarfile takes any block that is no header for the end; the real end is a block of zeros.
    if blocks.last != bytes(tarfile.BLOCKSIZE):
        raise Unreadable(stream.name, "is damaged: the header of a file in it is unreadable")
    while stream.read():  # the checksum of a compressed tar comes last
        pass


def _tar_entries(name: str, blocks: "_Blocks") -> Iterator[tarfile.TarInfo]:
    file = cast(IO[bytes], blocks)
    try:
        with blaming(name), tarfile.TarFile(fileobj=file, encoding="utf-8") as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps them all
                yield entry
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise Unreadable(name, f"is damaged: {error}") from None


def _read_until(stream: Stream, end: int, size: int) -> bytes:
    if stream.position >= end:
        return b""
    if data := stream.read(min(size, end - stream.position)):
        return data
    raise Unreadable(stream.name, "is truncated")


def _refusal(name: str, reason: str) -> Callable[[int], bytes]:
    def refuse(_: int) -> bytes:
        raise Unreadable(name, reason)

    return refuse


class _Blocks:
    """A stream as the file that tarfile wants. It may not end in a read."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_TAR_HEADER:
            raise Unreadable(self._stream.name, "is damaged: a header in it is too long")
        self.last = self._stream.read_fully(size)
        if len(self.last) < size:
            raise EOFError
        return self.last

    def tell(self) -> int:
        return self._stream.position

    def seek(self, position: int) -> None:
        if position < self.tell():
            raise Unreadable(self._stream.name, "is damaged: a header in it points backwards")
        while position > self.tell():
            self.read(min(CHUNK, position - self.tell()))


class _ZipFile(io.RawIOBase):
    """Refuses the one read with which zipfile takes in an overlong list of files."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self._name = name
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > _MAX_ZIP_LISTING:
            raise Unreadable(self._name, "lists too many files; unpack it first")
        return self._file.read(size)

    def seekable(self) -> bool:
        return True

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(position, whence)
