"""A client of ManageSieve that hides nothing, for tests that read as transcripts."""

import asyncio
import re
from contextlib import asynccontextmanager

from tests.support import dialogues
from tests.support.servers import PATIENCE


def literal(text):
    return f"{{{len(text.encode())}+}}\r\n{text}"


class Client(dialogues.Client):
    greeting: list[str]

    async def line(self):
        """With a literal's text after its size."""
        line = await super().line()
        if size := re.search(r"\{(\d+)\}$", line):
            async with asyncio.timeout(PATIENCE):
                line += (await self.reader.readexactly(int(size[1]))).decode() + await self.line()
        return line

    async def answer(self):
        """All its lines, of which the last is the status."""
        lines = [await self.line()]
        while lines[-1] and not lines[-1].startswith(("OK", "NO", "BYE")):
            lines.append(await self.line())
        return lines

    async def ok(self, command):
        """The lines before the status."""
        self.writer.write(command.encode() + b"\r\n")
        *lines, status = await self.answer()
        assert status.startswith("OK"), status
        return lines

    async def put(self, name, source):
        return await self.ask(f'PUTSCRIPT "{name}" {literal(source)}')


@asynccontextmanager
async def connected(port, *, proxied_from=None):
    client = Client(*await asyncio.open_connection("127.0.0.1", port, limit=1 << 24))
    try:
        if proxied_from:
            client.writer.write(f"PROXY TCP4 {proxied_from} 127.0.0.1 1 {port}\r\n".encode())
        client.greeting = await client.answer()
        yield client
    finally:
        client.writer.transport.abort()
        await asyncio.sleep(0)


@asynccontextmanager
async def signed_in(port, person, secret=None):
    async with connected(port) as client:
        await client.ok(f'AUTHENTICATE "PLAIN" "{dialogues.plain(person, secret)}"')
        yield client
