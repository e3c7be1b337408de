"""What `mailstore domain sso` does, for the operator and for the admins of domains."""

from dataclasses import asdict

from fastapi import Request
from pydantic import BaseModel, Field

from mailstore.api.auth import AnAdmin
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routes.domains import Name
from mailstore.api.routes.sign_in.single_sign_on import origin_of
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.admin import single_sign_on

router = router_for("admin", prefix="/v1/admin/domains")


class NewProvider(RequestModel):
    issuer: str
    client_id: str
    client_secret: str | None = Field(
        None, description="Empty for none. If left out, it stays while the issuer and client do."
    )
    audiences: list[str] = Field(
        [], description="For which mail apps' tokens may be, besides `client_id`."
    )


class ProviderInfo(BaseModel):
    issuer: str
    client_id: str
    has_secret: bool
    audiences: list[str]
    problem: str | None = Field(description="Why its configuration or keys cannot be read.")


class SsoSetup(BaseModel):
    redirect_uri: str = Field(description="Register this with the provider.")
    provider: ProviderInfo | None


@router.get("/{domain}/sso")
async def show_provider(admin: AnAdmin, name: Name, request: Request) -> SsoSetup:
    return SsoSetup(**asdict(await single_sign_on.describe(admin, name, origin_of(request))))


@router.put("/{domain}/sso")
@refuses(ConfirmationRequired)
async def set_provider(admin: AnAdmin, name: Name, new: NewProvider, request: Request) -> SsoSetup:
    """Another issuer or client ends the sessions and connections that came by the last."""
    await single_sign_on.choose(admin, name, **new.model_dump())
    return await show_provider(admin, name, request)


@router.delete("/{domain}/sso", status_code=204)
@refuses(ConfirmationRequired)
async def remove_provider(admin: AnAdmin, name: Name) -> None:
    """Ends the sessions and connections that came by it."""
    await single_sign_on.remove(admin, name)
