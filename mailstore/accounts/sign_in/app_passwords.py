"""App passwords: what a mail app signs in with, in place of the account's own password.

One is twenty random letters, or 90 bits. Nobody can guess that much, so a fast hash is enough, and
the hash leads straight to its row. Like a token, one that a session made ends with the account's
password, and only the operator's outlives it.
"""

import asyncio
import hashlib
import hmac
import re
import secrets
import time
import unicodedata
from dataclasses import dataclass, field
from typing import Literal

from mailstore.accounts import claims, directory, receipts
from mailstore.accounts.credentials import AppPassword, Protocol, announce_revocation
from mailstore.accounts.hashes import passwords
from mailstore.accounts.hashes.passwords import password_mark
from mailstore.accounts.model import DAY, Account, checked_name, new_id
from mailstore.engines.port import Delete, Engine, Level, Put, Row
from mailstore.errors import InvalidRequest, NotFound, TooLarge
from mailstore.schema.tables.app_passwords import APP_PASSWORDS

MAX_APP_PASSWORDS = 100

_LETTERS = "abcdefghjkmnpqrstuvwxyz"  # without i, l and o, which are misread as digits
_LENGTH, _GROUP = 20, 4
_FORM = re.compile(f"[{_LETTERS}]{{{_LENGTH}}}")
_SEPARATORS = re.compile(r"[\s\-\u2010-\u2015]")
_MADE, _USED = APP_PASSWORDS.columns[:5], ("id", *APP_PASSWORDS.columns[5:])


@dataclass(frozen=True, slots=True, kw_only=True)
class AppPasswordInfo:
    """All that is known of an app password but its letters."""

    id: str
    name: str
    created_at: int
    password_mark: str = field(repr=False)  # of the password that it ends with; empty for none
    last_used_at: int | None = None
    last_protocol: Protocol | None = None
    last_client: str | None = None

    @property
    def made_by(self) -> Literal["session", "operator"]:
        return "session" if self.password_mark else "operator"


async def make(
    engine: Engine, account: Account, *, name: str, by_operator: bool, password: str | None = None
) -> tuple[str, AppPasswordInfo]:
    """A new one, which is never seen again. Calls with one `password` make only one."""
    password = password or _spelled(secrets.token_bytes(32))
    id, secret_hash = _digest(account.id, _letters(password))
    if made := await find(engine, account, id):
        return password, made
    if account.is_group:
        raise InvalidRequest(f"{account.address} is a group, and has no mail to give access to.")
    if not (name := checked_name(name)):
        raise InvalidRequest("An app password needs a name, such as that of its device.")
    if len(await _prune(engine, account)) >= MAX_APP_PASSWORDS:
        raise TooLarge(
            f"An account may have at most {MAX_APP_PASSWORDS} app passwords. Revoke one first."
        )
    mark, now = "" if by_operator else password_mark(account.password_hash), int(time.time())
    put = Put(APP_PASSWORDS, [(id, secret_hash, name, now, mark)], columns=_MADE)
    await engine.write(account.id, [put], level=Level.QUORUM)
    return password, AppPasswordInfo(id=id, name=name, created_at=now, password_mark=mark)


async def make_once(
    engine: Engine, account: Account, *, name: str, session_secret: str, key: str | None
) -> tuple[str, AppPasswordInfo]:
    """For a session. A repeat derives the same letters again, as `issuing` explains for tokens."""
    if key is None:
        return await make(engine, account, name=name, by_operator=False)

    async def derived(salt: str) -> str:
        return _spelled(
            await passwords.stretch(ascii((session_secret, key)).encode(), salt.encode())
        )

    async def change(attempt: receipts.Attempt) -> tuple[str, AppPasswordInfo]:
        password = await derived(attempt.target)
        _, made = await make(engine, account, name=name, by_operator=False, password=password)
        return attempt.target, made

    request = receipts.Request(account.id, key, ("make app password", session_secret, name))
    salt, made = await receipts.once(engine, request, change, tuple[str, AppPasswordInfo])
    return await derived(salt), made


async def verify(engine: Engine, address: str, typed: str) -> tuple[Account, AppPassword] | None:
    """`address` is canonical. The same reads are made whether or not it has an account."""
    if not _FORM.fullmatch(letters := _letters(typed)):
        return None
    claim = await claims.load(engine, address)
    account_id = claim.account_id if claim else new_id()
    id, secret_hash = _digest(account_id, letters)
    account, row = await asyncio.gather(
        directory.get(engine, account_id),
        engine.get(APP_PASSWORDS, account_id, (id,), level=Level.QUORUM),
    )
    if not (account and address in account.addresses and row and _holds(row, account)):
        return None
    if not hmac.compare_digest(row[1], secret_hash):
        return None
    return account, AppPassword(account_id, id, _info(row).name)


async def find(engine: Engine, account: Account, id: str) -> AppPasswordInfo | None:
    """None once it has ended."""
    row = await engine.get(APP_PASSWORDS, account.id, (id,), level=Level.QUORUM)
    return _info(row) if row and _holds(row, account) else None


async def app_passwords_of(engine: Engine, account: Account) -> list[AppPasswordInfo]:
    """Those that hold, oldest first."""
    rows = await engine.slice(APP_PASSWORDS, account.id, level=Level.QUORUM)
    held = [_info(row) for row in rows if _holds(row, account)]
    return sorted(held, key=lambda each: (each.created_at, each.name))


def last_use(id: str, protocol: Protocol, client: str) -> Put:
    """If it crosses a revocation, it leaves a row without a hash, which opens nothing."""
    return Put(APP_PASSWORDS, [(id, int(time.time()), protocol, client)], columns=_USED)


async def revoke(engine: Engine, account: Account, id: str) -> None:
    if id not in {each.id for each in await app_passwords_of(engine, account)}:
        raise NotFound(f"{account.address} has no such app password.")
    await _delete(engine, account, [(id,)])
    await announce_revocation(engine, account.id)


async def revoke_all(engine: Engine, account: Account) -> None:
    if rows := await engine.slice(APP_PASSWORDS, account.id, level=Level.QUORUM):
        await _delete(engine, account, rows)
        await announce_revocation(engine, account.id)


async def delete_ended(engine: Engine, account: Account) -> None:
    rows = await engine.slice(APP_PASSWORDS, account.id, level=Level.QUORUM)
    await _delete(engine, account, [row for row in rows if not _holds(row, account)])


def id_of(account: Account, password_or_id: str) -> str:
    """Whoever finds a leaked app password has its letters, and not its id."""
    letters = _letters(password_or_id)
    return _digest(account.id, letters)[0] if _FORM.fullmatch(letters) else password_or_id


def _spelled(randomness: bytes) -> str:
    number, base = int.from_bytes(randomness), len(_LETTERS)
    letters = "".join(_LETTERS[number // base**place % base] for place in range(_LENGTH))
    return " ".join(letters[start : start + _GROUP] for start in range(0, _LENGTH, _GROUP))


def _letters(typed: str) -> str:
    """A phone's keyboard adds capitals and spaces, and some give letters of full width."""
    short = typed[: passwords.MAX_PASSWORD]
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", short)).lower()


def _digest(account_id: str, letters: str) -> tuple[str, bytes]:
    secret_hash = hashlib.sha256(f"{account_id} {letters}".encode()).digest()
    return secret_hash[:8].hex(), secret_hash


def _holds(row: Row, account: Account) -> bool:
    return bool(row[1]) and _info(row).password_mark in ("", password_mark(account.password_hash))


async def _prune(engine: Engine, account: Account) -> list[Row]:
    """Deletes those that have ended, and gives those that hold."""
    rows = await engine.slice(APP_PASSWORDS, account.id, level=Level.QUORUM)
    # A young one with another mark may be of a password that was set since `account` was read.
    old = [row for row in rows if (_info(row).created_at or 0) < time.time() - DAY]
    await _delete(engine, account, [row for row in old if not _holds(row, account)])
    return [row for row in rows if _holds(row, account)]


async def _delete(engine: Engine, account: Account, rows: list[Row]) -> None:
    if rows:
        delete = Delete(APP_PASSWORDS, [row[:1] for row in rows])
        await engine.write(account.id, [delete], level=Level.QUORUM)


def _info(row: Row) -> AppPasswordInfo:
    id, _, name, created_at, mark, used_at, protocol, client = row
    return AppPasswordInfo(
        id=id,
        name=name,
        created_at=created_at,
        password_mark=mark,
        last_used_at=used_at,
        last_protocol=protocol,
        last_client=client,
    )
