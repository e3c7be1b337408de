"""What an admin can do to domains.

A domain's admin may set its default quota and its catch-all, and require a second factor. All else
is the operator's: a new domain captures the mail that this host's users send to it, and limits bind
the admin.
"""

from collections.abc import Awaitable, Callable
from types import EllipsisType
from typing import NamedTuple, Unpack

from mailstore.accounts import audit, directory, domain_index, domains, hosting, receipts
from mailstore.accounts.model import Account, Domain, DomainSettings
from mailstore.accounts.receipts import Attempt
from mailstore.engines.port import Engine
from mailstore.errors import Forbidden
from mailstore.service.admin.admins import Admin
from mailstore.service.admin.domain_reports import DomainReport, report


class DomainPage(NamedTuple):
    items: list[DomainReport]
    total: int
    next: str | None  # the `after` of the next page


async def list_domains(admin: Admin, after: str, limit: int) -> DomainPage:
    """In order of name, alias domains among them."""
    every = await admin.domains()
    if not admin.is_operator:
        names = [
            n for each in every for n in await domain_index.alias_domains(admin.engine, each.name)
        ]
        every += filter(None, [await domains.get(admin.engine, name) for name in names])
    later = sorted((each for each in every if each.name > after), key=lambda each: each.name)
    items = [await _report(admin, each) for each in later[:limit]]
    return DomainPage(items, len(every), later[limit - 1].name if len(later) > limit else None)


async def add(
    admin: Admin,
    name: str,
    *,
    alias_of: str | None = None,
    key: str | None = None,
    **settings: Unpack[DomainSettings],
) -> DomainReport:
    admin.require_operator("add a domain")

    async def make(attempt: Attempt) -> DomainReport:
        domain = await hosting.add(
            admin.engine, name, alias_of=alias_of, exist_ok=not attempt.is_first, **settings
        )
        mirrors = {"alias_of": domain.alias_of} if domain.alias_of else {}
        await admin.record("domain.add", domain.name, audit.detail_of({**mirrors, **settings}))
        return await _report(admin, domain)

    request = admin.request(key, "add domain", name, alias_of, sorted(settings.items()))
    return await receipts.once(admin.engine, request, make, DomainReport)


async def describe(admin: Admin, name: str) -> DomainReport:
    return await _report(admin, await admin.domain(name))


async def list_aliases(admin: Admin, name: str) -> dict[str, str | None]:
    """Each with the address of its account, or None if that is beyond the admin's reach."""
    held = await domain_index.aliases(admin.engine, (await admin.domain(name)).name)
    return {alias: a.address if admin.reaches(a.domain) else None for alias, a in held.items()}


async def change(
    admin: Admin,
    name: str,
    *,
    catch_all: str | EllipsisType | None = ...,
    key: str | None = None,
    **settings: Unpack[DomainSettings],
) -> DomainReport:
    """`catch_all` is the id or address of an account or group. If left out, it stays."""

    async def make(_: Attempt) -> DomainReport:
        domain = await admin.domain(name)
        if settings.keys() - {"default_quota", "requires_second_factor"}:
            admin.require_operator("change a domain's limits")
        if "requires_second_factor" in settings:
            admin.require_fresh()
        catcher = ... if catch_all is ... else await _next_catcher(admin, domain, catch_all)
        domain = await hosting.update(admin.engine, domain.name, **settings)
        if settings:
            await admin.record("domain.change", domain.name, audit.detail_of(settings))
        if catcher is not ...:
            with admin.claiming(f"@{domain.name}"):
                await hosting.set_catch_all(admin.engine, domain.name, catcher)
            await hosting.record_catch_all(admin.engine, admin.actor, domain.name, catcher)
        return await _report(admin, domain)

    request = admin.request(key, "change domain", name, catch_all, sorted(settings.items()))
    return await receipts.once(admin.engine, request, make, DomainReport)


async def remove(admin: Admin, name: str, *, key: str | None = None) -> None:
    admin.require_operator("remove a domain")

    async def delete() -> None:
        domain = await admin.domain(name)
        await hosting.remove(admin.engine, domain)
        await admin.record("domain.remove", domain.name)

    await receipts.delete_once(admin.engine, admin.request(key, "remove domain", name), delete)


async def add_admin(admin: Admin, name: str, reference: str, *, key: str | None = None) -> None:
    await _change_admins(admin, "admin.add", hosting.add_admin, name, reference, key)


async def remove_admin(admin: Admin, name: str, reference: str, *, key: str | None = None) -> None:
    await _change_admins(admin, "admin.remove", hosting.remove_admin, name, reference, key)


async def _change_admins(
    admin: Admin,
    action: str,
    change: Callable[[Engine, str, str], Awaitable[Account]],
    name: str,
    reference: str,
    key: str | None,
) -> None:
    admin.require_operator("choose a domain's admins")

    async def make() -> None:
        domain, account = await admin.domain(name), await admin.account(reference)
        await change(admin.engine, domain.name, account.id)
        await audit.record_pair(admin.engine, admin.actor, action, domain.name, account.address)

    await receipts.delete_once(admin.engine, admin.request(key, action, name, reference), make)


async def _next_catcher(admin: Admin, domain: Domain, reference: str | None) -> Account | None:
    holder = await directory.holder(admin.engine, f"@{domain.name}")
    if holder and not admin.controls(holder):
        raise Forbidden(f"Only the operator may change the catch-all of {domain.name}.")
    return None if reference is None else admin.controlled(await admin.recipient(reference))


async def _report(admin: Admin, domain: Domain) -> DomainReport:
    return await report(admin.service.worker, domain, admin.reaches)
