"""Signing in from a mail app, which has only an address and a password to give."""

from contextlib import suppress

from mailstore.errors import Unauthorized
from mailstore.service import consistency, sessions
from mailstore.service.access import Access
from mailstore.service.core import Service


async def with_password(service: Service, address: str, secret: str, *, client: str) -> Access:
    """The secret is the account's password, or one of its tokens."""
    quorum = consistency.choose(service, "quorum")
    with suppress(Unauthorized):
        access = await sessions.with_token(service, secret, quorum, to_write=True)
        if address.lower() in access.account.addresses:
            return access
    token, _ = await sessions.open_session(service, address, secret, name="Mail app", client=client)
    return await sessions.with_token(service, token, quorum, to_write=True)
