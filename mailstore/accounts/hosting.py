"""Making, changing and removing domains, with their catch-alls and admins."""

from dataclasses import replace
from typing import Unpack

from mailstore.accounts import (
    address_notes,
    audit,
    directory,
    domain_index,
    domains,
    identity_providers,
    lifecycle,
    saving,
)
from mailstore.accounts.addresses import canonical_domain
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.domain_index import Entry
from mailstore.accounts.model import MAX_QUOTA, Account, Domain, DomainSettings
from mailstore.engines.port import Engine, Level
from mailstore.errors import Conflict, InvalidRequest, NotFound, TooLarge

MAX_ADMINISTERED = 1_000


async def add(
    engine: Engine,
    name: str,
    *,
    alias_of: str | None = None,
    exist_ok: bool = False,
    **settings: Unpack[DomainSettings],
) -> Domain:
    """This also confirms a domain that the upgrade knows only from an alias."""
    name = canonical_domain(name)
    _check(settings)
    if alias_of is not None:
        alias_of = (await domains.require_addresses(engine, canonical_domain(alias_of))).name
        if any(amount is not None for amount in settings.values()):
            raise InvalidRequest(f"An alias domain has no settings but those of {alias_of}.")
    if known := await domains.get(engine, name):
        if known.alias_of == alias_of and (exist_ok or not known.confirmed):
            return await domains.change(
                engine, name, lambda domain: replace(domain, confirmed=True, **settings)
            )
        raise Conflict(f"There is already a domain {name}.")
    if alias_of:
        await domain_index.add(engine, [_mirror(name, alias_of)])
    wanted = replace(domains.blank(name), alias_of=alias_of, **settings)
    domain = await domains.create(engine, wanted)
    if replace(domain, created_at=wanted.created_at) != wanted:
        raise Conflict(f"There is already a domain {name}.")
    if alias_of:
        await domains.restore(engine, alias_of)
    return domain


async def update(engine: Engine, name: str, **settings: Unpack[DomainSettings]) -> Domain:
    """A limit may be below what the domain has. It then keeps that, and gets no more."""
    _check(settings)
    await domains.require_addresses(engine, name)
    if settings.get("total_quota") is not None:
        for account in await domain_index.accounts(engine, name):
            if account.quota is None:
                raise Conflict(
                    f"A total quota needs every account to have a quota, and {account.address} "
                    f"has none. To give it one: mailstore account set {account.address} --quota 1GB"
                )
    domain = await domains.change(engine, name, lambda domain: replace(domain, **settings))
    if settings.get("requires_second_factor"):  # which ends what a password alone has opened
        exposed = [each for each in await domain_index.accounts(engine, name) if not each.factors]
        await announce_revocation(engine, *(account.id for account in exposed))
    return domain


async def set_catch_all(engine: Engine, name: str, account: Account | None) -> None:
    """An address has one holder, so a move takes two steps. Between them the heir gets the mail."""
    alias, holder = f"@{name}", await directory.holder(engine, f"@{name}")
    if holder and account and holder.id != account.id:
        await domain_index.add(engine, [domain_index.heir(name, account.id)])
    if holder and not (account and account.id == holder.id):
        await lifecycle.remove_alias(engine, holder.id, alias)
    try:
        if account:
            await lifecycle.add_alias(engine, account.id, alias)
    except (Conflict, NotFound, TooLarge):
        if holder and not await directory.holder(engine, alias):
            await lifecycle.add_alias(engine, holder.id, alias)
        await _forget_heirs(engine, name)
        raise
    await _forget_heirs(engine, name)


async def _forget_heirs(engine: Engine, name: str) -> None:
    await domain_index.discard(engine, await domain_index.unchecked(engine, name, "heir"))


async def record_catch_all(
    engine: Engine, actor: audit.Actor, name: str, account: Account | None
) -> None:
    if account:
        await audit.record_pair(engine, actor, "alias.add", account.address, f"@{name}")
    else:
        await audit.record(engine, actor, "alias.remove", f"@{name}")


async def add_admin(engine: Engine, name: str, account_id: str) -> Account:
    def appointed(account: Account) -> Account:
        if account.is_group:
            raise InvalidRequest(f"{account.address} is a group, and nobody signs in to one.")
        if len(names := {*account.administers, name}) > MAX_ADMINISTERED:
            raise TooLarge(f"An account may be the admin of at most {MAX_ADMINISTERED:,} domains.")
        return replace(account, administers=tuple(sorted(names)))

    await domains.require_addresses(engine, name)
    return await saving.change(engine, account_id, appointed)


async def remove_admin(engine: Engine, name: str, account_id: str) -> Account:
    def dismissed(account: Account) -> Account:
        return replace(account, administers=tuple(d for d in account.administers if d != name))

    if name not in (account := await saving.current(engine, account_id)).administers:
        raise NotFound(f"{account.address} is not an admin of {name}.")
    return await saving.change(engine, account_id, dismissed)


async def remove(engine: Engine, domain: Domain) -> None:
    """Only one without addresses. Its catch-all, its provider and its admins' right go with it."""
    name = domain.name
    await _require_unused(engine, name)
    await set_catch_all(engine, name, None)
    for admin in await domain_index.admins(engine, name):
        await remove_admin(engine, name, admin.id)
    await domains.delete(engine, name)
    try:
        await _require_unused(engine, name)  # see `domains.restore` for the other half of this race
    except Conflict:
        await domains.create(engine, domain)
        await domains.change(engine, name, lambda _: domain)
        raise
    await address_notes.forget_domain(engine, name)
    await identity_providers.delete(engine, name)
    if domain.alias_of:
        await domain_index.discard(engine, [_mirror(name, domain.alias_of)])


async def _require_unused(engine: Engine, name: str) -> None:
    level = Level.SERIAL
    left = [
        *(each.address for each in await domain_index.accounts(engine, name, level)),
        *(each.address for each in await domain_index.groups(engine, name, level)),
        *(each for each in await domain_index.aliases(engine, name, level) if each != f"@{name}"),
        *await domain_index.alias_domains(engine, name),
    ]
    if left:
        others = f" and {len(left) - 1:,} more" if len(left) > 1 else ""
        raise Conflict(
            f"{name} still has {left[0]}{others}. "
            "Remove its accounts, groups, aliases and alias domains first."
        )


def _mirror(name: str, alias_of: str) -> Entry:
    return Entry(alias_of, "alias domain", name, "")


def _check(settings: DomainSettings) -> None:
    for name, amount in settings.items():
        if isinstance(amount, int) and not 0 <= amount <= MAX_QUOTA:
            raise InvalidRequest(f"{name} must be a number from 0 up to 2^63 - 1, or none.")
