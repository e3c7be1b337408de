"""The log's line for a sign-in that failed. `deploy/fail2ban/` depends on its form.

The client's address comes before anything that the client chose, so nothing can pose as it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from mailstore.accounts import tokens
from mailstore.accounts.addresses import canonical
from mailstore.accounts.credentials import Protocol
from mailstore.errors import Forbidden, InvalidRequest, RateLimited, Unauthorized
from mailstore.metrics import FAILED_SIGN_INS

log = logging.getLogger(__name__)

Reason = Literal["credentials", "too_many", "suspended", "token"]


def note(protocol: Protocol, client: str, name: str = "", reason: Reason = "credentials") -> None:
    FAILED_SIGN_INS.labels(protocol).inc()
    fields = {"client": client, "protocol": protocol, "reason": reason, "address": _shown(name)}
    log.warning("Sign-in failed", extra={"fields": fields})


@contextmanager
def noted(protocol: Protocol, client: str, name: str = "") -> Iterator[None]:
    """Goes around a sign-in. A store that is away is not the client's failure."""
    try:
        yield
    except Unauthorized:
        note(protocol, client, name)
        raise
    except RateLimited:
        note(protocol, client, name, "too_many")
        raise
    except Forbidden:
        note(protocol, client, name, "suspended")
        raise


@contextmanager
def token_noted(
    client: str, secret: str | None, *, as_admin: bool = False, protocol: Protocol = "rest"
) -> Iterator[None]:
    """Goes around checking a bearer token. Only the admin token can be guessed."""
    try:
        yield
    except Unauthorized:
        if secret:
            is_guess = as_admin and not tokens.is_secret(secret)
            note(protocol, client, reason="credentials" if is_guess else "token")
        raise


def _shown(name: str) -> str | None:
    """People type their password where their address belongs, so only an address is logged."""
    with suppress(InvalidRequest):
        if "." in (address := canonical(name)).rpartition("@")[2]:
            return address
    return None
