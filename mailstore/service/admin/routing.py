"""What an admin can do about where mail goes: groups, forwards and DNS records."""

from collections.abc import Sequence
from contextlib import suppress

from mailstore.accounts import domain_index, forwards, receipts
from mailstore.accounts.addresses import canonical
from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, NotFound
from mailstore.service.admin import administration, groups
from mailstore.service.admin.admins import Admin
from mailstore.service.admin.dns_records import Record, records_for


async def list_groups(admin: Admin, domain: str | None) -> list[Account]:
    """In order of address."""
    chosen = await admin.domains() if domain is None else [await admin.domain(domain)]
    found = [one for each in chosen for one in await domain_index.groups(admin.engine, each.name)]
    return sorted(found, key=lambda group: group.address)


async def find_group(admin: Admin, address: str) -> Account:
    return await forwards.find_group(admin.engine, admin.address(canonical(address)))


async def set_group(
    admin: Admin, address: str, members: Sequence[str], *, key: str | None = None
) -> Account:
    address = admin.address(canonical(address))

    async def make(_: receipts.Attempt) -> Account:
        with suppress(NotFound):
            admin.controlled(await forwards.find_group(admin.engine, address))
        with admin.claiming(address):
            group = await forwards.set_group(admin.engine, address, members)
        await admin.record("group.set", address, forwards.in_words(group))
        return group

    request = admin.request(key, "set group", address, list(members))
    return await receipts.once(admin.engine, request, make, Account)


async def remove_group(admin: Admin, address: str, *, key: str | None = None) -> None:
    async def remove() -> None:
        group = admin.controlled(await find_group(admin, address))
        await groups.remove(admin.service.worker, group)
        await admin.record("group.remove", group.address)

    await receipts.delete_once(admin.engine, admin.request(key, "remove group", address), remove)


async def set_forward(
    admin: Admin, reference: str, to: Sequence[str], *, keeps_copy: bool, key: str | None = None
) -> Account:
    if to:
        admin.require_fresh()

    async def change(account: Account) -> Account:
        account = await forwards.set_forward(admin.engine, account.id, to, keeps_copy=keeps_copy)
        await admin.record("account.forward", account.address, forwards.in_words(account))
        return account

    request = admin.request(key, "set forward", reference, list(to), keeps_copy)
    return (await administration.change_once(admin, request, reference, change)).account


async def dns_records(admin: Admin, name: str) -> list[Record]:
    domain, service = await admin.domain(name), admin.service
    if (host := service.public_host) is None:
        raise InvalidRequest("The server does not know its name. Start it with --public-host.")
    return await records_for(domain.name, host, service.endpoints, service.dkim_keys)
