"""Accepting connections, and ending them when the server stops."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address

from mailstore.connections import proxy
from mailstore.connections.census import Census, Limits
from mailstore.connections.certificates import Certificate
from mailstore.connections.channel import Channel
from mailstore.connections.connection import Connection
from mailstore.errors import InvalidRequest, RateLimited
from mailstore.metrics import CONNECTIONS, CONNECTIONS_ACCEPTED, CONNECTIONS_REFUSED

log = logging.getLogger(__name__)

DRAIN_SECONDS = 10
_BACKLOG = 4096  # after a restart, every app comes back at once

Network = IPv4Network | IPv6Network


@dataclass(frozen=True, kw_only=True)
class Listener:
    name: str
    host: str
    port: int
    handler: Callable[[Connection], Awaitable[None]]
    refusal: bytes  # the line that turns a client away, with %b for the reason
    begins_with_tls: bool = False


@asynccontextmanager
async def serving(
    listeners: Sequence[Listener],
    limits: Limits,
    certificate: Certificate | None = None,
    proxies: Sequence[Network] = (),
) -> AsyncIterator[None]:
    """Every worker listens on the same ports, and the kernel shares out the connections."""
    reception, servers = _Reception(Census(limits), certificate, proxies), []
    try:
        for listener in listeners:
            channel = partial(Channel, partial(reception.accept, listener))
            server = await asyncio.get_running_loop().create_server(
                channel, listener.host, listener.port, reuse_port=True, backlog=_BACKLOG
            )
            servers.append(server)
        yield
    finally:
        for server in servers:
            server.close()
        await reception.drain()


@dataclass
class _Reception:
    census: Census
    certificate: Certificate | None
    proxies: Sequence[Network]
    draining: asyncio.Event = field(default_factory=asyncio.Event)
    running: dict[asyncio.Task[None], Channel] = field(default_factory=dict)
    ungreeted: set[Channel] = field(default_factory=set)

    def accept(self, listener: Listener, channel: Channel) -> None:
        CONNECTIONS_ACCEPTED.labels(listener.name).inc()
        task = asyncio.create_task(self._attend(listener, channel))
        self.running[task] = channel
        task.add_done_callback(self.running.pop)

    async def drain(self) -> None:
        self.draining.set()
        for channel in list(self.ungreeted):
            channel.abort()
        if self.running:
            await asyncio.wait(self.running, timeout=DRAIN_SECONDS)
        for task, channel in self.running.items():
            channel.abort()
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)

    async def _attend(self, listener: Listener, channel: Channel) -> None:
        with CONNECTIONS.labels(listener.name).track_inprogress(), ExitStack() as leaving:
            try:
                if connection := await self._open(listener, channel, leaving):
                    await listener.handler(connection)
                    connection.end()
            except OSError:
                pass  # the client has gone, has stopped reading, or has failed at TLS
            except Exception:
                log.exception("A connection to %s failed", listener.name)
            finally:
                await channel.close()

    async def _open(
        self, listener: Listener, channel: Channel, leaving: ExitStack
    ) -> Connection | None:
        self.ungreeted.add(channel)
        try:
            place = self.census.admit(channel.abort)
            leaving.callback(place.leave)
            if client := await self._client_of(channel):
                place.comes_from(client)
            connection = Connection(channel, place, client, self.certificate, self.draining)
            if listener.begins_with_tls:
                await connection.start_tls()
            return connection
        except RateLimited as error:
            if not listener.begins_with_tls:  # where saying so would cost a handshake
                channel.send(listener.refusal % str(error).encode())
        except proxy.BadHeader:
            CONNECTIONS_REFUSED.labels("proxy_header").inc()
        finally:
            self.ungreeted.remove(channel)
        return None

    async def _client_of(self, channel: Channel) -> proxy.Address | None:
        peer = ip_address(channel.peer)
        is_proxy = any(peer in network for network in self.proxies)
        client = await proxy.read_client(channel) if is_proxy else peer
        return (client.ipv4_mapped or client) if isinstance(client, IPv6Address) else client


def hold_port(option: str, host: str, port: int) -> socket.socket:
    """Workers share their ports, so they would not notice another server on one. This does."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        is_known = error.errno and error.errno > 0
        reason = os.strerror(error.errno or 0) if is_known else "unknown host"
        raise InvalidRequest(f"--{option} cannot listen on {host}:{port}: {reason}.") from None
