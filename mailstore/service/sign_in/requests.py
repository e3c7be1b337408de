"""Signing in for a mail app that speaks HTTP, and so gives its credential with every request.

A worker treats a few minutes of such requests as one connection. It signs in once, and after that
only makes sure that the credential still holds.
"""

import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from hashlib import blake2b

from mailstore.service import sessions
from mailstore.service.access import Access
from mailstore.service.core import Service
from mailstore.service.sign_in import mail_apps

_KEY = secrets.token_bytes(32)  # so that memory holds nothing against which to try passwords


async def with_password(service: Service, address: str, secret: str, *, client: str) -> Access:
    sign_in = partial(mail_apps.with_password, service, address, secret)
    return await _once(service, (address, secret), client, sign_in)


async def with_token(service: Service, secret: str, *, client: str) -> Access:
    return await _once(service, (secret,), client, partial(mail_apps.with_token, service, secret))


async def _once(
    service: Service, given: tuple[str, ...], client: str, sign_in: Callable[..., Awaitable[Access]]
) -> Access:
    known, key = service.signed_in, blake2b(ascii((given, client)).encode(), key=_KEY).digest()
    if (earlier := known.get(key)) and (access := await sessions.renewed(earlier)):
        return access
    known[key] = access = await sign_in(protocol="jmap", client=client)
    return access
