"""The log's line for a sign-in that failed. `deploy/fail2ban/` depends on its form.

The client's address comes before anything that the client chose, so nothing can pose as it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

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


def _shown(name: str) -> str | None:
    """People type their password where their address belongs, so only an address is logged."""
    with suppress(InvalidRequest):
        if "." in (address := canonical(name)).rpartition("@")[2]:
            return address
    return None
