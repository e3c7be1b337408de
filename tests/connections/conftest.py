"""A tiny protocol, served as the real ones are."""

import asyncio
from contextlib import AsyncExitStack, suppress
from ipaddress import ip_network

import pytest

from mailstore.connections import Limits, Listener, serving
from mailstore.connections.certificates import Certificate
from mailstore.errors import RateLimited
from tests.support.certificates import Pair
from tests.support.servers import free_port


async def converse(connection):
    connection.write(b"hello\n")
    while line := await connection.readline(100):
        match line.decode().split():
            case ["who"]:
                connection.write(f"{connection.client} {connection.takes_password}\n".encode())
            case ["login", account]:
                try:
                    connection.signed_in(account)
                    connection.write(b"ok\n")
                except RateLimited:
                    connection.write(b"no\n")
            case ["starttls"]:
                connection.write(b"go\n")
                await connection.start_tls()
            case _:
                connection.write(line.removesuffix(b"\n") + b"\n")
        await connection.drain()


class Peer:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def hear(self):
        """Empty once the server has hung up."""
        with suppress(ConnectionError):
            return (await self.reader.readline()).decode().strip()
        return ""

    async def ask(self, line):
        self.writer.write(f"{line}\n".encode())
        return await self.hear()


class Door:
    def __init__(self, pair):
        self.pair, self.port, self.peers, self.stack = pair, free_port(), [], AsyncExitStack()
        self.certificate = Certificate(str(pair.cert), str(pair.key))

    async def open(self, handler=converse, *, tls=False, proxies=(), **limits):
        listener = Listener(
            name="test",
            host="127.0.0.1",
            port=self.port,
            handler=handler,
            refusal=b"refused: %b\n",
            begins_with_tls=tls,
        )
        networks = [ip_network(each) for each in proxies]
        served = serving([listener], Limits(**limits), self.certificate, networks)
        await self.stack.enter_async_context(served)

    async def knock(self, header=b"", *, tls=False):
        self.peers.append(peer := Peer(*await asyncio.open_connection("127.0.0.1", self.port)))
        peer.writer.write(header)
        if tls:
            await self.secure(peer)
        return peer

    async def enter(self, header=b"", *, tls=False):
        peer = await self.knock(header, tls=tls)
        assert await peer.hear() == "hello"
        return peer

    async def secure(self, peer):
        await peer.writer.start_tls(self.pair.trust, server_hostname="localhost")


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


@pytest.fixture
async def door(pair):
    yield (door := Door(pair))
    for peer in door.peers:
        peer.writer.transport.abort()
    await door.stack.aclose()
