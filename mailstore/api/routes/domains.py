"""What `mailstore domain` does, for the operator and for the admins of domains."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

from fastapi import Path, Query
from pydantic import BaseModel, Field

from mailstore.api.auth import AnAdmin
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routes.admin import Reference
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.admin import domain_administration as administration
from mailstore.service.admin.domain_reports import DomainReport

router = router_for("admin", prefix="/v1/admin")


class Amounts(RequestModel):
    """Null is no limit. Only the operator may set any but `default_quota`."""

    default_quota: int | None = Field(None, description="Of a new account, in bytes.")
    max_accounts: int | None = None
    max_aliases: int | None = Field(None, description="Groups and the catch-all count too.")
    total_quota: int | None = Field(None, description="What the accounts' quotas may add up to.")
    daily_recipients: int | None = Field(None, description="Of all its accounts together.")


class NewDomain(Amounts):
    name: str
    alias_of: str | None = Field(None, description="The domain whose addresses it mirrors.")


class DomainChange(Amounts):
    """What is left out stays as it is."""

    catch_all: str | None = Field(None, description="The id or address of an account or group.")
    requires_second_factor: bool = False


class DomainInfo(BaseModel):
    name: str
    alias_of: str | None
    confirmed: bool = Field(description="False if the upgrade knows it only from an alias.")
    default_quota: int | None
    max_accounts: int | None
    max_aliases: int | None
    total_quota: int | None
    daily_recipients: int | None
    requires_second_factor: bool
    catch_all: str | None = Field(description="Null too if it is of a domain that is not yours.")
    has_catch_all: bool
    alias_domains: list[str]
    admins: list[str] = Field(description="Those whose accounts are in your domains.")
    accounts: int
    aliases: int
    groups: int
    usage: int = Field(description="Bytes of raw mail in its accounts.")
    allotted_quota: int = Field(description="The sum of its accounts' quotas.")
    created_at: datetime


class Domains(BaseModel):
    total: int
    items: list[DomainInfo]
    next: str | None = Field(description="The `after` of the next page.")


class AliasInfo(BaseModel):
    alias: str
    account: str | None = Field(description="Null if it is of a domain that is not yours.")


class Aliases(BaseModel):
    items: list[AliasInfo]


class AdminInfo(BaseModel):
    operator: bool
    address: str | None = Field(description="Null for the operator.")
    domains: list[str] | None = Field(description="Null for the operator, who has them all.")


Name = Annotated[str, Path(alias="domain")]


@router.get("/me")
async def show_admin(admin: AnAdmin) -> AdminInfo:
    """Who is asking."""
    if admin.own is None:
        return AdminInfo(operator=True, address=None, domains=None)
    return AdminInfo(operator=False, address=admin.own.address, domains=list(admin.own.administers))


@router.get("/domains")
async def list_domains(
    admin: AnAdmin, after: str = "", limit: Annotated[int, Query(ge=1, le=500)] = 50
) -> Domains:
    """In order of name."""
    page = await administration.list_domains(admin, after, limit)
    return Domains(total=page.total, items=list(map(_shown, page.items)), next=page.next)


@router.post("/domains", status_code=201)
async def add_domain(admin: AnAdmin, new: NewDomain, key: KeyHeader = None) -> DomainInfo:
    """Only for the operator. It also confirms a domain that is not yet `confirmed`."""
    return _shown(await administration.add(admin, key=key, **new.model_dump(exclude_unset=True)))


@router.get("/domains/{domain}")
async def show_domain(admin: AnAdmin, name: Name) -> DomainInfo:
    return _shown(await administration.describe(admin, name))


@router.patch("/domains/{domain}")
@refuses(ConfirmationRequired)
async def set_domain(
    admin: AnAdmin, name: Name, change: DomainChange, key: KeyHeader = None
) -> DomainInfo:
    given = change.model_dump(exclude_unset=True)
    return _shown(await administration.change(admin, name, key=key, **given))


@router.delete("/domains/{domain}", status_code=204)
async def remove_domain(admin: AnAdmin, name: Name, key: KeyHeader = None) -> None:
    """Only for the operator, and only for a domain that has no addresses left."""
    await administration.remove(admin, name, key=key)


@router.get("/domains/{domain}/aliases")
async def list_domain_aliases(admin: AnAdmin, name: Name) -> Aliases:
    held = await administration.list_aliases(admin, name)
    return Aliases(items=[AliasInfo(alias=alias, account=to) for alias, to in held.items()])


@router.put("/domains/{domain}/admins/{account}", status_code=204)
async def add_domain_admin(
    admin: AnAdmin, name: Name, reference: Reference, key: KeyHeader = None
) -> None:
    """Only for the operator."""
    await administration.add_admin(admin, name, reference, key=key)


@router.delete("/domains/{domain}/admins/{account}", status_code=204)
async def remove_domain_admin(
    admin: AnAdmin, name: Name, reference: Reference, key: KeyHeader = None
) -> None:
    """Only for the operator. It holds at once, on every worker."""
    await administration.remove_admin(admin, name, reference, key=key)


def _shown(report: DomainReport) -> DomainInfo:
    fields = asdict(report)
    return DomainInfo(**fields.pop("domain"), **fields)
