"""A client of SMTP or POP that hides nothing, for tests that read as transcripts."""

import asyncio
from base64 import b64encode
from contextlib import asynccontextmanager

from tests.support.imap import matches
from tests.support.servers import PATIENCE


def b64(text):
    return b64encode(text.encode()).decode()


def plain(person, secret=None):
    """The response to AUTH PLAIN."""
    return b64(f"\0{person.account.address}\0{secret or person.token}")


def stuffed(raw):
    return (b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n"


class Client:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def line(self):
        """Empty if the server has hung up."""
        async with asyncio.timeout(PATIENCE):
            return (await self.reader.readline()).decode().removesuffix("\r\n")

    async def ask(self, command):
        self.writer.write(command.encode() + b"\r\n")
        return await self.line()

    async def says(self, transcript):
        """Sends the lines after `C: `, and expects those after `S: `, where `…` is anything."""
        for entry in transcript.strip().splitlines():
            who, text = entry.strip()[:2], entry.strip()[3:]
            if who == "C:":
                self.writer.write(text.encode() + b"\r\n")
            else:
                assert matches(text, line := await self.line()), f"{line!r} is not {text!r}"

    async def start_tls(self, trust):
        await self.writer.start_tls(trust, server_hostname="localhost")


@asynccontextmanager
async def connected(port, *, tls=None, proxied_from=None):
    """The greeting has been read."""
    client = Client(*await asyncio.open_connection("127.0.0.1", port, ssl=tls, limit=1 << 24))
    try:
        if proxied_from:
            client.writer.write(f"PROXY TCP4 {proxied_from} 127.0.0.1 1 {port}\r\n".encode())
        assert (await client.line()).startswith(("220 ", "+OK "))
        yield client
    finally:
        client.writer.transport.abort()
        await asyncio.sleep(0)
