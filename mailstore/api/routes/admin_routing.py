"""What `mailstore group`, `mailstore forward` and `mailstore domain dns` do, for an admin."""

from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, Field

from mailstore.accounts.model import Account
from mailstore.api.auth import AnAdmin
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routes.admin import Reference
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.admin import routing
from mailstore.service.admin.admins import Admin

router = router_for("admin", prefix="/v1/admin")


class Members(RequestModel):
    members: list[str] = Field(description="Accounts, other groups, or addresses elsewhere.")


class Group(BaseModel):
    address: str
    members: list[str]
    aliases: list[str]


class Groups(BaseModel):
    items: list[Group]


class NewForward(RequestModel):
    to: list[str] = Field(min_length=1)
    keep_copy: bool = True


class Forward(BaseModel):
    to: list[str] = Field(description="Empty if the account forwards nothing.")
    keep_copy: bool


class DnsRecord(BaseModel):
    name: str
    type: str
    value: str = Field(description="That of a TXT record is whole, and has no quotes.")


class DnsRecords(BaseModel):
    items: list[DnsRecord]


GroupAddress = Annotated[str, Path(description="The group's address.")]


@router.get("/groups")
async def list_groups(
    admin: AnAdmin, domain: Annotated[str | None, Query(description="Only this one's.")] = None
) -> Groups:
    """In order of address."""
    found = await routing.list_groups(admin, domain)
    return Groups(items=[_group(admin, each) for each in found])


@router.get("/groups/{address:path}")
async def show_group(admin: AnAdmin, address: GroupAddress) -> Group:
    return _group(admin, await routing.find_group(admin, address))


@router.put("/groups/{address:path}")
async def set_group(
    admin: AnAdmin, address: GroupAddress, new: Members, key: KeyHeader = None
) -> Group:
    """Makes the group, or replaces its members."""
    return _group(admin, await routing.set_group(admin, address, new.members, key=key))


@router.delete("/groups/{address:path}", status_code=204)
async def remove_group(admin: AnAdmin, address: GroupAddress, key: KeyHeader = None) -> None:
    """It is refused while some of the group's mail is in the outgoing queue."""
    await routing.remove_group(admin, address, key=key)


@router.get("/accounts/{account}/forward")
async def show_forward(admin: AnAdmin, reference: Reference) -> Forward:
    return _forward(await admin.account(reference))


@router.put("/accounts/{account}/forward")
@refuses(ConfirmationRequired)
async def set_forward(
    admin: AnAdmin, reference: Reference, new: NewForward, key: KeyHeader = None
) -> Forward:
    return _forward(
        await routing.set_forward(admin, reference, new.to, keeps_copy=new.keep_copy, key=key)
    )


@router.delete("/accounts/{account}/forward", status_code=204)
async def remove_forward(admin: AnAdmin, reference: Reference, key: KeyHeader = None) -> None:
    await routing.set_forward(admin, reference, [], keeps_copy=True, key=key)


@router.get("/domains/{domain}/dns")
async def list_dns_records(admin: AnAdmin, domain: str) -> DnsRecords:
    """What the domain should publish. The first request makes its DKIM key."""
    records = await routing.dns_records(admin, domain)
    return DnsRecords(items=[DnsRecord(**record._asdict()) for record in records])


def _group(admin: Admin, group: Account) -> Group:
    aliases = [alias for alias in group.aliases if admin.reaches(alias.rpartition("@")[2])]
    return Group(address=group.address, members=list(group.forward_to), aliases=aliases)


def _forward(account: Account) -> Forward:
    return Forward(to=list(account.forward_to), keep_copy=account.keeps_copy)
