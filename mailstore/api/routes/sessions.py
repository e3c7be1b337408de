"""Signing in and out."""

from datetime import datetime

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.accounts import tokens
from mailstore.accounts.model import MAX_NAME
from mailstore.accounts.signing_in import check_password
from mailstore.api import cookies
from mailstore.api.auth import Leaving, client_of, grants_of, refuse_other_sites
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.api.state import worker_of
from mailstore.errors import Forbidden, Unauthorized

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
async def sign_in(body: SignIn, request: Request, response: Response) -> Session:
    """Gives a token with every scope, and sets it as the cookie too."""
    refuse_other_sites(request)
    engine, client = worker_of(request).engine, client_of(request)
    account = await check_password(engine, body.address, body.password, client=client)
    if account is None:
        raise Unauthorized("The address or the password is wrong.")
    if account.suspended:
        raise Forbidden("This account is suspended.")
    agent = "".join(filter(str.isprintable, request.headers.get("user-agent", "")[:MAX_NAME]))
    secret, token = await tokens.open_session(engine, account, name=agent, client=client)
    cookies.give(request, response, secret, split=body.split_cookie)
    response.headers["Cache-Control"] = "no-store"
    return Session.model_validate({"token": secret, "expires_at": token.expires_at})


@router.delete("/current", status_code=204)
async def sign_out(leaver: Leaving, request: Request, response: Response) -> None:
    """Also takes the cookies away, even if their session has ended already."""
    with grants_of(request).changing(tokens.account_of(leaver.handle)):
        ended = await tokens.end_session(worker_of(request).engine, leaver.handle)
    if not (ended or leaver.has_cookie):
        raise Unauthorized("The token is wrong, has expired or was revoked.")
    cookies.take_away(request, response)
