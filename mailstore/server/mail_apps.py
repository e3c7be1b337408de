"""The listeners for mail apps: what the operator asks for, and serving it."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from mailstore.connections import Connection, Limits, Listener, serving
from mailstore.connections.certificates import Certificate
from mailstore.connections.listening import Network, hold_port
from mailstore.errors import InvalidRequest
from mailstore.imap import server as imap
from mailstore.managesieve import server as managesieve
from mailstore.pop import server as pop
from mailstore.server import process
from mailstore.server.settings import Settings
from mailstore.service.core import Service
from mailstore.service.endpoints import Endpoint, Protocol, Security
from mailstore.smtp import submission


class _Door(NamedTuple):
    protocol: Protocol
    begins_with_tls: bool
    serve: Callable[[Service, Connection], Awaitable[None]]


# By option. Apps take the first that they are offered, and RFC 8314 prefers TLS from the start.
_DOORS = {
    "imaps": _Door("imap", True, imap.serve),
    "imap": _Door("imap", False, imap.serve),
    "submissions": _Door("submission", True, submission.serve),
    "submission": _Door("submission", False, submission.serve),
    "pop3s": _Door("pop3", True, pop.serve),
    "pop3": _Door("pop3", False, pop.serve),
    "managesieve": _Door("sieve", False, managesieve.serve),
}
_REFUSALS: dict[Protocol, bytes] = {
    "imap": b"* BYE [UNAVAILABLE] %b\r\n",
    "submission": b"421 4.7.0 %b\r\n",
    "pop3": b"-ERR [SYS/TEMP] %b\r\n",
    "sieve": b'BYE (TRYLATER) "%b"\r\n',
}
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # for a listener on every address
_HOST_NAME = re.compile(r"([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)*[a-z0-9-]+", re.IGNORECASE | re.ASCII)


@contextmanager
def checked(settings: Settings) -> Iterator[None]:
    """Refuses, before any worker starts, what would make them all fail.

    The ports are held meanwhile, so that no other option can name them either.
    """
    _certificate(settings)
    _proxies(settings)
    endpoints(settings)
    with ExitStack() as held:
        for name, host, port in _addresses(settings):
            held.enter_context(hold_port(name, host, port))
        yield


@asynccontextmanager
async def serving_mail_apps(service: Service, settings: Settings) -> AsyncIterator[None]:
    listeners = [
        Listener(
            name=name,
            host=host,
            port=port,
            handler=partial(_DOORS[name].serve, service),
            refusal=_REFUSALS[_DOORS[name].protocol],
            begins_with_tls=_DOORS[name].begins_with_tls,
        )
        for name, host, port in _addresses(settings)
    ]
    limits = Limits(
        total=process.descriptors_for(settings.max_connections) if listeners else 0,
        per_client=settings.max_client_connections,
        per_account=settings.max_account_connections,
    )
    certificate = _certificate(settings)
    renewing = asyncio.create_task(certificate.follow_renewals()) if certificate else None
    try:
        async with serving(listeners, limits, certificate, _proxies(settings)):
            yield
    finally:
        if renewing:
            renewing.cancel()
            await asyncio.wait([renewing])


def endpoints(settings: Settings) -> tuple[Endpoint, ...]:
    """What apps are told, best first."""
    if not (host := settings.public_host):
        if settings.public_ports:
            raise InvalidRequest("--public-ports needs --public-host.")
        return ()
    _require_host(host)
    listening = {name: port for name, _, port in reversed(list(_addresses(settings)))}
    ports = _public_ports(settings.public_ports) if settings.public_ports else listening
    # A server that only serves REST cannot know better than the operator who names the ports.
    has_tls = settings.tls_cert or (not _is_local(host) and settings.public_ports)
    return _usable([(name, host, ports[name]) for name in _DOORS if name in ports], bool(has_tls))


def nearby_endpoints(settings: Settings) -> tuple[Endpoint, ...]:
    """For an app on this machine, which needs no public host to find the listeners."""
    if settings.public_host:
        return endpoints(settings)
    places = [(name, _LOOPBACK.get(host, host), port) for name, host, port in _addresses(settings)]
    return _usable(places, bool(settings.tls_cert))


def _usable(places: Iterable[tuple[str, str, int]], has_tls: bool) -> tuple[Endpoint, ...]:
    """Of options with their hosts and ports. No app is sent where its password would be refused."""
    upgrade: Security = "starttls" if has_tls else "none"
    return tuple(
        Endpoint(door.protocol, host, port, "tls" if door.begins_with_tls else upgrade)
        for name, host, port in places
        if (door := _DOORS[name]).begins_with_tls or has_tls or _is_local(host)
    )


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _require_host(public_host: str) -> None:
    with suppress(ValueError):
        ip_address(public_host)
        return
    if not _HOST_NAME.fullmatch(public_host):
        raise InvalidRequest(
            f"--public-host takes a name in ASCII, such as mail.example.com, not {public_host!r}."
        )


def _public_ports(text: str) -> dict[str, int]:
    ports = {}
    for each in text.split(","):
        name, _, port = each.strip().partition("=")
        if name not in _DOORS or not _is_port(port):
            raise InvalidRequest(
                f"--public-ports takes pairs such as imaps=993,submissions=465, not {each!r}."
            )
        ports[name] = int(port)
    return ports


def _addresses(settings: Settings) -> Iterator[tuple[str, str, int]]:
    """Each option, with each host and port that it names."""
    for name in _DOORS:
        text: str | None = getattr(settings, name)
        for address in text.split(",") if text else ():
            host, _, port = address.strip().rpartition(":")
            if not _is_port(port):
                raise InvalidRequest(f"--{name} takes HOST:PORT, not {address!r}.")
            yield name, host.strip("[]") or "127.0.0.1", int(port)


def _is_port(text: str) -> bool:
    return re.fullmatch("[0-9]{1,5}", text) is not None and 0 < int(text) < 65536


def _certificate(settings: Settings) -> Certificate | None:
    if settings.tls_cert and settings.tls_key:
        return Certificate(settings.tls_cert, settings.tls_key)
    if settings.tls_cert or settings.tls_key:
        raise InvalidRequest("--tls-cert and --tls-key go together.")
    for name, _, _ in _addresses(settings):
        if _DOORS[name].begins_with_tls:
            raise InvalidRequest(f"--{name} needs --tls-cert and --tls-key.")
    return None


def _proxies(settings: Settings) -> list[Network]:
    text = settings.proxy_from
    try:
        return [ip_network(each.strip()) for each in text.split(",")] if text else []
    except ValueError:
        raise InvalidRequest(
            f"--proxy-from takes addresses or networks, such as 10.0.0.5,10.1.0.0/16, not {text!r}."
        ) from None
