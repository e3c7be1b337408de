"""A client's connection: responses gathered into few writes, and reads that a BYE can cut short."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

from mailstore.connections import Connection
from mailstore.imap.syntax import limits
from mailstore.imap.syntax.status import Bye, Ok, Status

_BUFFER_BYTES = 64 << 10
_READS_IN_A_ROW = 32


class Wire:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.limits = limits.BEFORE_SIGN_IN
        self.is_within_response = False  # if that fails, nothing more can be said
        self._output = bytearray()
        self._reads = count(1)
        self._waiting: asyncio.Timeout | None = None
        self._interruption: Bye | None = None

    # Responses

    def untagged(self, response: bytes | Status) -> None:
        """Without its `* ` and its CRLF. Whoever sends many calls `pace` between them."""
        self._output += b"* %b\r\n" % bytes(response)

    def tagged(self, tag: bytes, status: Status) -> None:
        self._output += b"%b %b\r\n" % (tag, bytes(status))

    async def untagged_all(self, responses: Iterable[bytes]) -> None:
        for response in responses:
            self.untagged(response)
            if len(self._output) >= _BUFFER_BYTES:
                await self.flush()

    async def send_whole(self, responses: bytes) -> None:
        """Each with its `* ` and its CRLF."""
        self._output += responses
        await self.pace()

    async def stream(self, pieces: AsyncIterable[bytes]) -> None:
        """One untagged response that is too large to hold. It may fail before its first piece."""
        async for piece in pieces:
            if not self.is_within_response:
                self.is_within_response = True
                self._output += b"* "
            self._output += piece
            await self.pace()
        if self.is_within_response:
            self.is_within_response = False
            self._output += b"\r\n"

    async def ask_for_more(self, text: bytes) -> None:
        self._output += b"+ %b\r\n" % text
        await self.flush()

    @contextmanager
    def reassuring(self, every: float) -> Iterator[None]:
        """Says something now and then, since apps and routers give up on a silent connection."""
        call_later = asyncio.get_running_loop().call_later
        timer: asyncio.TimerHandle

        def reassure() -> None:
            nonlocal timer
            timer = call_later(every, reassure)
            if not self.is_within_response:
                self.untagged(Ok("Still here."))
                with suppress(OSError):  # which the command will meet too
                    self._write()

        timer = call_later(every, reassure)
        try:
            yield
        finally:
            timer.cancel()

    async def pace(self) -> None:
        """Waits for a slow client, so that it holds no more than a buffer."""
        if len(self._output) >= _BUFFER_BYTES:
            await self.flush()

    async def flush(self) -> None:
        if self._output:
            self._write()
            await self.connection.drain()
        await asyncio.sleep(0)  # a client that is always ready must not keep the loop to itself

    def _write(self) -> None:
        output, self._output = self._output, bytearray()
        self.connection.write(bytes(output))

    # Reading

    async def readline(self, limit: int) -> bytes:
        """With its LF, or else the next `limit` bytes of it."""
        return await self._wait_for(self.connection.readline, limit)

    async def read(self, most: int) -> bytes:
        return await self._wait_for(self.connection.read, most)

    def interrupt(self, bye: Bye) -> None:
        """Ends the connection as soon as it waits for its client. A running command finishes."""
        self._interruption = bye
        if self._waiting and not self._waiting.expired():
            self._waiting.reschedule(0)

    async def _wait_for(self, read: Callable[[int], Awaitable[bytes]], size: int) -> bytes:
        if next(self._reads) % _READS_IN_A_ROW == 0:  # which never wait, if the client is ahead
            await asyncio.sleep(0)
        if self._interruption:
            raise self._interruption
        try:
            async with asyncio.timeout(self.limits.silent_seconds) as self._waiting:
                data = await read(size)
        except TimeoutError:
            raise self._interruption or Bye("Nothing was said for too long.") from None
        finally:
            self._waiting = None
        if not data:
            raise EOFError
        return data
