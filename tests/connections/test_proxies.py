"""The clients that headers name are from the ranges kept for documentation."""

import struct
from ipaddress import ip_address

import pytest

PROXIES = ["127.0.0.1"]


def text(client):
    family, own = ("TCP6", "2001:db8::1") if ":" in client else ("TCP4", "192.0.2.1")
    return f"PROXY {family} {client} {own} 50000 993\r\n".encode()


def binary(rest, command=0x21, family=0x11):
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack("!BBH", command, family, len(rest)) + rest


def addresses(client):
    return ip_address(client).packed * 2 + struct.pack("!HH", 50000, 993)


@pytest.mark.parametrize(
    ("header", "seen"),
    [
        (text("192.0.2.7"), "192.0.2.7 False"),
        (text("2001:db8::7"), "2001:db8::7 False"),
        (text("::ffff:192.0.2.7"), "192.0.2.7 False"),
        (text("127.0.0.9"), "127.0.0.9 True"),
        (b"PROXY UNKNOWN\r\n", "127.0.0.1 False"),
        (binary(addresses("192.0.2.7")), "192.0.2.7 False"),
        (binary(addresses("192.0.2.7") + b"\x04\0\3pad"), "192.0.2.7 False"),
        (binary(addresses("2001:db8::7"), family=0x21), "2001:db8::7 False"),
        (binary(addresses("127.0.0.9"), command=0x20), "127.0.0.1 False"),
        (binary(b"", family=0), "127.0.0.1 False"),
    ],
)
async def test_the_real_client_decides_whether_a_password_may_come_in_clear(door, header, seen):
    await door.open(proxies=PROXIES)
    assert await (await door.enter(header + b"who\n")).hear() == seen


async def test_tls_follows_the_header(door):
    await door.open(proxies=PROXIES, tls=True)
    assert await (await door.enter(text("192.0.2.7"), tls=True)).ask("who") == "192.0.2.7 True"


@pytest.mark.parametrize(
    "header",
    [
        b"a LOGIN ada secret\r\n",
        b"PROXY TCP4 nobody 192.0.2.1 1 2\r\n",
        b"PROXY TCP4 2001:db8::7 192.0.2.1 1 2\r\n",
        b"PROXY TCP4 192.0.2.7\r\n",
        b"PROXY " + b"\xff" * 200,
        binary(b"short"),
        binary(addresses("192.0.2.7"), command=0x31),
    ],
)
async def test_a_proxy_without_a_sound_header_is_not_served(door, header, caplog):
    await door.open(proxies=PROXIES)
    assert await (await door.knock(header)).hear() == ""
    assert not caplog.records


async def test_nobody_else_can_name_a_client(door):
    await door.open(proxies=["127.0.0.2"])
    peer = await door.enter(text("192.0.2.7"))
    assert (await peer.hear()).startswith("PROXY")
    assert await peer.ask("who") == "127.0.0.1 True"
