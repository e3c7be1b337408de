import asyncio
from dataclasses import dataclass, field

import pytest

from tests.web.letters import png


@dataclass
class Listener:
    url: str = ""
    paths: list[str] = field(default_factory=list)  # of every request that it got
    hurry: asyncio.Event = field(default_factory=asyncio.Event)  # `/slow` waits for this


@pytest.fixture
async def listener():
    """A sender's web server, which answers everything with an image."""
    listener = Listener()

    async def note(reader, writer):
        if line := await reader.readline():
            listener.paths.append(path := line.split()[1].decode())
            if path == "/slow":
                await listener.hurry.wait()
            writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: image/png\r\n\r\n" + png(200, 300))
        writer.close()

    async with await asyncio.start_server(note, "127.0.0.1", 0) as server:
        listener.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield listener
        listener.hurry.set()
