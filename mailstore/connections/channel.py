"""A socket's bytes, with a bound on what waits in either direction."""

import asyncio
import socket
from collections.abc import Callable
from typing import cast

BUFFER_BYTES = 64 << 10
STALLED_SECONDS = 300
_CLOSING_SECONDS = 10
# The kernel would take megabytes for a client, and a slow one would then look like a stalled one.
_UNSENT_BYTES = 128 << 10


class Channel(asyncio.Protocol):
    def __init__(self, opened: Callable[["Channel"], None]) -> None:
        self.peer = ""
        self._opened = opened
        self._received = bytearray()
        self._has_ended = False
        self._readable, self._writable, self._lost = (asyncio.Event() for _ in range(3))
        self._writable.set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if not (peer := transport.get_extra_info("peername")):  # it has hung up already
            self.abort()
            return
        self.peer = peer[0]
        self._transport.set_write_buffer_limits(BUFFER_BYTES)
        own = transport.get_extra_info("socket")
        own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
        own.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._opened(self)

    def data_received(self, data: bytes) -> None:
        self._received += data
        self._readable.set()
        if len(self._received) >= BUFFER_BYTES:
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        self._has_ended = True
        self._readable.set()
        return True  # a client that has said all still gets its answers

    def connection_lost(self, exc: Exception | None) -> None:
        self._has_ended = True
        for event in (self._readable, self._writable, self._lost):
            event.set()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    @property
    def has_unread(self) -> bool:
        return bool(self._received)

    async def receive(self, most: int) -> bytes:
        """At least one byte. Empty at the end. Nothing is lost if it is cancelled."""
        while not (self._received or self._has_ended):
            self._readable.clear()
            if not self._transport.is_closing():
                self._transport.resume_reading()
            await self._readable.wait()
        data = bytes(self._received[:most])
        del self._received[:most]
        return data

    def send(self, data: bytes) -> None:
        if self._transport.is_closing():
            raise ConnectionResetError
        self._transport.write(data)

    async def drain(self) -> None:
        while not self._writable.is_set():
            unsent = self._transport.get_write_buffer_size()
            try:
                async with asyncio.timeout(STALLED_SECONDS):
                    await self._writable.wait()
            except TimeoutError:
                if self._transport.get_write_buffer_size() >= unsent:
                    self.abort()
                    raise

    async def close(self) -> None:
        """Gives the client a little while to take what is unsent."""
        self._transport.close()
        giving_up = asyncio.get_running_loop().call_later(_CLOSING_SECONDS, self.abort)
        try:
            await self._lost.wait()
        finally:
            giving_up.cancel()

    def abort(self) -> None:
        if not self._lost.is_set():
            self._transport.abort()
