"""One's own app passwords."""

from datetime import datetime
from typing import Literal

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

from mailstore.api.auth import SignedIn
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.sign_in import app_passwords
from mailstore.service.sign_in.history import Protocol

router = router_for("account", prefix="/v1/app-passwords")


class AppPasswordWish(RequestModel):
    name: str = Field(description="The device or app that it is for.")


class AppPassword(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    made_by: Literal["session", "operator"] = Field(
        description="Only the operator's outlive a new password."
    )
    created_at: datetime
    last_used_at: datetime | None = Field(description="Its latest sign-in, to five minutes.")
    last_protocol: Protocol | None
    last_client: str | None = Field(description="The network address of that sign-in.")


class NewAppPassword(AppPassword):
    password: str = Field(description="Only this request and its repeats show it.")


class AppPasswords(BaseModel):
    items: list[AppPassword] = Field(description="Oldest first.")


@router.get("")
async def list_app_passwords(access: SignedIn, response: Response) -> AppPasswords:
    response.headers["Cache-Control"] = "no-store"
    return AppPasswords.model_validate({"items": await app_passwords.list_all(access)})


@router.post("", status_code=201)
@refuses(ConfirmationRequired)
async def create_app_password(
    access: SignedIn, wish: AppPasswordWish, response: Response, key: KeyHeader = None
) -> NewAppPassword:
    """It opens IMAP, POP3, submission and ManageSieve, and ends with the account's password."""
    password, made = await app_passwords.make(access, name=wish.name, key=key)
    response.headers["Cache-Control"] = "no-store"
    return NewAppPassword(password=password, **dict(AppPassword.model_validate(made)))


@router.delete("/{id}", status_code=204)
async def revoke_app_password(access: SignedIn, id: str, key: KeyHeader = None) -> None:
    """Its connections close within seconds."""
    await app_passwords.revoke(access, id, key=key)
