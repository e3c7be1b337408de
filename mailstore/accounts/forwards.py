"""Setting where an account's mail is forwarded, and who is in a group.

A *group* is stored as an account that forwards all of its mail and keeps none. So it holds its
address, takes aliases and has a queue of outgoing mail just as an account does.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from mailstore.accounts import directory, domain_index, lifecycle, saving
from mailstore.accounts.addresses import canonical, domain_of
from mailstore.accounts.model import Account
from mailstore.engines.port import Engine
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge
from mailstore.mime.compose_fields import wire_address

MAX_MEMBERS = 1_000
MAX_TARGETS = 20


async def set_forward(
    engine: Engine,
    account_id: str,
    to: Iterable[str],
    *,
    keeps_copy: bool = True,
    is_own: bool = False,
) -> Account:
    """With nobody in `to`, it ends the forward. To name the account itself is to keep a copy."""
    named = checked_targets(to)

    def forwarding(account: Account) -> Account:
        if account.is_group:
            raise InvalidRequest(f"{account.address} is a group, not an account.")
        others = tuple(address for address in named if address not in account.addresses)
        is_kept = keeps_copy or others != named or not others
        own = is_own and bool(others)
        return replace(account, forward_to=others, keeps_copy=is_kept, forward_is_own=own)

    return await saving.change(engine, account_id, forwarding)


def checked_targets(to: Iterable[str]) -> tuple[str, ...]:
    return _checked(to, MAX_TARGETS, f"A forward may have at most {MAX_TARGETS} addresses.")


async def set_group(engine: Engine, address: str, members: Iterable[str]) -> Account:
    """Makes the group, or replaces its members."""
    address = canonical(address)
    group = await directory.holder(engine, address)
    if group is None:
        return await lifecycle.create(engine, address, group_of=_members((address,), members))
    if not group.is_group or group.address != address:
        whose = "an account" if group.address == address else f"an alias of {group.address}"
        raise Conflict(f"{address} is {whose}, so it cannot be a group.")
    checked = _members(group.addresses, members)
    return await saving.change(engine, group.id, lambda group: replace(group, forward_to=checked))


async def change_members(
    engine: Engine, group_id: str, *, add: Iterable[str] = (), remove: Iterable[str] = ()
) -> Account:
    """Changes that are made at the same time all hold."""
    joining, leaving = list(add), set(map(canonical, remove))

    def changed(group: Account) -> Account:
        staying = [member for member in group.forward_to if member not in leaving]
        return replace(group, forward_to=_members(group.addresses, [*staying, *joining]))

    return await saving.change(engine, group_id, changed)


async def follow(engine: Engine, old: Collection[str], new: str | None) -> None:
    """All groups and forwards name `new` in place of addresses that are given up.

    Else their mail would be refused, and later go to whoever is given such an address.
    """

    def following(account: Account) -> Account:
        named = dict.fromkeys(new if to in old else to for to in account.forward_to)
        targets = tuple(filter(None, named))
        keeps_copy = account.keeps_copy or not (targets or account.is_group)
        return replace(account, forward_to=targets, keeps_copy=keeps_copy)

    for account in await naming(engine, old):
        with suppress(NotFound):  # it has just been removed
            await saving.change(engine, account.id, following)


async def naming(engine: Engine, addresses: Collection[str]) -> list[Account]:
    """The groups and accounts that pass mail on to any of them."""
    return [
        account
        for domain in set(map(domain_of, addresses))
        for account in await domain_index.forwarders(engine, domain)
        if any(to in addresses for to in account.forward_to)
    ]


async def find_group(engine: Engine, address: str) -> Account:
    address = canonical(address)
    group = await directory.holder(engine, address)
    if group is None or not group.is_group or group.address != address:
        raise NotFound(f"There is no group {address}.")
    return group


def in_words(account: Account) -> str:
    targets = ", ".join(account.forward_to)
    if account.is_group or not targets:
        return f"to {targets or 'nobody'}"
    return f"to {targets}, {'keeping a copy' if account.keeps_copy else 'without a copy'}"


def _members(own: tuple[str, ...], members: Iterable[str]) -> tuple[str, ...]:
    checked = _checked(members, MAX_MEMBERS, f"A group may have at most {MAX_MEMBERS:,} members.")
    if not checked:
        raise InvalidRequest("A group needs at least one member.")
    if not set(own).isdisjoint(checked):
        raise InvalidRequest("A group cannot be a member of itself.")
    return checked


def _checked(addresses: Iterable[str], most: int, refusal: str) -> tuple[str, ...]:
    distinct: dict[str, None] = {}
    for address in map(canonical, addresses):
        wire_address(address)  # which refuses one that no relay could be given
        distinct[address] = None
        if len(distinct) > most:
            raise TooLarge(refusal)
    return tuple(distinct)
