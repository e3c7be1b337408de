"""The LMTP listener."""

import os
import socket
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from ipaddress import ip_network

from mailstore.connections import Limits, Listener, serving
from mailstore.connections.listening import Network
from mailstore.errors import InvalidRequest
from mailstore.service.core import Service
from mailstore.service.receiving import Receiver
from mailstore.smtp import lmtp

# They are apart from those of mail apps, and one mail server may have every connection.
_LIMITS = Limits(total=10_000, per_client=10_000, per_account=10_000)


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


def serving_lmtp(
    service: Service, host: str, port: int, clients: Sequence[Network]
) -> AbstractAsyncContextManager[None]:
    """What was not answered when it stops, the mail server sends again, and it is stored once."""
    listener = Listener(
        name="lmtp",
        host=host,
        port=port,
        handler=partial(lmtp.serve, Receiver(service), clients),
        refusal=b"421 4.3.2 %b\r\n",
    )
    return serving([listener], _LIMITS)
