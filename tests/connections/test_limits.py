import asyncio

import pytest
from prometheus_client import REGISTRY

from mailstore.connections import channel, listening
from tests.connections.test_proxies import PROXIES, text
from tests.support.servers import eventually


async def signed_in(door, account, header=b""):
    peer = await door.enter(header)
    assert await peer.ask(f"login {account}") == "ok"
    return peer


async def test_a_full_worker_says_so_until_someone_leaves(door):
    async def is_let_in():
        return await (await door.knock()).hear() == "hello"

    await door.open(total=2)
    first, _ = await signed_in(door, "ada"), await signed_in(door, "bob")
    assert REGISTRY.get_sample_value("mailstore_connections", {"listener": "test"}) == 2
    assert await (await door.knock()).hear() == "refused: The server has too many connections."
    first.writer.close()
    await eventually(is_let_in)


@pytest.mark.parametrize("limits", [{"strangers": 2}, {"total": 3}])
async def test_the_oldest_stranger_makes_way_and_a_user_never_does(door, limits):
    await door.open(**limits)
    user, oldest, newer = await signed_in(door, "ada"), await door.enter(), await door.enter()
    await door.enter()
    assert await oldest.hear() == ""
    assert [await peer.ask("here") for peer in (user, newer)] == ["here", "here"]


async def test_an_account_has_its_own_limit(door):
    await door.open(per_account=1)
    await signed_in(door, "ada")
    second = await door.enter()
    assert [await second.ask(f"login {name}") for name in ("ada", "bob")] == ["no", "ok"]


async def test_a_client_is_a_whole_ipv6_network_and_has_less_before_signing_in(door):
    await door.open(proxies=PROXIES, per_client=2, strangers_per_client=1)
    first = await door.enter(text("2001:db8:1::1"))
    assert "your network" in await (await door.knock(text("2001:db8:1::2"))).hear()
    await first.ask("login ada")
    await signed_in(door, "bob", text("2001:db8:1::3"))
    assert "your network" in await (await door.knock(text("2001:db8:1::4"))).hear()
    for client in ("2001:db8:2::1", *["127.0.0.1"] * 3):
        await door.enter(text(client))


async def test_whoever_does_not_sign_in_is_cut_off_even_before_tls(door):
    await door.open(tls=True, sign_in_seconds=0.05)
    assert await (await door.knock()).hear() == ""


@pytest.mark.parametrize("tls", [False, True])
async def test_a_client_that_stops_reading_holds_a_buffer_and_is_cut_off(door, monkeypatch, tls):
    written = asyncio.Future()

    async def flood(connection):
        total = 0
        try:
            while total < 1 << 26:
                connection.write(bytes(1 << 16))
                total += 1 << 16
                await connection.drain()
        finally:
            written.set_result(total)

    monkeypatch.setattr(channel, "STALLED_SECONDS", 0.1)
    await door.open(flood, tls=tls)
    (await door.knock(tls=tls)).writer.transport.pause_reading()
    assert await written < 1 << 23  # mostly the client's own buffers


async def test_a_client_that_is_not_listened_to_cannot_go_on_sending(door):
    await door.open(lambda connection: connection.draining.wait())
    peer = await door.knock(bytes(1 << 26))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(peer.writer.drain(), 0.3)
    assert peer.writer.transport.get_write_buffer_size() > 1 << 25


async def test_stopping_lets_a_handler_finish_and_cuts_off_one_that_will_not(door, monkeypatch):
    async def handler(connection):
        connection.write(b"hello\n")
        if await connection.readline(100) == b"polite\n":
            await connection.draining.wait()
            connection.write(b"bye\n")

    monkeypatch.setattr(listening, "DRAIN_SECONDS", 0.5)
    await door.open(handler)
    polite, silent = await door.enter(b"polite\n"), await door.enter()
    await door.stack.aclose()
    assert [await polite.hear(), await polite.hear(), await silent.hear()] == ["bye", "", ""]
    with pytest.raises(ConnectionRefusedError):
        await door.knock()
