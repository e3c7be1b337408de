import asyncio
import threading
from dataclasses import replace

import pytest
from argon2 import PasswordHasher

from mailstore.accounts import lifecycle, tokens
from mailstore.accounts.sign_in import guessing
from mailstore.accounts.sign_in.guessing import BY_ADDRESS, BY_BOTH, WINDOW, check_password
from mailstore.errors import RateLimited
from tests.support.accounts import (
    PASSWORD,
    fresh_account,
    fresh_address,
    fresh_client,
    hosted_address,
)
from tests.support.faults import FaultyEngine


@pytest.fixture
async def account(engine):
    return await fresh_account(engine, password=PASSWORD)


async def guess(engine, address, client, times):
    for _ in range(times):
        assert await check_password(engine, address, "a guess", client=client) is None


async def test_only_the_password_opens_an_account(engine, account):
    client, alias = fresh_client(), await hosted_address(engine)
    account = await lifecycle.add_alias(engine, account.id, alias)
    assert account.password_hash.startswith("$argon2id$")
    for address in (account.address.upper(), alias):
        assert await check_password(engine, address, PASSWORD, client=client) == account
    for wrong in ("", PASSWORD.upper(), "\ud800", "x" * 5000):
        assert await check_password(engine, account.address, wrong, client=client) is None
    assert await check_password(engine, "no address", PASSWORD, client=client) is None


async def test_nothing_opens_an_account_without_a_password(engine):
    account = await fresh_account(engine)
    assert await check_password(engine, account.address, "", client=fresh_client()) is None


async def test_an_accent_may_be_typed_either_way(engine):
    account = await fresh_account(engine, password="caf\u00e9 au lait")
    assert await check_password(
        engine, account.address, "cafe\u0301 au lait", client=fresh_client()
    )


async def test_an_unknown_address_costs_the_same_work_off_the_loop(engine, account, monkeypatch):
    hashed_on = []

    def counting(method):
        def call(*args):
            hashed_on.append(threading.current_thread())
            return method(*args)

        return call

    monkeypatch.setattr(PasswordHasher, "hash", counting(PasswordHasher.hash))
    monkeypatch.setattr(PasswordHasher, "verify", counting(PasswordHasher.verify))
    known, unknown = FaultyEngine(engine), FaultyEngine(engine)
    await guess(known, account.address, fresh_client(), 1)
    await guess(unknown, fresh_address(), fresh_client(), 1)
    assert known.calls == unknown.calls
    assert len(hashed_on) == 2
    assert threading.current_thread() not in hashed_on


async def test_a_guesser_is_stopped_for_a_while_and_nobody_else_is(engine, account, pass_time):
    stranger = fresh_client()
    await guess(engine, account.address, stranger, BY_BOTH.limit)
    for _ in range(BY_ADDRESS.limit):
        with pytest.raises(RateLimited) as refusal:
            await check_password(engine, account.address, PASSWORD, client=stranger)
    assert await check_password(engine, account.address, PASSWORD, client=fresh_client())

    assert refusal.value.retry_after <= WINDOW * 1.01
    pass_time(refusal.value.retry_after)
    assert await check_password(engine, account.address, PASSWORD, client=stranger)


async def test_an_ipv6_client_is_its_whole_network(engine):
    address, client = fresh_address(), fresh_client()
    await guess(engine, address, client, BY_BOTH.limit)
    with pytest.raises(RateLimited):
        await guess(engine, address, client.replace("::1", "::2"), 1)


async def test_one_client_cannot_try_many_addresses(engine, monkeypatch):
    monkeypatch.setattr(guessing, "BY_CLIENT", replace(guessing.BY_CLIENT, limit=3))
    client = fresh_client()
    for _ in range(3):
        await guess(engine, fresh_address(), client, 1)
    with pytest.raises(RateLimited, match="from here"):
        await guess(engine, fresh_address(), client, 1)


async def test_a_crowd_is_stopped_but_not_a_client_with_a_session(engine, account, monkeypatch):
    monkeypatch.setattr(guessing, "BY_ADDRESS", replace(BY_ADDRESS, limit=3))
    home = fresh_client()
    await tokens.open_session(engine, account, name="", client=home)
    for _ in range(3):
        await guess(engine, account.address, fresh_client(), 1)
    with pytest.raises(RateLimited, match="to this address"):
        await check_password(engine, account.address, PASSWORD, client=fresh_client())
    assert await check_password(engine, account.address, PASSWORD, client=home)


async def test_right_passwords_are_not_limited_even_at_once(engine, account):
    client = fresh_client()
    tries = [check_password(engine, account.address, PASSWORD, client=client) for _ in range(15)]
    assert await asyncio.gather(*tries) == [account] * 15
