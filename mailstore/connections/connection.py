"""One client's connection, with one buffer for all that it sends."""

import asyncio
from ipaddress import ip_address
from ssl import SSLContext

STALLED_SECONDS = 300
_PIECE_BYTES = 64 << 10


class Connection:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        tls: SSLContext | None,
        draining: asyncio.Event,
    ) -> None:
        self.client: str = writer.get_extra_info("peername")[0]
        self.draining = draining  # set when the server begins to stop
        self.is_secure = False
        self.account: str | None = None
        self._reader, self._writer, self._tls = reader, writer, tls
        self._buffer = bytearray()

    @property
    def takes_password(self) -> bool:
        return self.is_secure or ip_address(self.client).is_loopback

    @property
    def can_start_tls(self) -> bool:
        return self._tls is not None and not self.is_secure

    def signed_in(self, account: str) -> None:
        self.account = account

    async def readline(self, limit: int) -> bytes:
        """A line with its LF, or the next `limit` bytes of a longer one. Empty at the end."""
        while not (end := self._buffer.find(b"\n", 0, limit) + 1) and len(self._buffer) < limit:
            if not (piece := await self._reader.read(_PIECE_BYTES)):
                return b""
            self._buffer += piece
        return self._take(end or limit)

    async def read(self, most: int) -> bytes:
        """At least one byte. Empty at the end."""
        return self._take(most) if self._buffer else await self._reader.read(most)

    def write(self, data: bytes) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(data)

    async def drain(self) -> None:
        """Raises `TimeoutError` if the client has stopped reading."""
        async with asyncio.timeout(STALLED_SECONDS):
            await self._writer.drain()

    async def start_tls(self) -> None:
        """What came in clear is dropped, since anyone on the way may have added it."""
        assert self._tls
        loop, self._reader = asyncio.get_running_loop(), asyncio.StreamReader()
        self._buffer.clear()
        protocol = asyncio.StreamReaderProtocol(self._reader)
        self._clear_writer = self._writer  # which closes the socket once it is collected
        transport = await loop.start_tls(
            self._writer.transport, protocol, self._tls, server_side=True
        )
        assert transport
        protocol.connection_made(transport)
        self._writer = asyncio.StreamWriter(transport, protocol, self._reader, loop)
        self.is_secure = True

    def close(self) -> None:
        self._writer.close()

    def _take(self, count: int) -> bytes:
        data = bytes(self._buffer[:count])
        del self._buffer[:count]
        return data
