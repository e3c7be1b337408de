"""The listeners for the operator's mail server: LMTP, and the socketmap."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, ExitStack
from functools import partial
from ipaddress import ip_network

from mailstore.connections import Limits, Listener, serving
from mailstore.connections.listening import Network, hold_port
from mailstore.errors import InvalidRequest
from mailstore.service.core import Service
from mailstore.service.receiving import Receiver
from mailstore.smtp import lmtp, socketmap

# They are apart from those of mail apps, and one mail server may have every connection.
_LIMITS = Limits(total=10_000, per_client=10_000, per_account=10_000)
# By option: what serves a connection, and what turns one away. A socketmap has no greeting.
_DOORS = {
    "lmtp": (lmtp.serve, b"421 4.3.2 %b\r\n"),
    "socketmap": (socketmap.serve, b"%.0b"),
}


def parse_listener(text: str, option: str = "lmtp") -> tuple[str, int, list[Network]]:
    """The host and the port, and the clients that may connect if only some may."""
    address, restricted, clients = text.partition("?from=")
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and 0 < int(port) < 65536):
        raise InvalidRequest(f"--{option} takes HOST:PORT, such as 127.0.0.1:2424, not {text!r}.")
    try:
        networks = [ip_network(each) for each in clients.split(",")] if restricted else []
    except ValueError:
        raise InvalidRequest(
            f"?from= takes addresses or networks, such as 10.0.0.5,10.1.0.0/16, not {clients!r}."
        ) from None
    return host.strip("[]") or "127.0.0.1", int(port), networks


def check_free(wanted: Mapping[str, str]) -> None:
    with ExitStack() as held:
        for option, text in wanted.items():
            host, port, clients = parse_listener(text, option)
            if clients and all((each.version == 6) != (":" in host) for each in clients):
                raise InvalidRequest(f"No client in ?from= has the IP version of {host}.")
            held.enter_context(hold_port(option, host, port))


def serving_mail_server(
    service: Service, wanted: Mapping[str, str]
) -> AbstractAsyncContextManager[None]:
    """What was not answered when it stops, the mail server sends again, and it is stored once."""
    receiver, listeners = Receiver(service), []
    for option, text in wanted.items():
        host, port, clients = parse_listener(text, option)
        serve, refusal = _DOORS[option]
        handler = partial(serve, receiver, clients)
        listeners.append(
            Listener(name=option, host=host, port=port, handler=handler, refusal=refusal)
        )
    return serving(listeners, _LIMITS)
