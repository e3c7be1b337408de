"""Accepting connections, and ending them when the server stops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from ssl import SSLContext
from typing import NamedTuple

from mailstore.connections.connection import Connection

DRAIN_SECONDS = 10


class Listener(NamedTuple):
    host: str
    port: int
    tls: SSLContext | None = None


@asynccontextmanager
async def serving(
    listener: Listener, handler: Callable[[Connection], Awaitable[None]]
) -> AsyncIterator[None]:
    """Every worker listens on the same port, and the kernel shares out the connections."""
    draining, running = asyncio.Event(), set[asyncio.Task[None]]()

    async def converse(connection: Connection) -> None:
        try:
            await handler(connection)
        finally:
            connection.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(converse(Connection(reader, writer, listener.tls, draining)))
        running.add(task)
        task.add_done_callback(running.discard)

    server = await asyncio.start_server(accept, listener.host, listener.port, reuse_port=True)
    try:
        yield
    finally:
        server.close()
        draining.set()
        if running:
            _, late = await asyncio.wait(running, timeout=DRAIN_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
