"""The files of a directory of backups. Everything here blocks.

    mailstore-backups           says what the directory is
    backups/TIME                a manifest, written last: a backup exists once this does
    store/rows/HASH             a page of rows that belong to no one account
    accounts/ID/rows/HASH       a page of an account's rows, or the list of those and its bodies
    accounts/ID/bodies/XX/NAME  one message
    accounts/ID/recipes/XX/NAME one message, but for the parts that it has in the object store
    parts/XX/DIGEST             one such part

A file never changes, and its name stands for its content, so backups share what they have in
common. It gets that name only when it is whole and on the disk, and begins with a checksum.
"""

import errno
import fcntl
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

from mailstore.errors import Conflict, InvalidRequest, MailstoreError

_MARKER = "mailstore-backups"
_LAYOUT = b"mailstore backups, layout 1\n"
_LOCK = "lock"
_PARTIAL = ".partial"
_CHECKSUM_BYTES = 16
_FILE_SYSTEMS_OWN = "lost+found"


class Damaged(MailstoreError):
    def __init__(self, path: Path, problem: str = "is damaged") -> None:
        super().__init__(f"The backup's file {path} {problem}.")


def write(path: Path, content: bytes) -> None:
    """The name itself is durable after `sync`."""
    _make_directory(path.parent)
    _write_whole(path, _checksum(path, content), content)


def read(path: Path) -> bytes:
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        raise Damaged(path, "is missing") from None
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        raise Damaged(path, "cannot be read from its disk") from error
    content = stored[_CHECKSUM_BYTES:]
    if stored[:_CHECKSUM_BYTES] != _checksum(path, content):
        raise Damaged(path)
    return content


def is_sound(path: Path) -> bool:
    with suppress(Damaged):
        read(path)
        return True
    return False


def names_in(directory: Path, pattern: str = "*") -> set[str]:
    return {path.name for path in directory.glob(pattern) if path.suffix != _PARTIAL}


def sync(*directories: Path) -> None:
    for directory in directories:
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_tree(top: Path) -> None:
    sync(*(Path(directory) for directory, _, _ in os.walk(top)), top.parent)


def remove_all_but(top: Path, kept: Collection[str]) -> None:
    """Deletes the files under `top` that have other names, and the directories left empty."""
    for directory, _, names in os.walk(top, topdown=False):
        for name in names:
            if name not in kept:
                Path(directory, name).unlink()
        if not any(Path(directory).iterdir()):
            Path(directory).rmdir()


@contextmanager
def writing(top: Path) -> Iterator[None]:
    """Makes the directory if it is new or empty, and keeps other writers out."""
    if not (top / _MARKER).exists():
        harmless = {_FILE_SYSTEMS_OWN, _MARKER + _PARTIAL}
        if os.path.lexists(top) and (
            not top.is_dir() or {p.name for p in top.iterdir()} - harmless
        ):
            raise Conflict(f"{top} holds something other than backups: name a new directory.")
        _make_directory(top)
        top.chmod(0o700)
        _write_whole(top / _MARKER, _LAYOUT)
    _require_layout(top)
    with open(top / _LOCK, "ab", opener=_private) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another backup is being written to {top}.") from None
        yield


@contextmanager
def reading(top: Path) -> Iterator[None]:
    """Keeps files from being deleted. It writes nothing, so the disk may be read-only."""
    _require_layout(top)
    with (top / _MARKER).open("rb") as marker:
        fcntl.flock(marker, fcntl.LOCK_SH)
        yield


@contextmanager
def deleting(top: Path) -> Iterator[bool]:
    """For a writer. It gives False while somebody is reading."""
    with (top / _MARKER).open("r+b") as marker:
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_alone = True
        except BlockingIOError:
            is_alone = False
        yield is_alone


def _require_layout(top: Path) -> None:
    try:
        layout = (top / _MARKER).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise InvalidRequest(
            f"{top} holds no backups. Name the directory that `mailstore backup` was given."
        ) from None
    if layout != _LAYOUT:
        if layout.startswith(_LAYOUT.rpartition(b" ")[0]):
            raise InvalidRequest(f"A newer release wrote the backups in {top}: upgrade mailstore.")
        raise Damaged(top / _MARKER)


def _write_whole(path: Path, *pieces: bytes) -> None:
    partial = path.with_name(path.name + _PARTIAL)
    try:
        with open(partial, "wb", opener=_private) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _make_directory(path: Path) -> None:
    """`parents=True` would give the directories above it the default mode."""
    if not path.is_dir():
        _make_directory(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _checksum(path: Path, content: bytes) -> bytes:
    """Of the name too, so that one file cannot pass for another."""
    checksum = blake2b(path.name.encode(), digest_size=_CHECKSUM_BYTES)
    checksum.update(content)
    return checksum.digest()
