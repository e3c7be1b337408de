import pytest

from mailstore.accounts import directory, lifecycle
from mailstore.errors import NotFound
from tests.support.accounts import fresh_account, fresh_address, fresh_domain, hosted_address


async def test_an_account_is_found_by_id_address_and_alias(engine):
    made = await fresh_account(engine, name="Ada", signature="--\r\nAda", quota=0)
    assert (made.name, made.signature, made.quota) == ("Ada", "--\nAda", 0)
    alias = await hosted_address(engine)
    account = await lifecycle.add_alias(engine, made.id, alias)
    assert await directory.get(engine, made.id) == account
    assert await directory.find(engine, made.address.upper()) == account
    assert await directory.find(engine, alias) == account
    assert account in await directory.all_accounts(engine)


async def test_an_unknown_address_says_how_to_add_it(engine):
    address = fresh_address()
    with pytest.raises(NotFound, match=f"mailstore account add {address}"):
        await directory.find(engine, address)


async def test_mail_goes_to_the_closest_match(engine):
    domain = fresh_domain()
    ada = await lifecycle.create(engine, f"ada@{domain}")
    lists = await lifecycle.create(engine, f"ada+lists@{domain}")
    assert await directory.resolve(engine, f"nobody@{domain}") is None
    rest = await lifecycle.add_alias(engine, (await fresh_account(engine)).id, f"@{domain}")

    assert await directory.resolve(engine, f"ADA@{domain.upper()}") == ada
    assert await directory.resolve(engine, f"ada+shop@{domain}") == ada
    assert await directory.resolve(engine, f"ada+lists@{domain}") == lists
    assert await directory.resolve(engine, f"nobody@{domain}") == rest
    assert await directory.resolve(engine, f"nobody@sub.{domain}") is None
    assert await directory.resolve(engine, "\x00") is None


async def test_mail_finds_an_international_address_in_either_form(engine):
    domain = fresh_domain()
    account = await lifecycle.create(engine, f"jörg@bücher.{domain}")
    assert await directory.resolve(engine, f"JÖRG@xn--bcher-kva.{domain}") == account


async def test_mail_still_reaches_a_suspended_account(engine):
    account = await fresh_account(engine, suspended=True)
    assert await directory.resolve(engine, account.address) == account


async def test_one_may_send_as_what_would_reach_one(engine):
    domain = fresh_domain()
    ada = await lifecycle.create(engine, f"ada@{domain}")
    rest = await lifecycle.add_alias(engine, (await fresh_account(engine)).id, f"@{domain}")

    assert await directory.may_send_as(engine, ada, f"Ada@{domain}")
    assert await directory.may_send_as(engine, ada, f"ada+shop@{domain}")
    assert await directory.may_send_as(engine, rest, f"anyone@{domain}")
    assert not await directory.may_send_as(engine, ada, f"anyone@{domain}")
    assert not await directory.may_send_as(engine, rest, f"ada@{domain}")
    assert not await directory.may_send_as(engine, rest, f"@{domain}")
    assert not await directory.may_send_as(engine, ada, f"ada+\r\nx@{domain}")
