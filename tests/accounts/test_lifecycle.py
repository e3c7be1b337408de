import asyncio
from contextlib import suppress
from itertools import count

import pytest

from mailstore.accounts import claims, directory, lifecycle
from mailstore.errors import Conflict, InvalidRequest, NotFound, StoreError
from mailstore.schema.tables.accounts import ACCOUNTS
from tests.support.accounts import fresh_account, fresh_address, hosted_address
from tests.support.faults import FaultyEngine


async def holders(engine, address):
    return [each for each in await directory.all_accounts(engine) if address in each.addresses]


async def test_an_address_has_one_account_whatever_its_case(engine):
    account = await fresh_account(engine)
    other = await fresh_account(engine)
    alias = await hosted_address(engine)
    await lifecycle.add_alias(engine, account.id, alias)
    with pytest.raises(Conflict, match="already an account"):
        await lifecycle.create(engine, account.address.upper())
    with pytest.raises(Conflict, match=f"alias of {account.address}"):
        await lifecycle.create(engine, alias)
    with pytest.raises(Conflict):
        await lifecycle.add_alias(engine, other.id, account.address)


async def test_one_of_many_rivals_gets_an_address(engine):
    address = await hosted_address(engine)
    others = [await fresh_account(engine) for _ in range(3)]
    outcomes = await asyncio.gather(
        *(lifecycle.create(engine, address) for _ in range(4)),
        *(lifecycle.add_alias(engine, other.id, address) for other in others),
        return_exceptions=True,
    )
    (winner,) = [outcome for outcome in outcomes if not isinstance(outcome, Conflict)]
    assert await holders(engine, address) == [winner]
    assert await directory.find(engine, address) == winner


async def test_changes_made_at_once_are_all_kept(engine):
    account = await fresh_account(engine)
    aliases = {await hosted_address(engine) for _ in range(4)}
    await asyncio.gather(
        lifecycle.update(engine, account.id, name="Ada"),
        lifecycle.update(engine, account.id, quota=5),
        *(lifecycle.add_alias(engine, account.id, alias) for alias in aliases),
    )
    account = await directory.get(engine, account.id)
    assert (account.name, account.quota, set(account.aliases)) == ("Ada", 5, aliases)
    for alias in aliases:
        assert await directory.resolve(engine, alias) == account


@pytest.mark.parametrize("after", [False, True])
async def test_a_crash_at_any_step_leaves_the_address_made_or_free(engine, after):
    for step in count():
        address, faulty = fresh_address(), FaultyEngine(engine)
        faulty.fail(step, after=after, times=100)
        with suppress(StoreError):
            await lifecycle.create(faulty, address)
        if not faulty.failed:
            break
        account = await directory.resolve(engine, address) or await lifecycle.create(
            engine, address
        )
        assert await holders(engine, address) == [account]
    assert step > 2


async def test_a_claimant_that_was_taken_for_dead_does_not_get_the_address_too(engine):
    address = await hosted_address(engine)
    slow = await fresh_account(engine)
    rivals = []

    class Stalling(FaultyEngine):
        async def compare_and_set(self, table, *args, **kwargs):
            if table is ACCOUNTS and not rivals:
                assert (await claims.load(engine, address)).account_id == slow.id
                rivals.append(await lifecycle.create(engine, address))
            return await engine.compare_and_set(table, *args, **kwargs)

    with pytest.raises(Conflict):
        await lifecycle.add_alias(Stalling(engine), slow.id, address)
    assert await holders(engine, address) == rivals


async def test_a_compare_and_set_that_is_sent_twice_counts_once(engine):
    class Resending(FaultyEngine):
        async def compare_and_set(self, *args, **kwargs):
            await engine.compare_and_set(*args, **kwargs)
            return await engine.compare_and_set(*args, **kwargs)

    address = fresh_address()
    account = await lifecycle.create(Resending(engine), address)
    account = await lifecycle.update(Resending(engine), account.id, name="Ada")
    assert await holders(engine, address) == [account]


async def test_a_removed_alias_is_free_for_others(engine):
    account, alias = await fresh_account(engine), await hosted_address(engine)
    await lifecycle.add_alias(engine, account.id, alias)
    assert (await lifecycle.add_alias(engine, account.id, alias)).aliases == (alias,)
    assert await lifecycle.remove_alias(engine, account.id, alias) == account
    assert await directory.resolve(engine, alias) is None

    other = await lifecycle.create(engine, alias)
    with pytest.raises(NotFound):
        await lifecycle.remove_alias(engine, account.id, alias)
    assert await directory.resolve(engine, alias) == other
    with pytest.raises(InvalidRequest, match="own address"):
        await lifecycle.remove_alias(engine, account.id, account.address)


async def test_a_change_leaves_other_settings_alone(engine):
    account = await fresh_account(engine, name="Ada", signature="A.", quota=9, suspended=True)
    await lifecycle.update(engine, account.id, quota=None)
    account = await directory.get(engine, account.id)
    assert (account.name, account.signature, account.quota) == ("Ada", "A.", None)
    assert account.suspended


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "Ada\r\nBcc: eve@example.com"},
        {"name": "Ada\x1b[2J"},
        {"name": "Ada\u2028"},
        {"name": "a" * 201},
        {"signature": "\x00"},
        {"signature": "\ud800"},
        {"signature": "a" * 10_001},
        {"quota": -1},
        {"quota": 2**63},
        {"password": ""},
    ],
)
async def test_bad_settings_make_no_account(engine, settings):
    address = fresh_address()
    with pytest.raises(InvalidRequest):
        await lifecycle.create(engine, address, **settings)
    assert await directory.resolve(engine, address) is None
