"""One client's connection, with one buffer for all that it sends.

Whatever goes wrong with the client, its network or its TLS is an `OSError`.
"""

import asyncio

from mailstore.connections.census import Place
from mailstore.connections.certificates import Certificate
from mailstore.connections.channel import BUFFER_BYTES, Channel
from mailstore.connections.proxy import Address
from mailstore.connections.tls import Tls


class Connection:
    def __init__(
        self,
        channel: Channel,
        place: Place,
        client: Address | None,  # None if a proxy did not name it
        certificate: Certificate | None,
        draining: asyncio.Event,
    ) -> None:
        self.client = str(client or channel.peer)
        self.draining = draining  # set when the server begins to stop
        self._is_local = client is not None and client.is_loopback
        self._channel, self._place, self._certificate = channel, place, certificate
        self._stream: Channel | Tls = channel
        self._buffer = bytearray()

    @property
    def is_secure(self) -> bool:
        return self._stream is not self._channel

    @property
    def takes_password(self) -> bool:
        return self.is_secure or self._is_local

    @property
    def can_start_tls(self) -> bool:
        return self._certificate is not None and not self.is_secure

    @property
    def unread(self) -> bytes:
        """What has come, and can be read without waiting."""
        return bytes(self._buffer)

    def signed_in(self, account: str) -> None:
        """Raises `RateLimited` if the account has too many connections."""
        self._place.sign_in(account)

    async def readline(self, limit: int) -> bytes:
        """A line with its LF, or the next `limit` bytes of a longer one. Empty at the end."""
        searched = 0
        while not (end := self._buffer.find(b"\n", searched, limit) + 1):
            if (searched := len(self._buffer)) >= limit:
                break
            if not (piece := await self._stream.receive(BUFFER_BYTES)):
                return b""
            self._buffer += piece
        return self._take(end or limit)

    async def read(self, most: int) -> bytes:
        """At least one byte. Empty at the end."""
        return self._take(most) if self._buffer else await self._stream.receive(most)

    def write(self, data: bytes) -> None:
        self._stream.send(data)

    async def drain(self) -> None:
        """Waits for a slow client. Raises `TimeoutError` if it has stopped reading."""
        await self._channel.drain()

    async def start_tls(self) -> None:
        """What came in clear is dropped, since anyone on the way may have added it."""
        assert self._certificate
        self._buffer.clear()
        tls = Tls(self._channel, self._certificate.context)
        await tls.shake_hands()
        self._stream = tls

    def end(self) -> None:
        if isinstance(self._stream, Tls):
            self._stream.end()

    def _take(self, count: int) -> bytes:
        data = bytes(self._buffer[:count])
        del self._buffer[:count]
        return data
