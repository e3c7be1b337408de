"""A command and its reply in turn, as in SMTP, POP and ManageSieve, with a bound on every wait."""

import asyncio
from collections.abc import Awaitable, Callable
from enum import Enum
from typing import Self

from mailstore.connections.connection import Connection

LINE_BYTES = 12288  # which holds any answer to AUTH (RFC 4954 section 4)
_BLOCK_BYTES = 64 << 10


class Ending(Enum):
    SILENT = "Timed out"
    STOPPING = "Shutting down"
    REVOKED = "That password or token no longer holds"
    CHATTY = "Too many commands came before signing in"


class Ended(Exception):
    """The server ends the connection, and has yet to tell the client."""

    def __init__(self, why: Ending) -> None:
        self.why = why


class LineTooLong(Exception):
    """All of it has been read, so the next line is the next command."""


class Dialogue:
    """A client that has gone is an `OSError`."""

    def __init__(self, connection: Connection, patience: float) -> None:
        self.connection = connection
        self.patience = patience  # seconds for a line
        self._ahead = bytearray()
        self._watchers: set[asyncio.Task[None]] = set()
        self._waiting: asyncio.Timeout | None = None
        self._ending: Ending | None = None

    def __enter__(self) -> Self:
        self.end_after(self.connection.draining.wait, Ending.STOPPING)
        return self

    def __exit__(self, *_: object) -> None:
        for watcher in self._watchers:
            watcher.cancel()

    def end_after(self, event: Callable[[], Awaitable[object]], why: Ending) -> asyncio.Task[None]:
        """From then on, a wait for a line raises `Ended`. A command that has begun finishes.

        Cancelling the task calls that off.
        """

        async def watch() -> None:
            await event()
            self._ending = why
            if self._waiting and not self._waiting.expired():
                self._waiting.reschedule(0)

        self._watchers.add(watcher := asyncio.create_task(watch()))
        watcher.add_done_callback(self._watchers.discard)
        return watcher

    async def line(self) -> bytes:
        """Without its line end."""
        return await self._patiently(self._line)

    async def next_block(self) -> bytes:
        """As `block`, but it is waited for as a line is."""
        return await self._patiently(self.block)

    async def block(self) -> bytes:
        """At least one byte. The caller bounds the wait."""
        ahead, self._ahead = self._ahead, bytearray()
        return bytes(ahead) or await self._receive()

    def put_back(self, data: bytes) -> None:
        self._ahead[:0] = data

    async def say(self, *lines: str) -> None:
        await self.send("".join(f"{line}\r\n" for line in lines).encode("ascii", "replace"))

    async def send(self, data: bytes) -> None:
        self.connection.write(data)
        await self.connection.drain()
        await asyncio.sleep(0)  # a client that is always ready must not keep the loop to itself

    async def start_tls(self) -> None:
        """What came in clear is dropped, since anyone on the way may have added it."""
        self._ahead.clear()
        await self.connection.start_tls()

    async def _patiently(self, read: Callable[[], Awaitable[bytes]]) -> bytes:
        if self._ending:
            raise Ended(self._ending)
        try:
            async with asyncio.timeout(self.patience) as self._waiting:
                return await read()
        except TimeoutError:
            raise Ended(self._ending or Ending.SILENT) from None
        finally:
            self._waiting = None

    async def _line(self) -> bytes:
        is_too_long = False
        while (end := self._ahead.find(b"\n")) < 0:
            if len(self._ahead) >= LINE_BYTES:
                is_too_long = True
                self._ahead.clear()
            self._ahead += await self._receive()
        line = bytes(self._ahead[:end])
        del self._ahead[: end + 1]
        if is_too_long or end >= LINE_BYTES:
            raise LineTooLong
        return line.removesuffix(b"\r")

    async def _receive(self) -> bytes:
        if not (data := await self.connection.read(_BLOCK_BYTES)):
            raise ConnectionResetError
        return data
