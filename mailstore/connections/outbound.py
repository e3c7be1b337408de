"""Requests to a URL that a user chose, without letting it reach the operator's own network.

A name is resolved once for each request, all of its addresses are checked, and the connection is
made to one of those very addresses. So a name that changes its answer gains nothing. TLS is still
verified against the name. No redirect is followed, no proxy is used, and an answer is read only up
to a limit.
"""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

from mailstore.connections.listening import Network
from mailstore.errors import InvalidRequest

Address = IPv4Address | IPv6Address

MAX_URL = 2000
MAX_ANSWER = 256 << 10
TIMEOUT = 10.0  # seconds for the look-up, the connection and the answer together
_CONNECT_TIMEOUT = 4.0  # for each address, so that a dead one leaves time for the next

# Written out, since what `is_global` says differs between releases of Python (RFC 6890).
_NOT_PUBLIC = [
    ip_network(text)
    for text in (
        "0.0.0.0/8",  # this host
        "10.0.0.0/8",
        "100.64.0.0/10",  # carrier-grade NAT
        "127.0.0.0/8",
        "168.63.129.16/32",  # the host of an Azure machine
        "169.254.0.0/16",  # link-local, where clouds keep their metadata
        "172.16.0.0/12",
        "192.0.0.0/24",
        "192.0.2.0/24",
        "192.88.99.0/24",
        "192.168.0.0/16",
        "198.18.0.0/15",
        "198.51.100.0/24",
        "203.0.113.0/24",
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "2001::/23",  # Teredo among others
        "2001:db8::/32",
        "2002::/16",  # 6to4
        "3fff::/20",
    )
]
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")  # RFC 6052

# Resolvers read a name that ends in a number as an address: 127.1, 2130706433, 0x7f.0.0.1.
_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*(?!(?:\d+|0x[0-9a-f]*)\.?$)[a-z0-9_-]{1,63}\.?")
# One sentence for both, or it would tell which names exist inside the operator's network.
_NO_ADDRESS = "The host has no address, or has one that this server may not post to."


class Unreachable(Exception):
    """Its message is fit for the user, and holds nothing that the other side sent."""


def is_public(address: Address) -> bool:
    address = _unmapped(address)
    if address in _NAT64:
        address = IPv4Address(address.packed[-4:])
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return not any(address in network for network in _NOT_PUBLIC)


def may_reach(address: Address, scheme: str, allowed: Sequence[Network]) -> bool:
    """Plain HTTP is only for the networks that the operator has `allowed`."""
    if any(_unmapped(address) in network for network in allowed):
        return True
    return scheme == "https" and is_public(address)


def checked_url(text: str, allowed: Sequence[Network]) -> httpx.URL:
    """Refuses what could never be posted to. It looks nothing up."""
    if len(text) > MAX_URL:
        raise InvalidRequest(f"A URL may have at most {MAX_URL:,} characters.")
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode("ascii") if url.host else ""
    except (httpx.InvalidURL, ValueError):
        raise InvalidRequest("That is not a URL.") from None
    if url.scheme != "https" and not (url.scheme == "http" and allowed):
        raise InvalidRequest("The URL must begin with https://.")
    if url.userinfo:
        raise InvalidRequest("The URL may not hold a name or a password before its host.")
    if url.port is not None and not 0 < url.port < 65536:
        raise InvalidRequest("The URL's port must be from 1 to 65535.")
    if (address := _literal(host)) is not None:
        if not may_reach(address, url.scheme, allowed):
            raise InvalidRequest("The URL must be an https:// URL with a public address.")
    elif len(host) > 254 or not _NAME.fullmatch(host):
        raise InvalidRequest("The URL's host must be a name, or an address in its usual form.")
    return url


class Guard:
    """A caller holds one of its `places` while it makes a request and posts it."""

    def __init__(self, allowed: Sequence[Network], at_once: int) -> None:
        self._allowed = allowed
        self.places = asyncio.Semaphore(at_once)
        # Its own, so that a name server which never answers holds up no other work of the loop.
        self._threads = ThreadPoolExecutor(at_once, "resolver")
        self._transport: httpx.AsyncHTTPTransport | None = None
        self._opening = asyncio.Lock()

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._transport:
            await self._transport.aclose()

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        """The status of the answer. Without one, it raises `Unreachable`."""
        async with self._answer("POST", url, headers, body) as answer:
            return answer.status_code

    async def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> tuple[int, bytes]:
        """As `post`, with the answer's body too. That is never unpacked, so its limit holds."""
        content, headers = bytearray(), {**headers, "accept-encoding": "identity"}
        async with self._answer(method, url, headers, body) as answer:
            async for piece in answer.aiter_raw():
                content += piece
                if len(content) > MAX_ANSWER:
                    raise Unreachable(f"The answer has more than {MAX_ANSWER >> 10} KiB.")
            return answer.status_code, bytes(content)

    @asynccontextmanager
    async def _answer(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes
    ) -> AsyncIterator[httpx.Response]:
        try:
            target = checked_url(url, self._allowed)  # the operator may allow less than before
            transport = await self._open()
            async with asyncio.timeout(TIMEOUT):
                for address in await self._addresses_of(target):
                    request = _pinned(method, target, address, headers, body)
                    try:
                        answer = await transport.handle_async_request(request)
                    except (httpx.ConnectError, httpx.ConnectTimeout):
                        continue
                    async with aclosing(answer):
                        yield answer
                    return
        except InvalidRequest as error:
            raise Unreachable(str(error)) from None
        except TimeoutError:
            raise Unreachable(f"There was no answer within {TIMEOUT:g} seconds.") from None
        except (httpx.HTTPError, OSError):
            raise Unreachable("The answer was cut short, or was not HTTP.") from None
        raise Unreachable("No connection could be made, or its certificate is not valid.")

    async def _open(self) -> httpx.AsyncHTTPTransport:
        """A bare transport knows no proxies, redirects or cookies."""
        async with self._opening:
            if self._transport is None:
                # Connections are pooled by address, so a kept one could serve another name.
                limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
                trust = await asyncio.to_thread(httpx.create_ssl_context)
                self._transport = httpx.AsyncHTTPTransport(verify=trust, limits=limits)
        return self._transport

    async def _addresses_of(self, url: httpx.URL) -> list[Address]:
        look_up = partial(socket.getaddrinfo, url.raw_host, None, type=socket.SOCK_STREAM)
        try:
            found = await asyncio.get_running_loop().run_in_executor(self._threads, look_up)
        except OSError:
            raise Unreachable(_NO_ADDRESS) from None
        addresses = list(dict.fromkeys(_unmapped(ip_address(entry[4][0])) for entry in found))
        if not all(may_reach(address, url.scheme, self._allowed) for address in addresses):
            raise Unreachable(_NO_ADDRESS)
        return addresses


def _pinned(
    method: str, url: httpx.URL, address: Address, headers: Mapping[str, str], body: bytes
) -> httpx.Request:
    return httpx.Request(
        method,
        url.copy_with(host=str(address)),
        headers={**headers, "host": url.netloc.decode(), "connection": "close"},
        content=body,
        extensions={
            "sni_hostname": url.raw_host.decode().rstrip("."),
            "timeout": {"connect": _CONNECT_TIMEOUT},
        },
    )


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return None if "%" in host else ip_address(host)
    return None


def _unmapped(address: Address) -> Address:
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
