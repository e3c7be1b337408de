"""The LMTP listener."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from ipaddress import ip_network
from weakref import WeakSet

from mailstore.errors import InvalidRequest
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.service.core import Service
from mailstore.smtp.protocol import Connection
from mailstore.smtp.recipients import Network, Recipients

DRAIN_SECONDS = 10


def parse_listener(text: str) -> tuple[str, int, list[Network]]:
    """The host and the port, and the clients that may deliver if only some may."""
    address, restricted, clients = text.partition("?from=")
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 65536):
        raise InvalidRequest(f"--lmtp takes HOST:PORT, such as 127.0.0.1:2424, not {text!r}.")
    try:
        networks = [ip_network(each) for each in clients.split(",")] if restricted else []
    except ValueError:
        raise InvalidRequest(
            f"?from= takes addresses or networks, such as 10.0.0.5,10.1.0.0/16, not {clients!r}."
        ) from None
    return host.strip("[]") or "127.0.0.1", int(port), networks


def check_free(host: str, port: int, clients: Sequence[Network]) -> None:
    """Workers share their port, so they would not notice another server on it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if clients and all((each.version == 6) != (":" in host) for each in clients):
        raise InvalidRequest(f"No client in ?from= has the IP version of {host}.")
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InvalidRequest(f"LMTP cannot listen on {host}:{port}: {reason}.") from None


@asynccontextmanager
async def serving_lmtp(
    service: Service, host: str, port: int, clients: Sequence[Network]
) -> AsyncIterator[None]:
    """Every worker listens on the same port, and the kernel shares out the connections."""
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd logs every command
    hostname = socket.gethostname()
    recipients = Recipients(service, clients)
    connections = WeakSet[Connection]()

    def connect() -> Connection:
        connection = Connection(recipients.check, hostname=hostname, max_size=MAX_MESSAGE_BYTES)
        connections.add(connection)
        return connection

    server = await asyncio.get_running_loop().create_server(connect, host, port, reuse_port=True)
    try:
        yield
    finally:
        # What was not answered, the mail server sends again, and it is stored once.
        server.close()
        await asyncio.gather(*(connection.end(DRAIN_SECONDS) for connection in connections))
        await asyncio.sleep(0)
