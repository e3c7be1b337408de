"""Bearer tokens. A session is a token that was given for signing in.

A session ends with the account's password, and so does every token that the session made. Only a
token that the operator made outlives a password. A session that a password alone opened also ends
when the account gets a second factor.

A secret is its account's id and 32 random bytes. So it leads straight to its row, in the account's
partition, which holds only its hash. Nobody can guess that much, so a fast hash is enough.
"""

import asyncio
import base64
import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mailstore.accounts import directory, factor_policy
from mailstore.accounts.credentials import announce_revocation
from mailstore.accounts.hashes.passwords import password_mark
from mailstore.accounts.model import (
    ALL_SCOPES,
    DAY,
    SESSION_LIFETIME,
    Account,
    Maker,
    Proof,
    Scope,
    Token,
    checked_name,
)
from mailstore.engines.port import Delete, Engine, Level, Put, Row
from mailstore.errors import Forbidden, InvalidRequest, NotFound, TooLarge
from mailstore.schema.tables.accounts import TOKENS

MAX_LIFETIME = 100 * 365 * DAY
MAX_TOKENS = 1_000  # of each kind, in one account

_PREFIX = "mst_"  # lets a secret scanner know one, and keeps one from looking like an option
_SECRET = re.compile(rf"{_PREFIX}([A-Za-z0-9_-]{{64}})")
_HANDLE = re.compile("([0-9a-f]{32})([0-9a-f]{64})")

# The column `client` says where a token came from. A session has a network address there, and any
# other token one of these. A token from before makers were recorded has nothing.
_BY_OPERATOR = "operator"
_BY_SESSION = "session "  # and the session's password mark

_WITHOUT_PASSWORD: dict[str, Maker] = {"passkey": "passkey", "oidc": "oidc"}  # by proof


@dataclass(frozen=True, slots=True)
class Grant:
    """What a secret proves."""

    account: Account
    token: Token


async def issue(
    engine: Engine,
    account: Account,
    *,
    name: str = "",
    scopes: Iterable[Scope] = ALL_SCOPES,
    expires_at: int | None = None,
    session: Token | None = None,
    secret: str | None = None,
) -> tuple[str, Token]:
    """A new token and its secret, which is never seen again.

    It is the operator's, unless `session` asks for it. Calls with one `secret` make one token.
    """
    if secret and (
        row := await engine.get(TOKENS, account.id, (id_of(secret),), level=Level.QUORUM)
    ):
        return secret, _token(row)
    if account.is_group:
        raise InvalidRequest(f"{account.address} is a group, and has no mail to give access to.")
    name = checked_name(name)
    if not (scopes := frozenset(scopes)):
        raise InvalidRequest("A token needs at least one scope.")
    if expires_at is not None and not 0 < expires_at - time.time() <= MAX_LIFETIME:
        raise InvalidRequest("A token must expire in the future, and within 100 years.")
    if sum(not token.is_session for token in await _prune(engine, account)) >= MAX_TOKENS:
        raise TooLarge(f"An account may have at most {MAX_TOKENS:,} tokens. Revoke one first.")
    origin = f"{_BY_SESSION}{session.password_mark}" if session else _BY_OPERATOR
    return await _store(engine, account, name, scopes, expires_at, origin, secret=secret)


async def open_session(
    engine: Engine, account: Account, *, name: str, client: str, proof: Proof = "password"
) -> tuple[str, Token]:
    """For someone who has just shown that `account`, as it is given here, is theirs."""
    sessions = [token for token in await _prune(engine, account) if token.is_session]
    await _delete(engine, account.id, sessions[: 1 - MAX_TOKENS])
    expires_at = int(time.time()) + SESSION_LIFETIME
    return await _store(engine, account, name, ALL_SCOPES, expires_at, client, proof=proof)


async def note_confirmation(engine: Engine, account_id: str, session: Token) -> None:
    await _amend(engine, account_id, session, "proved_at", int(time.time()))


async def note_proof(engine: Engine, account_id: str, session: Token, proof: Proof) -> None:
    await _amend(engine, account_id, session, "proof", proof)


async def end_sessions(engine: Engine, account_id: str, chosen: Callable[[Token], bool]) -> None:
    stored = await _stored(engine, account_id)
    await _revoke(engine, account_id, [each for each in stored if each.is_session and chosen(each)])


def secret_of(account_id: str, randomness: bytes) -> str:
    return _PREFIX + base64.urlsafe_b64encode(bytes.fromhex(account_id) + randomness).decode()


def handle_of(secret: str) -> str:
    """Enough to end a session, and not enough to use it: its account's id and its hash."""
    return f"{_account_id(secret)}{_digest(secret)[1].hex()}"


async def end_session(engine: Engine, handle: str) -> bool:
    """Whether there was one. It works while the account is suspended, lest the session resume."""
    if not (match := _HANDLE.fullmatch(handle)):
        return False
    account_id, secret_hash = match[1], bytes.fromhex(match[2])
    row = await engine.get(TOKENS, account_id, (_id(secret_hash),), level=Level.QUORUM)
    if row is None or not _has_hash(row, secret_hash):
        return False
    if not (token := _token(row)).is_session:
        raise Forbidden("This needs a session. Sign in with POST /v1/sessions.")
    await _revoke(engine, account_id, [token])
    return True


def account_of(handle: str) -> str:
    return handle[:32]


async def verify(engine: Engine, secret: str, *, enrolling: bool = False) -> Grant | None:
    """A session that may only add a second factor proves nothing, unless `enrolling`."""
    if not (account_id := _account_id(secret)):
        return None
    token_id, secret_hash = _digest(secret)
    account, row = await asyncio.gather(
        directory.get(engine, account_id),
        engine.get(TOKENS, account_id, (token_id,), level=Level.QUORUM),
    )
    if account is None or row is None or not _has_hash(row, secret_hash):
        return None
    token = _token(row)
    if not _holds(token, account):
        return None
    if not enrolling and await factor_policy.must_enrol(engine, account, token):
        return None
    return Grant(account, token)


async def tokens_of(engine: Engine, account: Account) -> list[Token]:
    """The tokens and sessions that hold, oldest first."""
    return [token for token in await _stored(engine, account.id) if _holds(token, account)]


async def revoke(engine: Engine, account: Account, token_id: str) -> None:
    named = [token for token in await tokens_of(engine, account) if token.id == token_id]
    if not named:
        raise NotFound(f"{account.address} has no such token.")
    await _revoke(engine, account.id, named)


async def revoke_all(engine: Engine, account: Account) -> None:
    await _revoke(engine, account.id, await _stored(engine, account.id))


async def revoke_of_unknown_makers(engine: Engine, account_id: str) -> None:
    """Comes before a new password. A stolen session may have made them, and they have no mark."""
    stored = await _stored(engine, account_id)
    await _delete(engine, account_id, [token for token in stored if token.made_by == "unknown"])


async def delete_ended(engine: Engine, account: Account) -> None:
    stored = await _stored(engine, account.id)
    await _delete(engine, account.id, [token for token in stored if not _holds(token, account)])


def is_secret(text: str) -> bool:
    """Whether it has the form of one."""
    return _SECRET.fullmatch(text) is not None


def id_of(secret_or_id: str) -> str:
    """Whoever finds a leaked token has its secret, and not its id."""
    return _digest(secret_or_id)[0] if is_secret(secret_or_id) else secret_or_id


def _has_hash(row: Row, secret_hash: bytes) -> bool:
    return hmac.compare_digest(row[1] or b"", secret_hash)


def _holds(token: Token, account: Account) -> bool:
    if token.proof == "password" and account.factors:
        return False
    return not token.expired and token.password_mark in (None, password_mark(account.password_hash))


def _account_id(secret: str) -> str:
    """Empty for what is no secret."""
    match = _SECRET.fullmatch(secret)
    return base64.urlsafe_b64decode(match[1])[:16].hex() if match else ""


def _digest(secret: str) -> tuple[str, bytes]:
    secret_hash = hashlib.sha256(secret.encode()).digest()
    return _id(secret_hash), secret_hash


def _id(secret_hash: bytes) -> str:
    return secret_hash[:8].hex()


async def _store(
    engine: Engine,
    account: Account,
    name: str,
    scopes: frozenset[Scope],
    expires_at: int | None,
    origin: str,
    *,
    proof: Proof | None = None,
    secret: str | None = None,
) -> tuple[str, Token]:
    secret = secret or secret_of(account.id, secrets.token_bytes(32))
    now = int(time.time())
    row = (
        *_digest(secret),
        name,
        " ".join(sorted(scopes)),
        now,
        expires_at or 0,
        password_mark(account.password_hash) if proof else "",
        origin,
        proof or "",
        now if proof else 0,
    )
    # Other tokens may outlast the longest TTL that Cassandra takes, so they are pruned instead.
    put = Put(TOKENS, [row], ttl=SESSION_LIFETIME if proof else None)
    await engine.write(account.id, [put], level=Level.QUORUM)
    return secret, _token(row)


async def _amend(
    engine: Engine, account_id: str, session: Token, column: str, value: str | int
) -> None:
    """Writes no hash, so that it cannot bring back a session that has just been ended."""
    ttl = max(1, (session.expires_at or 0) - int(time.time()))
    put = Put(TOKENS, [(session.id, value)], ("id", column), ttl=ttl)
    await engine.write(account_id, [put], level=Level.QUORUM)


async def _stored(engine: Engine, account_id: str) -> list[Token]:
    rows = await engine.slice(TOKENS, account_id, level=Level.QUORUM)
    whole = (row for row in rows if row[1])  # see `_amend`
    return sorted(map(_token, whole), key=lambda token: token.created_at)


async def _prune(engine: Engine, account: Account) -> list[Token]:
    """Deletes the tokens that have ended, and gives those that hold."""
    stored = await _stored(engine, account.id)
    ended = [token for token in stored if not _holds(token, account)]
    # A young token with another mark may be of a password that was set since `account` was read.
    young = time.time() - DAY
    await _delete(engine, account.id, [t for t in ended if t.expired or t.created_at < young])
    return [token for token in stored if _holds(token, account)]


async def _revoke(engine: Engine, account_id: str, tokens: list[Token]) -> None:
    await _delete(engine, account_id, tokens)
    await announce_revocation(engine, account_id)


async def _delete(engine: Engine, account_id: str, tokens: list[Token]) -> None:
    if tokens:
        delete = Delete(TOKENS, [(token.id,) for token in tokens])
        await engine.write(account_id, [delete], level=Level.QUORUM)


def _token(row: Row) -> Token:
    token_id, _, name, scopes, created_at, expires_at, mark, origin, *rest = row
    proof, proved_at = rest
    made_by: Maker
    if mark:
        proof = proof or "password"  # format 1 knew no other
        made_by = _WITHOUT_PASSWORD.get(proof, "password")
    elif origin.startswith(_BY_SESSION):
        made_by, mark = "session", origin.removeprefix(_BY_SESSION)
    else:
        made_by = "operator" if origin == _BY_OPERATOR else "unknown"
    return Token(
        id=token_id,
        name=name,
        scopes=frozenset(map(Scope, scopes.split())),
        created_at=created_at,
        expires_at=expires_at or None,
        made_by=made_by,
        password_mark=mark or None,
        client=origin if proof else None,
        proof=proof or None,
        proved_at=(proved_at or created_at) if proof else 0,
    )
