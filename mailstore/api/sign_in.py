"""What every way of signing in answers with."""

from datetime import datetime

from fastapi import Request, Response
from pydantic import BaseModel

from mailstore.accounts.model import MAX_NAME, Token
from mailstore.api import cookies


class Session(BaseModel):
    token: str
    expires_at: datetime


def agent_of(request: Request) -> str:
    """The name of a session."""
    return "".join(filter(str.isprintable, request.headers.get("user-agent", "")[:MAX_NAME]))


def opened(
    request: Request, response: Response, secret: str, token: Token, *, split: bool
) -> Session:
    cookies.give(request, response, secret, split=split)
    response.headers["Cache-Control"] = "no-store"
    return Session.model_validate({"token": secret, "expires_at": token.expires_at})
