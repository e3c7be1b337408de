"""Letting pages of the origins that the operator names call the API, with a bearer token.

Credentials are never allowed, and `auth.refuse_other_sites` takes no notice of these origins, so
such a page can neither use the cookie nor sign in.
"""

import re
from collections.abc import Sequence

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from mailstore.api.answers import STATE_HEADER
from mailstore.errors import InvalidRequest

_ORIGIN = re.compile(
    r"([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([1-9][0-9]{0,4}))?/?"
)
_USUAL_PORTS = {"http": "80", "https": "443"}
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_TAKEN = (
    "Authorization",
    "Cache-Control",  # which libraries for event streams send
    "Content-Type",
    "Idempotency-Key",
    "If-Match",
    "If-Range",
    "Last-Event-ID",
    "Mailstore-Consistency",
    "Mailstore-Min-State",
    "Range",
)
_EXPOSED = (
    "Accept-Ranges",
    "Allow",
    "Content-Disposition",
    "Content-Range",
    "ETag",
    STATE_HEADER,
    "Mailstore-Pages",
    "Mailstore-Stale",
    "Retry-After",
    "WWW-Authenticate",
    "X-Request-Id",
)
_PREFLIGHT_SECONDS = 7200


def parse_origins(text: str | None) -> tuple[str, ...]:
    """Each as a browser spells it (RFC 6454 section 6.2)."""
    return tuple(map(_origin, (text or "").replace(",", " ").split()))


def install(app: FastAPI, origins: Sequence[str]) -> None:
    """After all other middleware, so that what those answer gets the headers too."""
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=_METHODS,
            allow_headers=_TAKEN,
            expose_headers=_EXPOSED,
            max_age=_PREFLIGHT_SECONDS,
        )


def _origin(text: str) -> str:
    found = _ORIGIN.fullmatch(text.lower())
    if found is None:
        raise InvalidRequest(
            "--cors-origins takes origins such as https://app.example.com, in ASCII and with no "
            f"path or wildcard, not {text[:100]!r}."
        )
    scheme, host, port = found.groups()
    is_implied = port in (None, _USUAL_PORTS.get(scheme))
    return f"{scheme}://{host}" if is_implied else f"{scheme}://{host}:{port}"
