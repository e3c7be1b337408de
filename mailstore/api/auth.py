"""Who is calling, and whether they may.

A route names what it needs by the type of one parameter. Each type is a single dependency that is
also the security scheme, because FastAPI pays for every dependency on every request.

The app's state holds `worker`, `grants` and `admin_token`.
"""

import hmac
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Request, Security
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase

from mailstore.accounts import tokens
from mailstore.accounts.grants import Grants
from mailstore.accounts.model import Account
from mailstore.accounts.tokens import Scope, Token
from mailstore.api import cookies
from mailstore.api.admission import admit
from mailstore.api.consistency import level_of, mailbox_of
from mailstore.errors import Forbidden, NotFound, Unauthorized
from mailstore.mailbox.worker import Mailbox

_NO_TOKEN = "Sign in, or send a token as 'Authorization: Bearer TOKEN'."


@dataclass(frozen=True, slots=True)
class Caller:
    account: Account  # as it was at most `grants.TRUST_SECONDS` ago
    token: Token
    mailbox: Mailbox
    grants: Grants
    secret: str = field(repr=False)

    @property
    def scopes(self) -> frozenset[Scope]:
        return self.token.scopes

    @property
    def is_session(self) -> bool:
        return self.token.is_session

    def require(self, scope: Scope) -> None:
        if scope not in self.scopes:
            raise Forbidden(f"This needs a token with the scope '{scope}'.")

    async def still_holds(self) -> bool:
        """For a long response to ask now and then. Mostly it is answered from memory."""
        grant = await self.grants.verify(self.secret, self.mailbox.level)
        return grant is not None and not grant.account.suspended


class _Bearer(SecurityBase):
    scheme_name = "token"
    model = HTTPBearer(
        description="From `mailstore account token` or `POST /v1/sessions`. "
        f"A browser sends the cookie `{cookies.SESSION}` instead."
    )


class _AnyToken(_Bearer):
    async def __call__(self, request: Request) -> Caller:
        return await _authenticate(request)


@dataclass(frozen=True)
class _CallerWith(_Bearer):
    scope: Scope

    async def __call__(self, request: Request) -> Caller:
        caller = await _authenticate(request)
        caller.require(self.scope)
        return caller


@dataclass(frozen=True)
class _MailboxWith(_Bearer):
    scope: Scope

    async def __call__(self, request: Request) -> Mailbox:
        caller = await _authenticate(request)
        caller.require(self.scope)
        return caller.mailbox


class _Session(_Bearer):
    """Guards the routes that make tokens, lest a token, or a session just ended, outlive itself."""

    async def __call__(self, request: Request) -> Caller:
        caller = await _authenticate(request, afresh=True)
        if not caller.is_session:
            raise Forbidden("This needs a session. Sign in with POST /v1/sessions.")
        return caller


@dataclass(frozen=True, slots=True)
class Leaver:
    handle: str = field(repr=False)  # see `tokens.handle_of`
    has_cookie: bool


class _Leaving(_Bearer):
    """Verifies nothing and waits in no queue, so that nothing stands in the way of signing out."""

    async def __call__(self, request: Request) -> Leaver:
        if (secret := _bearer(request)) is not None:
            return Leaver(tokens.handle_of(secret), has_cookie=False)
        if (handle := cookies.handle_in(request)) is None:
            raise Unauthorized(_NO_TOKEN)
        refuse_other_sites(request)
        return Leaver(handle, has_cookie=True)


class _Operator(SecurityBase):
    scheme_name = "admin_token"
    model = HTTPBearer(description="The value of `MAILSTORE_ADMIN_TOKEN`.")

    async def __call__(self, request: Request) -> None:
        expected: str | None = request.app.state.admin_token
        if not expected:
            raise NotFound("The admin routes are off. Set MAILSTORE_ADMIN_TOKEN to turn them on.")
        given = _bearer(request) or ""
        if not hmac.compare_digest(given.encode("latin-1"), expected.encode()):
            raise Unauthorized("This needs the admin token.")


CanRead = Annotated[Mailbox, Security(_MailboxWith(Scope.READ), scopes=["read"])]
CanModify = Annotated[Mailbox, Security(_MailboxWith(Scope.MODIFY), scopes=["modify"])]
CanInsert = Annotated[Mailbox, Security(_MailboxWith(Scope.INSERT), scopes=["insert"])]
CanSend = Annotated[Mailbox, Security(_MailboxWith(Scope.SEND), scopes=["send"])]
CanDestroy = Annotated[Mailbox, Security(_MailboxWith(Scope.DESTROY), scopes=["destroy"])]

# For routes that need more of the caller than a mailbox.
Reader = Annotated[Caller, Security(_CallerWith(Scope.READ), scopes=["read"])]
Modifier = Annotated[Caller, Security(_CallerWith(Scope.MODIFY), scopes=["modify"])]
Sender = Annotated[Caller, Security(_CallerWith(Scope.SEND), scopes=["send"])]
SignedIn = Annotated[Caller, Security(_Session(), scopes=["session"])]
Leaving = Annotated[Leaver, Security(_Leaving(), scopes=["session"])]
# The route must call `require`, with a scope that depends on the request.
Authenticated = Annotated[Caller, Security(_AnyToken())]

OPERATOR_ONLY = Security(_Operator())


async def _authenticate(request: Request, *, afresh: bool = False) -> Caller:
    secret = _bearer(request)
    if secret is None:
        if not (secret := cookies.secret_in(request)):
            raise Unauthorized(_NO_TOKEN)
        refuse_other_sites(request)
    grants = grants_of(request)
    grant = await grants.verify(secret, level_of(request), afresh=afresh)
    if grant is None:
        raise Unauthorized("The token is wrong, has expired or was revoked.")
    account = grant.account
    if account.suspended:
        raise Unauthorized("This account is suspended.")
    await admit(request, account.id)
    return Caller(account, grant.token, await mailbox_of(request, account), grants, secret)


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


def grants_of(request: Request) -> Grants:
    grants: Grants = request.app.state.grants
    return grants


def client_of(request: Request) -> str:
    """Behind a proxy that uvicorn trusts, this is the address that the proxy forwarded."""
    return request.client.host if request.client else "unknown"
