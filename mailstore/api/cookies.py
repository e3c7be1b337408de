"""The cookies that hold a session.

No script can delete an HttpOnly cookie, so with one alone a browser could not sign out while the
server is away. A split session keeps the end of its secret in a second cookie, the key, which
script can overwrite. The first cookie is then of no use, but for the handle in it, by which the
server ends the session when it is next reached.
"""

from fastapi import Request, Response

from mailstore.accounts.model import SESSION_LIFETIME
from mailstore.service import sessions

SESSION = "mailstore_session"
KEY = "mailstore_key"

_KEY_LENGTH = 21  # 126 of a secret's 256 random bits


def secret_in(request: Request) -> str:
    """An overwritten key spoils a session that is not split too."""
    start = request.cookies.get(SESSION, "").partition(".")[0]
    return start and start + request.cookies.get(KEY, "")


def handle_in(request: Request) -> str | None:
    """None if the request has neither cookie."""
    if not request.cookies.keys() & {SESSION, KEY}:
        return None
    start, _, handle = request.cookies.get(SESSION, "").partition(".")
    return handle or sessions.handle_of(start)


def give(request: Request, response: Response, secret: str, *, split: bool) -> None:
    if split:
        _set(request, response, SESSION, f"{secret[:-_KEY_LENGTH]}.{sessions.handle_of(secret)}")
        _set(request, response, KEY, secret[-_KEY_LENGTH:])
    else:
        _set(request, response, SESSION, secret)
        if KEY in request.cookies:
            _set(request, response, KEY, "")


def take_away(request: Request, response: Response) -> None:
    _set(request, response, SESSION, "")
    _set(request, response, KEY, "")


def _set(request: Request, response: Response, name: str, value: str) -> None:
    response.set_cookie(
        name,
        value,
        max_age=SESSION_LIFETIME if value else 0,
        secure=request.scope["scheme"] == "https",
        httponly=name == SESSION,
        samesite="strict",
    )
