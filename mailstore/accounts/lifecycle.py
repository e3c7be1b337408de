"""Making, changing and ending accounts. `service.removal` deletes an ended one's mail."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

from mailstore.accounts import claims, index, records, tallies, tokens
from mailstore.accounts.addresses import canonical, canonical_alias
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.model import (
    MAX_ALIASES,
    Account,
    AccountSettings,
    checked_name,
    checked_quota,
    checked_signature,
    is_id,
    new_id,
)
from mailstore.accounts.passwords import hash_password
from mailstore.accounts.records import AccountRecord
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.retrying import Backoff


async def create(
    engine: Engine, address: str, *, id: str | None = None, **settings: Unpack[AccountSettings]
) -> Account:
    """Calls with one `id` make one account. It must not be the id of one that was removed."""
    blank = Account(id=id or new_id(), address=canonical(address), created_at=int(time.time()))
    account = (await _change_for(settings))(blank)
    await records.reserve(engine, account.id)
    await index.add(engine, [(account.address, account.id)])
    await tallies.announce(engine, account.id, "making")
    try:
        return await _gain(engine, account.id, account.address, lambda _: account)
    except Conflict:
        await _delete(engine, account.id)
        await index.discard(engine, [(account.address, account.id)])
        raise


async def update(engine: Engine, account_id: str, **settings: Unpack[AccountSettings]) -> Account:
    change = await _change_for(settings)
    if "password" in settings:
        await tokens.revoke_of_unknown_makers(engine, account_id)
    account = await _update(engine, account_id, change)
    if "password" in settings or settings.get("suspended"):
        await announce_revocation(engine, account_id)
    return account


async def add_alias(engine: Engine, account_id: str, alias: str) -> Account:
    alias = canonical_alias(alias)

    def with_alias(record: AccountRecord) -> Account:
        account = _live(record)
        if len(account.aliases) >= MAX_ALIASES:
            raise TooLarge(f"An account may have at most {MAX_ALIASES:,} aliases.")
        return replace(account, aliases=(*account.aliases, alias))

    return await _gain(engine, account_id, alias, with_alias)


async def remove_alias(engine: Engine, account_id: str, alias: str) -> Account:
    alias = canonical_alias(alias)
    before = _live(await _current(engine, account_id))
    if alias == before.address:
        raise InvalidRequest(f"{alias} is the account's own address, not an alias.")
    account = await _update(engine, account_id, lambda account: _without(account, alias))
    await claims.release(engine, alias, account_id)
    if alias not in before.aliases:
        raise NotFound(f"{alias} is not an alias of {account.address}.")
    return account


async def id_to_remove(engine: Engine, id_or_address: str) -> str:
    """Finds an account that is half removed too, and never finds one by a mere alias."""
    if "@" not in id_or_address:
        if is_id(id_or_address) and await records.load(engine, id_or_address, Level.SERIAL):
            return id_or_address
        raise NotFound("There is no such account.")
    address = canonical(id_or_address)
    if claim := await claims.load(engine, address, Level.SERIAL):
        record = await records.load(engine, claim.account_id, Level.SERIAL)
        if record is None:  # a removal was killed just before its last step
            await claims.drop(engine, address, claim.account_id)
            return claim.account_id
        if record.account and record.account.address == address:
            return record.id
        if record.account and record.lists(address):
            owner = record.account.address
            raise InvalidRequest(f"{address} is only an alias. Its account is {owner}.")
    raise NotFound(f"There is no account {address}.")


async def end(engine: Engine, account_id: str) -> None:
    """From now on nothing finds the account: its tokens are void and its mail is refused."""
    backoff = Backoff()
    while (record := await records.load(engine, account_id, Level.SERIAL)) and not record.removed:
        await tallies.announce(engine, account_id, "ending")
        if await records.revise(engine, record, removed=True):
            break
        await backoff.lost()
    await announce_revocation(engine, account_id)


async def erase(engine: Engine, account_id: str) -> None:
    """Deletes the row of an account that has ended, and frees its addresses."""
    record = await records.load(engine, account_id, Level.SERIAL)
    if record and record.account:
        # An ended account gains no address, so its claims can go while it still lists them.
        # Its own address goes last: by that, a removal that was killed is found again.
        for alias in record.account.aliases:
            await claims.drop(engine, alias, account_id)
        await index.discard(engine, [(record.account.address, account_id)])
        await _delete(engine, account_id)
        await claims.drop(engine, record.account.address, account_id)


async def _change_for(settings: AccountSettings) -> Callable[[Account], Account]:
    """Checks the settings and hashes the password once, however often the change is tried."""
    password = settings.get("password")
    hashed = None if password is None else await hash_password(password)
    name = checked_name(settings.get("name", ""))
    signature = checked_signature(settings.get("signature", ""))
    quota = checked_quota(settings.get("quota"))
    return lambda account: replace(
        account,
        name=name if "name" in settings else account.name,
        signature=signature if "signature" in settings else account.signature,
        quota=quota if "quota" in settings else account.quota,
        suspended=settings.get("suspended", account.suspended),
        password_hash=hashed if "password" in settings else account.password_hash,
    )


def _without(account: Account, alias: str) -> Account:
    return replace(account, aliases=tuple(other for other in account.aliases if other != alias))


async def _update(engine: Engine, account_id: str, change: Callable[[Account], Account]) -> Account:
    backoff = Backoff()
    while True:
        record = await _current(engine, account_id)
        account = change(_live(record))
        if account == record.account or await records.save(engine, record, account):
            return account
        await backoff.lost()


async def _gain(
    engine: Engine, account_id: str, address: str, listing: Callable[[AccountRecord], Account]
) -> Account:
    """The three steps of `claims`. `listing` gives the account with the address in it."""
    backoff = Backoff()
    while not (record := await _current(engine, account_id)).lists(address):
        account = listing(record)
        claimed = await claims.make(engine, address, account_id)
        if claimed and await records.save(engine, record, account):
            return account
        await backoff.lost()
    return _live(record)


async def _delete(engine: Engine, account_id: str) -> None:
    backoff = Backoff()
    while record := await records.load(engine, account_id, Level.SERIAL):
        if await records.delete(engine, record):
            return
        await backoff.lost()


async def _current(engine: Engine, account_id: str) -> AccountRecord:
    record = await records.load(engine, account_id, Level.SERIAL)
    if record is None or record.removed:
        raise NotFound("There is no such account.")
    return record


def _live(record: AccountRecord) -> Account:
    if record.live is None:
        raise NotFound("There is no such account.")
    return record.live
