"""Passkeys. Each use is a request for options, and then one with the browser's answer."""

from typing import Self

from fastapi import Request, Response
from pydantic import BaseModel, Field, model_validator

from mailstore.api.auth import Enrolling, SignedIn, refuse_other_sites
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.api.sign_in import Session, agent_of, opened
from mailstore.errors import ConfirmationRequired, Conflict, Forbidden, RateLimited, Unauthorized
from mailstore.http.requests import client_of, service_of
from mailstore.service.sign_in import passkeys
from mailstore.service.sign_in.passkeys import Asker, Json

router = router_for("account", prefix="/v1")


class PasskeyOptions(BaseModel):
    options: Json = Field(description="In WebAuthn's JSON. They work once, within five minutes.")


class PasskeyAnswer(RequestModel):
    credential: Json = Field(description="What `PublicKeyCredential.toJSON()` gives.")


class NewPasskey(PasskeyAnswer):
    name: str = Field("", description="By which its user tells it from the others.")


class AddedPasskey(BaseModel):
    id: str
    recovery_codes: list[str] = Field(description="Only with the account's first factor.")


class FirstStep(RequestModel):
    """Empty, if the passkey is to be the whole sign-in."""

    address: str | None = None
    password: str | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.address is None) != (self.password is None):
            raise ValueError("Give both the address and the password, or neither")
        return self


class PasskeySignIn(PasskeyAnswer):
    split_cookie: bool = Field(False, description="As in `POST /v1/sessions`.")


@router.post("/factors/passkeys/options")
@refuses(ConfirmationRequired, RateLimited)
async def begin_adding_passkey(access: Enrolling, request: Request) -> PasskeyOptions:
    """For `navigator.credentials.create`."""
    return PasskeyOptions(options=await passkeys.begin_adding(access, _asker(request)))


@router.post("/factors/passkeys", status_code=201)
@refuses(ConfirmationRequired, Conflict)
async def add_passkey(access: Enrolling, new: NewPasskey, response: Response) -> AddedPasskey:
    """From now on the password alone opens nothing."""
    id, recovery_codes = await passkeys.add(access, new.credential, name=new.name)
    response.headers["Cache-Control"] = "no-store"
    return AddedPasskey(id=id, recovery_codes=recovery_codes)


@router.post("/sessions/passkey/options")
@refuses(Unauthorized, Forbidden, Conflict, RateLimited)
async def begin_passkey_sign_in(step: FirstStep, request: Request) -> PasskeyOptions:
    """For `navigator.credentials.get`."""
    refuse_other_sites(request)
    service, asker = service_of(request), _asker(request)
    if step.address is None or step.password is None:
        return PasskeyOptions(options=await passkeys.begin_sign_in(service, asker))
    options = await passkeys.begin_second_step(service, step.address, step.password, asker)
    return PasskeyOptions(options=options)


@router.post("/sessions/passkey", status_code=201)
@refuses(Unauthorized, Forbidden)
async def sign_in_with_passkey(
    body: PasskeySignIn, request: Request, response: Response
) -> Session:
    """Gives a token with every scope, and sets it as the cookie too."""
    refuse_other_sites(request)
    secret, token = await passkeys.sign_in(
        service_of(request), body.credential, name=agent_of(request), client=client_of(request)
    )
    return opened(request, response, secret, token, split=body.split_cookie)


@router.post("/sessions/current/passkey/options")
@refuses(Conflict, RateLimited)
async def begin_confirming_with_passkey(access: SignedIn, request: Request) -> PasskeyOptions:
    """For `navigator.credentials.get`."""
    return PasskeyOptions(options=await passkeys.begin_confirming(access, _asker(request)))


@router.post("/sessions/current/passkey", status_code=204)
async def confirm_with_passkey(access: SignedIn, answer: PasskeyAnswer, request: Request) -> None:
    """Makes the session fresh."""
    await passkeys.confirm(access, answer.credential, client=client_of(request))


def _asker(request: Request) -> Asker:
    return Asker(client_of(request), request.headers.get("origin"))
