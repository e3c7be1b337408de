"""HAProxy's PROXY protocol, versions 1 and 2, by which a proxy names the client that it passes on.

It reads the header and not a byte more, since TLS may follow.
"""

import struct
from ipaddress import IPv4Address, IPv6Address, ip_address

from mailstore.connections.channel import Channel

Address = IPv4Address | IPv6Address

_SIGNATURE = b"\r\n\r\n\0\r\nQUIT\n"
_LOCAL, _PROXY = 0x20, 0x21
_ADDRESS_BYTES = {0x11: 4, 0x21: 16}  # TCP over IPv4, and over IPv6
_LONGEST_LINE = 107


class BadHeader(ConnectionError):
    pass


async def read_client(channel: Channel) -> Address | None:
    """None if the proxy does not say, as in its own health checks."""
    start = await _exactly(channel, len(_SIGNATURE))
    if start == _SIGNATURE:
        return await _binary(channel)
    if start.startswith(b"PROXY "):
        return await _text(channel, start)
    raise BadHeader


async def _text(channel: Channel, line: bytes) -> Address | None:
    while not line.endswith(b"\r\n"):
        if len(line) == _LONGEST_LINE:
            raise BadHeader
        line += await _exactly(channel, 1)
    match line[:-2].decode("latin-1").split(" "):
        case [_, "UNKNOWN", *_]:
            return None
        case [_, "TCP4" | "TCP6" as family, source, _, _, _]:
            try:
                return IPv4Address(source) if family == "TCP4" else IPv6Address(source)
            except ValueError:
                raise BadHeader from None
    raise BadHeader


async def _binary(channel: Channel) -> Address | None:
    command, family, length = struct.unpack("!BBH", await _exactly(channel, 4))
    if command not in (_LOCAL, _PROXY):
        raise BadHeader
    rest, size = await _exactly(channel, length), _ADDRESS_BYTES.get(family)
    if command == _LOCAL or size is None:
        return None
    if length < 2 * size + 4:  # two addresses and two ports
        raise BadHeader
    return ip_address(rest[:size])


async def _exactly(channel: Channel, count: int) -> bytes:
    data = bytearray()
    while len(data) < count:
        if not (piece := await channel.receive(count - len(data))):
            raise ConnectionResetError
        data += piece
    return bytes(data)
