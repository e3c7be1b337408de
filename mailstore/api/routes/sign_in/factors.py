"""One's own second factors."""

import asyncio
from datetime import datetime
from typing import Literal

import segno
from fastapi import Response
from pydantic import BaseModel, Field

from mailstore.api.auth import Enrolling, SignedIn
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired, Conflict
from mailstore.service.sign_in import factors

router = router_for("account", prefix="/v1")


class FactorInfo(BaseModel):
    id: str
    kind: Literal["totp", "passkey"]
    name: str
    created_at: datetime
    last_used_at: datetime | None


class Factors(BaseModel):
    required: bool = Field(description="Whether the account's domain requires one.")
    recovery_codes_left: int
    items: list[FactorInfo]


class TotpSetup(BaseModel):
    secret: str = Field(description="In Base32, to be typed into the app.")
    uri: str
    qr_code: str = Field(description="The `uri` as a picture, in a `data:` URI.")


class TotpActivation(RequestModel):
    code: str = Field(description="The six digits that the app shows.")


class RecoveryCodes(BaseModel):
    recovery_codes: list[str] = Field(description="They are never shown again.")


@router.get("/factors")
async def list_factors(access: Enrolling, response: Response) -> Factors:
    response.headers["Cache-Control"] = "no-store"
    overview = await factors.overview(access)
    items = [
        FactorInfo.model_validate(
            {
                "id": each.id,
                "kind": each.kind,
                "name": each.label,
                "created_at": each.created_at,
                "last_used_at": each.used_at,
            }
        )
        for each in overview.factors
    ]
    return Factors(
        required=overview.is_required, recovery_codes_left=overview.recovery_codes_left, items=items
    )


@router.post("/factors/totp", status_code=201)
@refuses(ConfirmationRequired)
async def begin_totp(access: Enrolling, response: Response) -> TotpSetup:
    """A secret for an authenticator app. It counts for nothing until it is activated."""
    response.headers["Cache-Control"] = "no-store"
    setup = await factors.begin_totp(access)
    picture = await asyncio.to_thread(lambda: segno.make_qr(setup.uri).png_data_uri(scale=5))
    return TotpSetup(secret=setup.secret, uri=setup.uri, qr_code=picture)


@router.post("/factors/totp/activation")
@refuses(ConfirmationRequired)
async def activate_totp(
    access: Enrolling, body: TotpActivation, response: Response
) -> RecoveryCodes:
    """It replaces an earlier app. There are recovery codes only with an account's first factor."""
    response.headers["Cache-Control"] = "no-store"
    return RecoveryCodes(recovery_codes=await factors.activate_totp(access, body.code))


@router.post("/factors/recovery-codes", status_code=201)
@refuses(ConfirmationRequired, Conflict)
async def renew_recovery_codes(access: SignedIn, response: Response) -> RecoveryCodes:
    """The earlier ones stop working."""
    response.headers["Cache-Control"] = "no-store"
    return RecoveryCodes(recovery_codes=await factors.renew_recovery_codes(access))


@router.delete("/factors/{id}", status_code=204)
@refuses(ConfirmationRequired, Conflict)
async def remove_factor(access: SignedIn, id: str) -> None:
    """The recovery codes go with the last one, which a domain that requires one does not allow."""
    await factors.remove(access, id)
