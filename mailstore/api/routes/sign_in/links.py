"""Invitation and reset links: an admin makes one, and its holder chooses a password with it."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from fastapi import Request, Response
from pydantic import AwareDatetime, BaseModel, Field, Strict

from mailstore.api.auth import AnAdmin, refuse_other_sites
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routes.admin import Reference
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired, Forbidden, Unauthorized
from mailstore.http.requests import client_of, service_of
from mailstore.service.admin import links as admin_links
from mailstore.service.admin.links import Link
from mailstore.service.sign_in import links

router = router_for("links", prefix="/v1")


class LinkWish(RequestModel):
    expires_at: Annotated[AwareDatetime, Strict(False)] | None = Field(
        None, description="Within 30 days. By default an invitation lasts 7 days, and a reset one."
    )


class LinkInfo(BaseModel):
    kind: Literal["invitation", "reset"] = Field(description="A reset replaces a password.")
    address: str
    name: str
    expires_at: datetime

    @classmethod
    def of(cls, link: Link) -> Self:
        return cls(
            kind=link.kind,
            address=link.account.address,
            name=link.account.name,
            expires_at=datetime.fromtimestamp(link.expires_at, UTC),
        )


class NewLink(LinkInfo):
    url: str = Field(description="The page to send the user to. Only this answer shows it.")
    secret: str = Field(description="The end of `url`, for a page of your own.")


class HeldLink(RequestModel):
    secret: str


class ChosenPassword(HeldLink):
    password: str


@router.post("/admin/accounts/{account}/link", status_code=201)
@refuses(ConfirmationRequired)
async def make_link(
    admin: AnAdmin, reference: Reference, wish: LinkWish, request: Request, response: Response
) -> NewLink:
    """It replaces the account's last link. The present password works until the link is used."""
    expires_at = int(wish.expires_at.timestamp()) if wish.expires_at else None
    secret, link = await admin_links.make(admin, reference, expires_at=expires_at)
    response.headers["Cache-Control"] = "no-store"
    url = admin_links.url_of(_public_origin(request), secret)
    return NewLink(url=url, secret=secret, **dict(LinkInfo.of(link)))


@router.get("/admin/accounts/{account}/link")
async def show_link(admin: AnAdmin, reference: Reference) -> LinkInfo:
    """The link that has been neither used nor cancelled, if there is one."""
    return LinkInfo.of(await admin_links.pending(admin, reference))


@router.delete("/admin/accounts/{account}/link", status_code=204)
async def cancel_link(admin: AnAdmin, reference: Reference) -> None:
    await admin_links.cancel(admin, reference)


@router.post("/links/check")
@refuses(Unauthorized, Forbidden)
async def check_link(held: HeldLink, request: Request) -> LinkInfo:
    """Says whose link it is, and does not spend it."""
    refuse_other_sites(request)
    link = await links.check(service_of(request), held.secret, client=client_of(request))
    return LinkInfo.of(link)


@router.post("/links/use", status_code=204)
@refuses(Unauthorized, Forbidden)
async def use_link(chosen: ChosenPassword, request: Request) -> None:
    """Sets the password, and ends the account's sessions. Sign in afterwards as usual."""
    refuse_other_sites(request)
    await links.use(service_of(request), chosen.secret, chosen.password, client=client_of(request))


def _public_origin(request: Request) -> str:
    """An admin's program may well call by a private address, which no user can reach."""
    host = (service_of(request).public_host or "").lower()
    if host in ("", request.url.hostname):
        return f"{request.url.scheme}://{request.url.netloc}"
    return f"https://{host}"
