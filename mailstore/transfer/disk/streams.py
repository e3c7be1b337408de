"""Bytes that are read once, from front to back, out of a file or an archive."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CHUNK = 2**20


class Unreadable(Exception):
    """Reading the file `name` cannot go on. It may be an archive around the one being read."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name = name
        self.reason = reason


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turns what the system and the decompressors raise into `Unreadable`."""
    try:
        yield
    except EOFError:
        raise Unreadable(name, "is truncated") from None
    except (OSError, zlib.error, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.strerror:
            raise Unreadable(name, f"cannot be read: {error.strerror}") from None
        raise Unreadable(name, f"is damaged: {error}") from None


class Stream:
    """Gives every byte that comes before a fault, and only then raises `Unreadable`."""

    def __init__(self, name: str, pull: Callable[[int], bytes]) -> None:
        self.name = name
        self.position = 0
        self._pull = pull
        self._ahead = b""
        self._fault: Unreadable | None = None

    def peek(self, size: int) -> bytes:
        try:
            while len(self._ahead) < size and (more := self._next(size - len(self._ahead))):
                self._ahead += more
        except Unreadable:
            if not self._ahead:
                raise
        return self._ahead[:size]

    def read(self, size: int = CHUNK) -> bytes:
        """Up to `size` bytes, and none only at the end."""
        if self._ahead:
            data, self._ahead = self._ahead[:size], self._ahead[size:]
        else:
            data = self._next(size)
        self.position += len(data)
        return data

    def read_fully(self, size: int) -> bytes:
        """`size` bytes, or all that are left."""
        pieces = []
        while size > 0 and (piece := self.read(min(size, CHUNK))):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def _next(self, size: int) -> bytes:
        if self._fault:
            raise self._fault
        try:
            with blaming(self.name):
                return self._pull(size)
        except Unreadable as fault:
            self._fault = fault
            raise
