"""Shared mailboxes, for their delegates, their owners and the admins."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from fastapi import Path, Response
from pydantic import BaseModel, Field, Strict

from mailstore.api.auth import AnAdmin, CanRead, SignedIn
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routes.admin import Reference
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service import mailboxes, sharing
from mailstore.service.admin import sharing as administering
from mailstore.service.mailboxes import Rights

router = router_for("sharing", prefix="/v1")

Delegate = Annotated[str, Path(description="The id or an address of the account that is let in.")]


class Mailbox(BaseModel):
    id: str
    address: str
    name: str
    rights: Rights | Literal["owner"]
    unread: int | None = Field(description="In its inbox; null if that cannot be read just now.")


class Mailboxes(BaseModel):
    mailboxes: list[Mailbox]


class NewShare(RequestModel):
    rights: Annotated[Rights, Strict(False)]


class Share(BaseModel):
    """`id`, `address` and `name` are the delegate's."""

    id: str
    address: str
    name: str
    rights: Rights
    created_at: datetime

    @classmethod
    def of(cls, share: sharing.Share) -> Self:
        return cls(
            id=share.delegate.id,
            address=share.delegate.address,
            name=share.delegate.name,
            rights=share.rights,
            created_at=datetime.fromtimestamp(share.created_at, UTC),
        )


class Shares(BaseModel):
    shares: list[Share]


@router.get("/mailboxes")
async def list_mailboxes(access: CanRead, response: Response) -> Mailboxes:
    """Your own, and then those that are shared with you, by address."""
    response.headers["Cache-Control"] = "no-store"
    found = [
        Mailbox(id=one.id, address=one.address, name=one.name, rights=rights or "owner", unread=n)
        for one, rights, n in await mailboxes.with_counts(access)
    ]
    return Mailboxes(mailboxes=found)


@router.get("/shares")
async def list_shares(access: SignedIn, response: Response) -> Shares:
    """Whom you have let into your mailbox, by address."""
    response.headers["Cache-Control"] = "no-store"
    return Shares(shares=list(map(Share.of, await sharing.list_all(access))))


@router.put("/shares/{delegate:path}")
@refuses(ConfirmationRequired)
async def share_mailbox(
    access: SignedIn, delegate: Delegate, new: NewShare, key: KeyHeader = None
) -> Share:
    """Lets an account of your domain in, or changes its rights."""
    return Share.of(await sharing.share(access, delegate, new.rights, key=key))


@router.delete("/shares/{delegate:path}", status_code=204)
async def unshare_mailbox(access: SignedIn, delegate: Delegate, key: KeyHeader = None) -> None:
    await sharing.unshare(access, delegate, key=key)


@router.get("/admin/accounts/{account}/shares", tags=["admin"])
async def list_account_shares(admin: AnAdmin, reference: Reference) -> Shares:
    return Shares(shares=list(map(Share.of, await administering.list_all(admin, reference))))


@router.put("/admin/accounts/{account}/shares/{delegate:path}", tags=["admin"])
@refuses(ConfirmationRequired)
async def share_account(
    admin: AnAdmin, reference: Reference, delegate: Delegate, new: NewShare, key: KeyHeader = None
) -> Share:
    """Lets another account into this one's mailbox, or changes its rights."""
    return Share.of(await administering.share(admin, reference, delegate, new.rights, key=key))


@router.delete("/admin/accounts/{account}/shares/{delegate:path}", status_code=204, tags=["admin"])
async def unshare_account(
    admin: AnAdmin, reference: Reference, delegate: Delegate, key: KeyHeader = None
) -> None:
    await administering.unshare(admin, reference, delegate, key=key)
