"""An account's recent sign-ins, and ending one.

Mail apps sign in all day. So all that come by one protocol, from one network and with one
credential are one *sign-in*, whose row is written again only every few minutes.

To end a sign-in is to revoke its credential. A password cannot be revoked, so there the row notes
when it was ended. Each connection keeps the note that it found, and holds until there is a later
one. No two clocks are compared for that.
"""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from mailstore.accounts import factor_policy, tokens, vouching
from mailstore.accounts.credentials import (
    AppPassword,
    Bearer,
    Credential,
    Password,
    Protocol,
    SignInMark,
    Vouched,
    announce_revocation,
)
from mailstore.accounts.hashes.passwords import password_mark
from mailstore.accounts.model import SESSION_LIFETIME, Account, Token
from mailstore.accounts.sign_in import app_passwords
from mailstore.accounts.sign_in.guessing import network_of
from mailstore.engines.port import Engine, Level, Put
from mailstore.errors import NotFound, StoreError
from mailstore.schema.tables.app_passwords import SIGN_INS

KEPT = SESSION_LIFETIME
REWRITE_SECONDS = 300
MAX_LISTED = 1_000

Method = Literal["session", "password", "app_password", "token", "oauth"]


@dataclass(frozen=True, slots=True, kw_only=True)
class SignIn:
    id: str  # for a session, that of its token
    protocol: Protocol
    client: str
    method: Method
    name: str  # of the token or app password; for a session, its User-Agent
    signed_in_at: int  # the latest time
    active: bool


class _Row(NamedTuple):
    id: str
    protocol: Protocol
    client: str
    method: Method
    credential: str  # its id, or the mark of a password or a provider
    name: str
    signed_in_at: int  # in milliseconds, as is the next
    ended_at: int | None = None


async def note(
    engine: Engine, credential: Credential, protocol: Protocol, client: str
) -> Credential:
    """Records that a mail app has signed in, and gives the credential for its connection."""
    method, which, name = _described(credential)
    parts = "\n".join((protocol, network_of(client), method, which))
    id, now = hashlib.sha256(parts.encode()).hexdigest()[:16], _now()
    last = await _load(engine, credential.account_id, id)
    written_at, ended_at = (last.signed_in_at or 0, last.ended_at or 0) if last else (0, 0)
    if ended_at >= written_at or now - written_at >= REWRITE_SECONDS * 1000:
        puts = [_put(_Row(id, protocol, client, method, which, name, max(now, ended_at + 1)))]
        if isinstance(credential, AppPassword):
            puts.append(app_passwords.last_use(credential.id, protocol, client))
        await _record(engine, credential.account_id, puts)
    if isinstance(credential, Bearer | AppPassword):
        return credential
    return replace(credential, sign_in=SignInMark(id, ended_at))


async def note_session(engine: Engine, account: Account, session: Token) -> None:
    """So that whoever signs out again has left a trace all the same."""
    await _record(engine, account.id, [_put(_row_of(session))])


async def has_ended(engine: Engine, account_id: str, mark: SignInMark) -> bool:
    row = await _load(engine, account_id, mark.id)
    return row is not None and (row.ended_at or 0) > mark.ended_at


async def sign_ins_of(engine: Engine, account: Account) -> list[SignIn]:
    """Newest first. If there are too many, those that have ended are the first to be left out."""
    rows, held = await _rows(engine, account)
    found = [
        SignIn(
            id=row.id,
            protocol=row.protocol,
            client=row.client,
            method=row.method,
            name=row.name,
            signed_in_at=row.signed_in_at // 1000,
            active=_is_active(row, held),
        )
        for row in sorted(rows.values(), key=lambda row: -row.signed_in_at)
    ]
    listed = {each.id for each in sorted(found, key=lambda each: not each.active)[:MAX_LISTED]}
    return [each for each in found if each.id in listed]


async def end(engine: Engine, account: Account, id: str) -> None:
    """Its connections close within seconds. One that has ended already is left as it is."""
    rows, held = await _rows(engine, account)
    if (row := rows.get(id)) is None:
        raise NotFound(f"{account.address} has no such sign-in.")
    if row.credential not in held:
        return
    with suppress(NotFound):  # another request came first
        if row.method in ("session", "token"):
            await tokens.revoke(engine, account, row.credential)
        elif row.method == "app_password":
            await app_passwords.revoke(engine, account, row.credential)
        else:
            ended_at = max(_now(), row.signed_in_at, (row.ended_at or 0) + 1)
            put = Put(SIGN_INS, [(id, ended_at)], columns=("id", "ended_at"), ttl=KEPT)
            await engine.write(account.id, [put], level=Level.QUORUM)
            await announce_revocation(engine, account.id)


def id_of(credential: Credential) -> str:
    return _described(credential)[1]


async def holding(engine: Engine, account: Account) -> set[str]:
    """The ids of the credentials that still hold."""
    return await _holding(engine, account, await tokens.tokens_of(engine, account))


async def _holding(engine: Engine, account: Account, held: list[Token]) -> set[str]:
    apps, provider_mark = await asyncio.gather(
        app_passwords.app_passwords_of(engine, account), vouching.mark_for(engine, account)
    )
    ids = {token.id for token in held} | {each.id for each in apps}
    if provider_mark:
        ids.add(provider_mark)
    if await factor_policy.password_suffices(engine, account):
        ids.add(password_mark(account.password_hash))
    return ids


def _described(credential: Credential) -> tuple[Method, str, str]:
    """How it signs in, what tells it from others of its kind, and its name."""
    match credential:
        case Bearer(token=token):
            return "token", token.id, token.name
        case AppPassword():
            return "app_password", credential.id, credential.name
        case Password():
            return "password", password_mark(credential.hash), ""
        case Vouched():
            return "oauth", credential.provider_mark, ""


async def _rows(engine: Engine, account: Account) -> tuple[dict[str, _Row], set[str]]:
    """The sign-ins by id, and the credentials that still hold."""
    stored, held = await asyncio.gather(
        engine.slice(SIGN_INS, account.id, level=Level.QUORUM),
        tokens.tokens_of(engine, account),
    )
    # A session is listed even if its row could not be written. The note of an end can outlast the
    # rest of its row.
    sessions = [_row_of(token) for token in held if token.is_session]
    rows = {row.id: row for row in (*sessions, *map(_Row._make, stored)) if row.signed_in_at}
    return rows, await _holding(engine, account, held)


def _is_active(row: _Row, held: set[str]) -> bool:
    return row.credential in held and row.signed_in_at > (row.ended_at or 0)


def _row_of(session: Token) -> _Row:
    client, at = session.client or "", session.created_at * 1000
    return _Row(session.id, "rest", client, "session", session.id, session.name, at)


async def _load(engine: Engine, account_id: str, id: str) -> _Row | None:
    row = await engine.get(SIGN_INS, account_id, (id,), level=Level.QUORUM)
    return _Row._make(row) if row else None


def _put(row: _Row) -> Put:
    """It leaves `ended_at` alone, and so cannot undo an end that it crosses."""
    return Put(SIGN_INS, [row[:-1]], columns=SIGN_INS.columns[:-1], ttl=KEPT)


async def _record(engine: Engine, account_id: str, puts: list[Put]) -> None:
    """A store that takes no writes must not keep people from reading their mail."""
    with suppress(StoreError):
        await engine.write(account_id, puts, level=Level.QUORUM)


def _now() -> int:
    return time.time_ns() // 10**6
