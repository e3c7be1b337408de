"""Signing in and out."""

from datetime import datetime

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.accounts.model import MAX_NAME
from mailstore.api import cookies
from mailstore.api.auth import (
    Leaving,
    client_of,
    refuse_other_sites,
)
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.api.state import service_of
from mailstore.errors import Forbidden, RateLimited, Unauthorized
from mailstore.service import sessions

router = router_for("account", prefix="/v1/sessions")


class SignIn(RequestModel):
    address: str
    password: str
    split_cookie: bool = Field(
        False,
        description=f"Keeps part of the token in the cookie `{cookies.KEY}`, which a page can "
        "overwrite to sign out while the server is away.",
    )


class Session(BaseModel):
    token: str
    expires_at: datetime


@router.post("", status_code=201)
@refuses(Unauthorized, Forbidden, RateLimited)
async def sign_in(body: SignIn, request: Request, response: Response) -> Session:
    """Gives a token with every scope, and sets it as the cookie too."""
    refuse_other_sites(request)
    agent = "".join(filter(str.isprintable, request.headers.get("user-agent", "")[:MAX_NAME]))
    secret, token = await sessions.open_session(
        service_of(request), body.address, body.password, name=agent, client=client_of(request)
    )
    cookies.give(request, response, secret, split=body.split_cookie)
    response.headers["Cache-Control"] = "no-store"
    return Session.model_validate({"token": secret, "expires_at": token.expires_at})


@router.delete("/current", status_code=204)
async def sign_out(leaver: Leaving, request: Request, response: Response) -> None:
    """Also takes the cookies away, even if their session has ended already."""
    ended = await sessions.end_session(service_of(request), leaver.handle)
    if not (ended or leaver.has_cookie):
        raise Unauthorized(sessions.BAD_TOKEN)
    cookies.take_away(request, response)
