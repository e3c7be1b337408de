"""TLS on a channel.

The event loop's own TLS keeps a buffer of 256 KiB for each connection, and mail apps keep theirs
open all day. OpenSSL's memory buffers never shrink either, so here they are given little at a time.
"""

import ssl
from contextlib import suppress

from mailstore.connections.channel import Channel

_RECORD_BYTES = 16 << 10  # the most that one record holds: RFC 8446 section 5.1


class Tls:
    def __init__(self, channel: Channel, context: ssl.SSLContext) -> None:
        self._channel = channel
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    async def shake_hands(self) -> None:
        while True:
            try:
                return self._session.do_handshake()
            except ssl.SSLWantReadError:
                pass
            finally:
                self._flush()  # after a failure, the alert that says why
            if not await self._feed():
                raise ConnectionResetError

    async def receive(self, most: int) -> bytes:
        """All that has come, since commands that were sent together are best answered together."""
        data = bytearray()
        while len(data) < most:
            with suppress(ssl.SSLWantReadError):
                if not (piece := self._session.read(min(most - len(data), _RECORD_BYTES))):
                    break
                data += piece
                continue
            if data and (self._outgoing.pending or not self._channel.has_unread):
                break  # to wait would lose it, if this were cancelled
            if self._outgoing.pending:  # the answer to a change of keys
                self._flush()
                await self._channel.drain()
            if not await self._feed():
                break
        return bytes(data)

    def send(self, data: bytes) -> None:
        whole, records = memoryview(data), []
        for start in range(0, len(whole), _RECORD_BYTES):
            self._session.write(whole[start : start + _RECORD_BYTES])
            records.append(self._outgoing.read())
        self._channel.send(b"".join(records))

    def end(self) -> None:
        """Tells the client that nothing was cut off, and does not wait for its answer."""
        with suppress(OSError):
            self._session.unwrap()
        with suppress(OSError):
            self._flush()

    async def _feed(self) -> bool:
        data = await self._channel.receive(_RECORD_BYTES)
        self._incoming.write(data)
        return bool(data)

    def _flush(self) -> None:
        if self._outgoing.pending:
            self._channel.send(self._outgoing.read())
