"""Invitation and reset links, by which someone chooses a password that no admin sees.

A link holds only while its account has the password, or the lack of one, that it had when the link
was made. So the one compare-and-set that sets the password also spends the link: of two uses
exactly one succeeds, and a use that fails leaves the link as it was.

A secret is its account's id and 24 random bytes. It is written in hex, since mail apps take a
final `-` or `_` for punctuation.
"""

import asyncio
import hashlib
import hmac
import re
import secrets
import time
from dataclasses import dataclass, replace
from typing import Literal

from mailstore.accounts import custody, directory, saving, tokens
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.hashes.passwords import hash_password, password_mark
from mailstore.accounts.model import DAY, Account
from mailstore.engines.port import DeleteRange, Engine, Level, Put, Row
from mailstore.errors import InvalidRequest, NotFound, Unauthorized
from mailstore.schema.tables.links import PASSWORD_LINKS

Kind = Literal["invitation", "reset"]

LIFETIMES: dict[Kind, int] = {"invitation": 7 * DAY, "reset": DAY}
MAX_LIFETIME = 30 * DAY
BAD_LINK = "This link is wrong, has expired or was used already. Ask your admin for a new one."

_SECRET = re.compile("([0-9a-f]{32})[0-9a-f]{48}")


@dataclass(frozen=True, slots=True)
class Link:
    """One that holds. All is known of it but its secret."""

    account: Account
    expires_at: int
    made_by: str | None  # the account id of a domain's admin; None for the operator

    @property
    def kind(self) -> Kind:
        return _kind_for(self.account)


async def make(
    engine: Engine, account: Account, *, expires_at: int | None = None, made_by: str | None = None
) -> tuple[str, Link]:
    """It replaces the account's last link. Its secret is never seen again."""
    if account.is_group:
        raise InvalidRequest(f"{account.address} is a group, and nobody signs in to one.")
    now = int(time.time())
    if expires_at is None:
        expires_at = now + LIFETIMES[_kind_for(account)]
    if not 0 < expires_at - now <= MAX_LIFETIME:
        days = MAX_LIFETIME // DAY
        raise InvalidRequest(f"A link must expire in the future, and within {days} days.")
    secret = account.id + secrets.token_hex(24)
    row = (_digest(secret), password_mark(account.password_hash), expires_at, made_by or "")
    put = Put(PASSWORD_LINKS, [row], ttl=expires_at - now)
    await engine.write(account.id, [put], level=Level.QUORUM)
    return secret, Link(account, expires_at, made_by)


def url_of(origin: str, secret: str) -> str:
    """A browser sends no fragment, so the secret gets into no proxy's log."""
    return f"{origin}/#link={secret}"


async def pending(engine: Engine, account: Account) -> Link:
    row = await engine.get(PASSWORD_LINKS, account.id, level=Level.QUORUM)
    if link := row and _holding(account, row):
        return link
    raise NotFound(f"{account.address} has no link that works.")


async def cancel(engine: Engine, account_id: str) -> None:
    await engine.write(account_id, [DeleteRange(PASSWORD_LINKS)], level=Level.QUORUM)


async def delete_ended(engine: Engine, account: Account) -> None:
    row = await engine.get(PASSWORD_LINKS, account.id, level=Level.QUORUM)
    if row and not _holding(account, row):
        await cancel(engine, account.id)


async def verify(engine: Engine, secret: str) -> Link:
    if match := _SECRET.fullmatch(secret.strip().lower()):
        account, row = await asyncio.gather(
            directory.get(engine, match[1]),
            engine.get(PASSWORD_LINKS, match[1], level=Level.QUORUM),
        )
        is_right = row and hmac.compare_digest(row[0], _digest(match[0]))
        if account and row and is_right and (link := _holding(account, row)):
            return link
    raise Unauthorized(BAD_LINK)


async def use(engine: Engine, link: Link, password: str) -> None:
    """Like any new password, this ends the account's sessions. Its second factors stay."""
    before, hashed = link.account, await hash_password(password)
    marks = (password_mark(before.password_hash), password_mark(hashed))

    maker = await saving.current(engine, link.made_by) if link.made_by else None
    setter: custody.Setter = maker.administers if maker else "operator"

    def with_password(account: Account) -> Account:
        # It has the new hash if the write was sent twice, and the first one won.
        if password_mark(account.password_hash) not in marks:
            raise Unauthorized(BAD_LINK)
        return custody.after_password(account, replace(account, password_hash=hashed), setter)

    await tokens.revoke_of_unknown_makers(engine, before.id)
    await saving.change(engine, before.id, with_password)
    await announce_revocation(engine, before.id)


def _holding(account: Account, row: Row) -> Link | None:
    _, mark, expires_at, made_by = row
    holds = mark == password_mark(account.password_hash) and time.time() < expires_at
    return Link(account, expires_at, made_by or None) if holds else None


def _kind_for(account: Account) -> Kind:
    return "reset" if account.password_hash else "invitation"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
