"""The other ends of the post: a relay, an LMTP client, and waiting for background work."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import pytest
from aiosmtpd.smtp import SMTP

from mailstore.tasks import rows
from tests.support.servers import eventually, free_port


async def until(condition):
    """As `eventually`, for a plain function."""

    async def look():
        return condition()

    return await eventually(look)


@contextmanager
def hours_ago(hours):
    """Mail that is sent inside this, in the test's own process, has been queued since then."""
    first_id = rows.first_id
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "first_id", lambda moment: first_id(moment - hours * 3600))
        yield


@dataclass
class Relay:
    """An SMTP server that keeps what it is given. It is up inside `running`."""

    port: int = field(default_factory=free_port)
    refusals: dict = field(default_factory=dict)  # the reply to a recipient, or to "DATA"
    received: list = field(default_factory=list)  # aiosmtpd's envelopes

    @property
    def url(self):
        return f"smtp://127.0.0.1:{self.port}"

    @property
    def recipients(self):
        return sorted(one for envelope in self.received for one in envelope.rcpt_tos)

    @asynccontextmanager
    async def running(self, ssl=None, **options):
        options = {"enable_SMTPUTF8": True, "data_size_limit": None, **options}
        connections = []

        def connect():
            connections.append(SMTP(self, hostname="relay.test", **options))
            return connections[-1]

        loop = asyncio.get_running_loop()
        async with await loop.create_server(connect, "127.0.0.1", self.port, ssl=ssl):
            try:
                yield self
            finally:
                for connection in connections:
                    if connection.transport and not connection.transport.is_closing():
                        connection.transport.abort()
                await asyncio.sleep(0.01)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if "DATA" not in self.refusals:
            self.received.append(envelope)
        return self.refusals.get("DATA", "250 OK")


@pytest.fixture
async def relay():
    async with Relay().running() as relay:
        yield relay


class Lmtp:
    """Speaks LMTP as a mail server does. Replies are given as their codes."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def reply(self):
        while True:
            line = await self.reader.readuntil(b"\r\n")
            if line[3:4] == b" ":
                return int(line[:3])

    async def command(self, line):
        self.writer.write(line.encode(errors="surrogateescape") + b"\r\n")
        return await self.reply()

    async def begin(self, *recipients, sender="grace@elsewhere.test"):
        assert await self.command(f"MAIL FROM:<{sender}>") == 250
        return [await self.command(f"RCPT TO:<{recipient}>") for recipient in recipients]

    async def data(self, raw, replies):
        assert await self.command("DATA") == 354
        self.writer.write((b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n")
        return [await self.reply() for _ in range(replies)]

    async def deliver(self, raw, *recipients, **envelope):
        assert set(await self.begin(*recipients, **envelope)) == {250}
        return await self.data(raw, len(recipients))


@asynccontextmanager
async def lmtp(port):
    client = Lmtp(*await asyncio.open_connection("127.0.0.1", port))
    try:
        assert await client.reply() == 220
        assert await client.command("LHLO mx.test") == 250
        yield client
    finally:
        client.writer.transport.abort()
