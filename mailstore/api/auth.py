"""Who is calling.

A route names the scope that it needs by the type of one parameter. That describes the route, and
refuses a request before its body is read; the service checks for itself. Each type is a single
dependency that is also the security scheme, because FastAPI pays for every dependency it solves.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

from fastapi import Request, Security
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase

from mailstore.accounts.model import Scope
from mailstore.api import cookies, mailbox_choice
from mailstore.api.consistency import consistency_of
from mailstore.errors import Forbidden, Unauthorized
from mailstore.http.requests import client_of, service_of
from mailstore.service import failed_sign_ins, mailboxes, sessions
from mailstore.service.access import Access
from mailstore.service.admin import admins
from mailstore.service.admin.admins import Admin

_NO_TOKEN = "Sign in, or send a token as 'Authorization: Bearer TOKEN'."


class _Bearer(SecurityBase):
    scheme_name = "token"
    model = HTTPBearer(
        description="From `mailstore account token` or `POST /v1/sessions`. "
        f"A browser sends the cookie `{cookies.SESSION}` instead."
    )


@dataclass(frozen=True)
class _Token(_Bearer):
    scopes: tuple[Scope, ...] = ()

    async def __call__(self, request: Request) -> Access:
        access = await _authenticate(request)
        access.require(*self.scopes)
        return access


@dataclass(frozen=True)
class _Session(_Bearer):
    """Guards the routes that make tokens, lest a token, or a session just ended, outlive itself."""

    enrolling: bool = False

    async def __call__(self, request: Request) -> Access:
        access = await _authenticate(request, afresh=True, enrolling=self.enrolling)
        access.require_session()
        return access


@dataclass(frozen=True, slots=True)
class Leaver:
    handle: str = field(repr=False)  # see `sessions.handle_of`
    has_cookie: bool


class _Leaving(_Bearer):
    """Verifies nothing and waits in no queue, so that nothing stands in the way of signing out."""

    async def __call__(self, request: Request) -> Leaver:
        if (secret := _bearer(request)) is not None:
            return Leaver(sessions.handle_of(secret), has_cookie=False)
        if (handle := cookies.handle_in(request)) is None:
            raise Unauthorized(_NO_TOKEN)
        refuse_other_sites(request)
        return Leaver(handle, has_cookie=True)


class _Admin(SecurityBase):
    scheme_name = "admin_token"
    model = HTTPBearer(
        description="The value of `MAILSTORE_ADMIN_TOKEN`. The admin of a domain sends a session, "
        "or a token with the scope `admin`, and reaches only that domain."
    )

    async def __call__(self, request: Request) -> Admin:
        secret = _bearer(request)
        if secret is None and (secret := cookies.secret_in(request)):
            refuse_other_sites(request)
        client = client_of(request)
        with failed_sign_ins.token_noted(client, _bearer(request), as_admin=True):
            return await admins.with_token(service_of(request), secret or "", client=client)


CanRead = Annotated[Access, Security(_Token((Scope.READ,)), scopes=["read"])]
CanModify = Annotated[Access, Security(_Token((Scope.MODIFY,)), scopes=["modify"])]
CanInsert = Annotated[Access, Security(_Token((Scope.INSERT,)), scopes=["insert"])]
CanSend = Annotated[Access, Security(_Token((Scope.SEND,)), scopes=["send"])]
CanDestroy = Annotated[Access, Security(_Token((Scope.DESTROY,)), scopes=["destroy"])]
Authenticated = Annotated[Access, Security(_Token())]  # the scope depends on the request
SignedIn = Annotated[Access, Security(_Session(), scopes=["session"])]
# Also a session that may do nothing else until its account has a second factor.
Enrolling = Annotated[Access, Security(_Session(enrolling=True), scopes=["session"])]
Leaving = Annotated[Leaver, Security(_Leaving(), scopes=["session"])]
AnAdmin = Annotated[Admin, Security(_Admin())]  # the operator, or the admin of some domains


async def _authenticate(
    request: Request, *, afresh: bool = False, enrolling: bool = False
) -> Access:
    secret = bearer = _bearer(request)
    if secret is None:
        if not (secret := cookies.secret_in(request)):
            raise Unauthorized(_NO_TOKEN)
        refuse_other_sites(request)
    service, to_write = service_of(request), request.method != "GET"
    sign_in = partial(
        sessions.with_token, service, secret, to_write=to_write, afresh=afresh, enrolling=enrolling
    )
    chosen, mailbox = consistency_of(request), mailbox_choice.chosen_by(request)
    with failed_sign_ins.token_noted(client_of(request), bearer):
        if mailbox is None:
            return await sign_in(chosen)
        own = await sign_in(chosen._replace(min_state=None))  # that state is the mailbox's
    access = await mailboxes.enter(replace(own, consistency=chosen), mailbox, to_write=to_write)
    mailbox_choice.note_caller(request, access)
    return access


def _bearer(request: Request) -> str | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def refuse_other_sites(request: Request) -> None:
    """SameSite alone would trust a sibling domain, or another port of this host.

    Browsers send Sec-Fetch-Site to https and loopback, and Origin with every write. No page can
    forge either, and a request with neither is not a page's write.
    """
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    elif origin := headers.get("origin"):
        is_ours = origin.partition("://")[2].lower() == headers.get("host", "").lower()
    else:
        is_ours = True
    if not is_ours:
        raise Forbidden("A page of another site may not sign in here or use the cookie.")
