"""Making, changing and ending accounts. `service.removal` deletes an ended one's mail."""

import time
from dataclasses import replace
from typing import Unpack

from mailstore.accounts import (
    claims,
    domain_index,
    domains,
    index,
    records,
    saving,
    tallies,
    tokens,
)
from mailstore.accounts.address_notes import retired
from mailstore.accounts.addresses import canonical, canonical_alias, domain_of
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.custody import Setter
from mailstore.accounts.model import MAX_ALIASES, Account, AccountSettings, is_id, new_id
from mailstore.accounts.settings import change_for, sets_password
from mailstore.accounts.sign_in import app_passwords, links
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.retrying import Backoff


async def create(
    engine: Engine,
    address: str,
    *,
    id: str | None = None,
    group_of: tuple[str, ...] | None = None,
    by: Setter = "user",
    **settings: Unpack[AccountSettings],
) -> Account:
    """Calls with one `id` make one account. It must not be the id of one that was removed.

    Its domain is hosted from now on. Without a `quota`, it gets that domain's default. With
    `group_of` it is a group of those members, whose domain must be hosted already, as an alias's.
    """
    address, change = canonical(address), await change_for(settings, by)
    place = domains.host_addresses if group_of is None else domains.require_addresses
    domain = await place(engine, domain_of(address))
    account = change(
        Account(
            id=id or new_id(),
            address=address,
            quota=domain.default_quota,
            created_at=int(time.time()),
            forward_to=group_of or (),
            keeps_copy=group_of is None,
            is_group=group_of is not None,
        )
    )
    await records.reserve(engine, account.id)
    if not account.is_group:
        await tallies.announce(engine, account.id, "making")
    try:
        return await saving.make(engine, account)
    except (Conflict, InvalidRequest, TooLarge):
        await _delete(engine, account.id)
        raise


async def update(
    engine: Engine, account_id: str, *, by: Setter = "user", **settings: Unpack[AccountSettings]
) -> Account:
    change = await change_for(settings, by)
    if sets_password(settings):
        await tokens.revoke_of_unknown_makers(engine, account_id)
        await delete_ended_credentials(engine, await saving.current(engine, account_id))
    account = await saving.change(engine, account_id, change)
    if sets_password(settings) or settings.get("suspended"):
        await announce_revocation(engine, account_id)
    return account


async def delete_ended_credentials(engine: Engine, account: Account) -> None:
    """Comes before a change of password, lest that revive them.

    A mark returns when an account is again given no password, or the same foreign hash.
    """
    await tokens.delete_ended(engine, account)
    await app_passwords.delete_ended(engine, account)
    await links.delete_ended(engine, account)


async def add_alias(engine: Engine, account_id: str, alias: str) -> Account:
    """An address must be in a hosted domain. A catch-all makes its domain one."""
    alias = canonical_alias(alias)
    if alias in (account := await saving.current(engine, account_id)).addresses:
        return account
    if alias.startswith("@"):
        await domains.host_addresses(engine, domain_of(alias))
    else:
        await domains.require_addresses(engine, domain_of(alias))
    return await saving.change(engine, account_id, lambda account: _with(account, alias))


async def remove_alias(engine: Engine, account_id: str, alias: str) -> Account:
    """Mail for it then goes to the catch-all, even if it was once a removed account's."""
    alias = canonical_alias(alias)
    before = await saving.current(engine, account_id)
    if alias == before.address:
        raise InvalidRequest(f"{alias} is the account's own address, not an alias.")
    if alias not in before.aliases:
        await claims.release(engine, alias, account_id)  # an earlier try may have stopped short
        raise NotFound(f"{alias} is not an alias of {before.address}.")
    await retired.discard(engine, alias)
    if alias.startswith("@"):  # the move that brought it may have been killed at its last step
        await domain_index.discard(engine, [domain_index.heir(domain_of(alias), account_id)])
    return await saving.change(engine, account_id, lambda account: _without(account, alias))


async def retire_alias(engine: Engine, account_id: str, alias: str) -> Account:
    """Mail for it is then refused."""
    await retired.add(engine, [alias])
    return await saving.change(engine, account_id, lambda account: _without(account, alias))


async def rename(
    engine: Engine, account_id: str, address: str, *, keep_alias: bool = True
) -> Account:
    """One write changes the address, so wherever this stops, the account has the old or the new.

    Mail for an old address that is not kept is refused, as that of a removed account is.
    """
    address = canonical(address)
    await domains.require_addresses(engine, domain_of(address))
    before = await saving.current(engine, account_id)
    if not keep_alias and before.address != address:
        await retired.add(engine, [before.address])

    def renamed(account: Account) -> Account:
        moved = replace(_without(account, address), address=address)
        return _with(moved, account.address) if keep_alias else moved

    return await saving.change(engine, account_id, renamed)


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
        if not (record.account and record.account.is_group):
            await tallies.announce(engine, account_id, "ending")
        if record.account:  # first, so that at no moment does the catch-all get its mail
            await retired.add(engine, [a for a in record.account.addresses if a[0] != "@"])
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
        await domain_index.discard(engine, domain_index.entries_of(record.account))
        await index.discard(engine, [(record.account.address, account_id)])
        await _delete(engine, account_id)
        await claims.drop(engine, record.account.address, account_id)


def _with(account: Account, alias: str) -> Account:
    if alias in account.addresses:
        return account
    if len(account.aliases) >= MAX_ALIASES:
        raise TooLarge(f"An account may have at most {MAX_ALIASES:,} aliases.")
    return replace(account, aliases=(*account.aliases, alias))


def _without(account: Account, alias: str) -> Account:
    return replace(account, aliases=tuple(other for other in account.aliases if other != alias))


async def _delete(engine: Engine, account_id: str) -> None:
    backoff = Backoff()
    while record := await records.load(engine, account_id, Level.SERIAL):
        if await records.delete(engine, record):
            return
        await backoff.lost()
