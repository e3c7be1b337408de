"""An account's row, which changes only by compare-and-set on its revision."""

import json
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass

from mailstore.accounts.model import UNDO_SEND_SECONDS, Account
from mailstore.engines.port import Engine, Level, Row, Value
from mailstore.retrying import Backoff
from mailstore.schema.tables.accounts import ACCOUNTS

_NO_QUOTA = -1


@dataclass(frozen=True, slots=True)
class AccountRecord:
    id: str
    revision: str
    account: Account | None  # None until it has won its address
    removed: bool  # it has ended, and keeps its addresses until its data is gone

    @property
    def live(self) -> Account | None:
        return None if self.removed else self.account

    def lists(self, address: str) -> bool:
        return self.account is not None and address in self.account.addresses


async def load(
    engine: Engine, account_id: str, level: Level = Level.QUORUM
) -> AccountRecord | None:
    row = await engine.get(ACCOUNTS, account_id, level=level)
    return _record(account_id, row) if row else None


async def scan(engine: Engine, level: Level = Level.QUORUM) -> AsyncIterator[AccountRecord]:
    async for account_id, row in engine.scan(ACCOUNTS, level=level):
        yield _record(account_id, row)


async def reserve(engine: Engine, account_id: str) -> None:
    """Makes a row that holds nothing but a revision."""
    values = {"revision": secrets.token_hex(8)}
    await engine.compare_and_set(
        ACCOUNTS, account_id, expected=None, values=values, level=Level.QUORUM
    )


async def save(engine: Engine, record: AccountRecord, account: Account) -> bool:
    return await revise(
        engine,
        record,
        address=account.address,
        aliases=" ".join(account.aliases),
        name=account.name,
        signature=account.signature,
        quota=_NO_QUOTA if account.quota is None else account.quota,
        suspended=account.suspended,
        password_hash=account.password_hash or "",
        created_at=account.created_at,
        administers=" ".join(account.administers),
        forward_to=" ".join(account.forward_to),
        keeps_copy=account.keeps_copy,
        is_group=account.is_group,
        forward_is_own=account.forward_is_own,
        factors=" ".join(account.factors),
        signatures=json.dumps(dict(account.signatures), ensure_ascii=False),
        undo_send_seconds=account.undo_send_seconds,
        trusted_in=json.dumps(account.trusted_in),
    )


async def revise(engine: Engine, record: AccountRecord, **values: Value) -> bool:
    """Sets `values` and a new revision, unless the row has changed since it was read."""
    return await engine.compare_and_set(
        ACCOUNTS,
        record.id,
        expected={"revision": record.revision},
        values={**values, "revision": secrets.token_hex(8)},
        level=Level.QUORUM,
    )


async def fence(engine: Engine, account_id: str) -> AccountRecord | None:
    """Makes every change fail that has read the row and not yet saved it. Gives the row."""
    backoff = Backoff()
    while record := await load(engine, account_id, Level.SERIAL):
        if await revise(engine, record):
            break
        await backoff.lost()
    return record


async def delete(engine: Engine, record: AccountRecord) -> bool:
    return await engine.compare_and_set(
        ACCOUNTS, record.id, expected={"revision": record.revision}, values=None, level=Level.QUORUM
    )


def _record(account_id: str, row: Row) -> AccountRecord:
    revision, removed, address, aliases, name, signature, quota, suspended, *rest = row
    hashed, created, administers, forward_to, keeps_copy, is_group, forward_is_own, *rest = rest
    factors, signatures, undo_send, trusted_in = rest
    if address is None:
        return AccountRecord(account_id, revision, None, bool(removed))
    trusted = json.loads(trusted_in or "null")
    account = Account(
        id=account_id,
        address=address,
        aliases=tuple(aliases.split()),
        name=name,
        signature=signature,
        quota=None if quota == _NO_QUOTA else quota,
        suspended=suspended,
        password_hash=hashed or None,
        created_at=created,
        administers=tuple((administers or "").split()),
        forward_to=tuple((forward_to or "").split()),
        keeps_copy=keeps_copy is None or keeps_copy,
        is_group=bool(is_group),
        forward_is_own=bool(forward_is_own),
        factors=tuple((factors or "").split()),
        signatures=tuple(json.loads(signatures or "{}").items()),
        undo_send_seconds=UNDO_SEND_SECONDS if undo_send is None else undo_send,
        trusted_in=None if trusted is None else tuple(trusted),
    )
    return AccountRecord(account_id, revision, account, bool(removed))
