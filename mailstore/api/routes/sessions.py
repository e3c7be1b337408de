"""Signing in and out, and confirming who one is in between."""

from datetime import UTC, datetime
from typing import Self

from fastapi import Request, Response
from pydantic import BaseModel, Field, model_validator

from mailstore.accounts.model import Proof
from mailstore.api import cookies
from mailstore.api.auth import (
    Enrolling,
    Leaving,
    refuse_other_sites,
)
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.api.sign_in import Session, agent_of, opened
from mailstore.errors import Forbidden, RateLimited, SecondFactorRequired, Unauthorized, WrongCode
from mailstore.http.requests import client_of, service_of
from mailstore.service import sessions
from mailstore.service.sign_in import factors, freshness

router = router_for("account", prefix="/v1/sessions")


class SignIn(RequestModel):
    address: str
    password: str
    code: str = Field("", description="With a second factor: the app's code, or a recovery code.")
    split_cookie: bool = Field(
        False,
        description=f"Keeps part of the token in the cookie `{cookies.KEY}`, which a page can "
        "overwrite to sign out while the server is away.",
    )


class CurrentSession(BaseModel):
    address: str
    has_password: bool
    proof: Proof = Field(description="What it was opened with. A code follows the password.")
    fresh_until: datetime
    must_enrol: bool = Field(description="If so, it can only add a second factor.")
    confirm_with: list[Proof]


class Confirmation(RequestModel):
    """One of the two. With a second factor, the password is not accepted."""

    password: str | None = None
    code: str | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.password is None) == (self.code is None):
            raise ValueError("Give either `password` or `code`")
        return self


@router.post("", status_code=201)
@refuses(Unauthorized, SecondFactorRequired, WrongCode, Forbidden, RateLimited)
async def sign_in(body: SignIn, request: Request, response: Response) -> Session:
    """Gives a token with every scope, and sets it as the cookie too."""
    refuse_other_sites(request)
    secret, token = await sessions.open_session(
        service_of(request),
        body.address,
        body.password,
        code=body.code,
        name=agent_of(request),
        client=client_of(request),
    )
    return opened(request, response, secret, token, split=body.split_cookie)


@router.get("/current")
async def show_session(access: Enrolling, response: Response) -> CurrentSession:
    response.headers["Cache-Control"] = "no-store"
    standing = await factors.standing(access)
    return CurrentSession(
        address=access.actor.account.address,
        has_password=access.actor.account.password_hash is not None,
        proof=standing.proof,
        fresh_until=datetime.fromtimestamp(standing.fresh_until, UTC),
        must_enrol=standing.must_enrol,
        confirm_with=standing.ways_to_confirm,
    )


@router.post("/current/confirmation", status_code=204)
@refuses(RateLimited)
async def confirm_session(access: Enrolling, body: Confirmation, request: Request) -> None:
    """Makes the session fresh again."""
    if body.password is not None:
        await freshness.confirm_with_password(access, body.password, client=client_of(request))
    elif body.code is not None:
        await freshness.confirm_with_code(access, body.code, client=client_of(request))


@router.delete("/current", status_code=204)
async def sign_out(leaver: Leaving, request: Request, response: Response) -> None:
    """Also takes the cookies away, even if their session has ended already."""
    ended = await sessions.end_session(service_of(request), leaver.handle)
    if not (ended or leaver.has_cookie):
        raise Unauthorized(sessions.BAD_TOKEN)
    cookies.take_away(request, response)
