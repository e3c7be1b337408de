"""The Idempotency-Key header."""

from hashlib import blake2b
from typing import Annotated

from fastapi import Header, Request

from mailstore.api.mailbox_choice import delegate_of
from mailstore.mail.model.idempotency_keys import IdempotencyKey

KeyHeader = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A write repeated with this key within a day happens once",
    ),
]


async def key_for(request: Request, key: str | None, *, raw: bool = False) -> IdempotencyKey | None:
    """Of a `raw` body, the operation adds the digest itself. Each delegate has its own keys."""
    if key is None:
        return None
    target = (request.method, request.scope["path"], sorted(request.query_params.multi_items()))
    digest = b"" if raw else blake2b(await request.body()).digest()
    caller = delegate_of(request) or "http"
    return IdempotencyKey(f"{caller}:{key}", ascii(target).encode() + digest)
