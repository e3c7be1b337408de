import asyncio
import random
import ssl

import pytest

from mailstore.connections import certificates
from mailstore.connections.certificates import Certificate
from mailstore.errors import InvalidRequest
from tests.support.servers import eventually


@pytest.mark.parametrize("tls", [False, True])
async def test_megabytes_go_both_ways_unchanged(door, tls):
    async def echo(connection):
        while data := await connection.read(100_000):
            connection.write(data)
            await connection.drain()

    await door.open(echo, tls=tls)
    peer, data = await door.knock(tls=tls), random.Random(1).randbytes(3 << 20)
    peer.writer.write(data)
    assert await peer.reader.readexactly(len(data)) == data


async def test_a_long_line_comes_in_pieces_and_nothing_behind_it_is_lost(door):
    await door.open(tls=True)
    peer = await door.enter(tls=True)
    assert await peer.ask("x" * 130 + "\nnext") == "x" * 100
    assert [await peer.hear(), await peer.hear()] == ["x" * 30, "next"]


async def test_lines_that_came_in_records_of_their_own_are_seen_together(door):
    async def tell_what_waits(connection):
        await connection.readline(100)
        connection.write(connection.unread + b"\n")
        await connection.drain()

    await door.open(tell_what_waits, tls=True)
    peer = await door.knock(tls=True)
    for record in (b"first\n", b"second ", b"third"):  # the server's turn comes after all three
        peer.writer.write(record)
    assert await peer.hear() == "second third"


async def test_what_came_in_clear_behind_starttls_is_not_obeyed(door):
    await door.open()
    peer = await door.enter()
    assert await peer.ask("starttls\nadded on the way") == "go"
    await door.secure(peer)
    assert await peer.ask("mine") == "mine"


async def test_clear_text_at_a_tls_port_ends_only_that_connection(door, caplog):
    await door.open(tls=True)
    assert b"hello" not in await (await door.knock(b"a LOGIN ada secret\r\n")).reader.read()
    await door.enter(tls=True)
    assert not caplog.records


async def test_a_renewal_is_taken_up_and_half_of_one_is_not(door, pair, monkeypatch, caplog):
    async def shown():
        session = (await door.enter(tls=True)).writer.get_extra_info("ssl_object")
        return ssl.DER_cert_to_PEM_cert(session.getpeercert(binary_form=True)).encode()

    async def has_warned():
        return "stays in use" in caplog.text

    async def is_renewed():
        return await shown() == cert

    monkeypatch.setattr(certificates, "LOOK_SECONDS", 0.01)
    await door.open(tls=True)
    renewing = asyncio.create_task(door.certificate.follow_renewals())
    early, old, (cert, key) = await door.enter(tls=True), pair.cert.read_bytes(), pair.issue()
    pair.cert.write_bytes(cert)
    await eventually(has_warned)
    assert await shown() == old
    pair.key.write_bytes(key)
    await eventually(is_renewed)
    assert await early.ask("still here") == "still here"
    renewing.cancel()


def test_files_that_are_no_pair_are_refused_by_name(pair):
    pair.key.write_bytes(pair.issue()[1])
    with pytest.raises(InvalidRequest, match="not a certificate and its own key"):
        Certificate(*pair.settings.values())
    pair.key.unlink()
    with pytest.raises(InvalidRequest, match=r"key\.pem: No such file"):
        Certificate(*pair.settings.values())
