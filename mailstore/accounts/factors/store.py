"""The rows of an account's factors, whatever their kind.

A row counts only while `Account.factors` names it. So one compare-and-set on the account turns a
factor on or off, and decides at that same moment whether the password alone is enough.
"""

import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mailstore.accounts.model import Account, FactorKind, kind_of
from mailstore.engines.port import Engine, Level, Row, Value
from mailstore.retrying import Backoff
from mailstore.schema.tables.factors import FACTORS


@dataclass(frozen=True, slots=True)
class Factor:
    kind: FactorKind
    id: str
    label: str
    data: bytes = field(repr=False)  # only the code of its kind can read it
    created_at: int = field(default_factory=lambda: int(time.time()))
    used_at: int | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.id}"


def factor_of(row: Row) -> Factor:
    name, _, label, data, created_at, used_at = row
    return Factor(kind_of(name), name.partition(":")[2], label, data, created_at, used_at or None)


async def of(engine: Engine, account: Account, kind: FactorKind | None = None) -> list[Factor]:
    """Those that count, in the order in which they were turned on."""
    keys = [(name,) for name in account.factors if kind in (None, kind_of(name))]
    rows = await engine.get_many(FACTORS, account.id, keys, level=Level.QUORUM)
    return sorted(map(factor_of, rows), key=lambda factor: account.factors.index(factor.name))


async def unnamed(engine: Engine, account: Account) -> list[Factor]:
    """Those that do not count: they are being set up, or a crash has left them behind."""
    rows = await engine.slice(FACTORS, account.id, level=Level.QUORUM)
    return [factor_of(row) for row in rows if row[0] not in account.factors]


async def put(engine: Engine, account_id: str, factor: Factor) -> None:
    """It replaces a row of the same name."""
    backoff = Backoff()
    values: dict[str, Value] = {
        "revision": secrets.token_hex(8),
        "label": factor.label,
        "data": factor.data,
        "created_at": factor.created_at,
        "used_at": factor.used_at or 0,
    }
    while True:
        row = await _load(engine, account_id, factor.name)
        if await _swap(engine, account_id, factor.name, row, values):
            return
        await backoff.lost()


async def use(
    engine: Engine,
    account: Account,
    kind: FactorKind,
    id: str,
    spend: Callable[[bytes], bytes | None],
) -> bool:
    """`spend` gives the factor's data after this use, or None to refuse it.

    It sees what every earlier use left, on any worker. That is what makes a code work only once.
    """
    name, revision, backoff = f"{kind}:{id}", secrets.token_hex(8), Backoff()
    while name in account.factors and (row := await _load(engine, account.id, name)):
        if row[1] == revision:  # the last try was sent twice, and the first one won
            return True
        if (data := spend(factor_of(row).data)) is None:
            break
        values: dict[str, Value] = {"revision": revision, "data": data, "used_at": int(time.time())}
        if await _swap(engine, account.id, name, row, values):
            return True
        await backoff.lost()
    return False


async def delete(engine: Engine, account_id: str, names: Iterable[str]) -> None:
    for name in names:
        backoff = Backoff()
        while row := await _load(engine, account_id, name):
            if await _swap(engine, account_id, name, row, None):
                break
            await backoff.lost()


async def _load(engine: Engine, account_id: str, name: str) -> Row | None:
    return await engine.get(FACTORS, account_id, (name,), level=Level.SERIAL)


async def _swap(
    engine: Engine, account_id: str, name: str, old: Row | None, values: dict[str, Value] | None
) -> bool:
    expected = {"revision": old[1]} if old else None
    return await engine.compare_and_set(
        FACTORS, account_id, (name,), expected=expected, values=values, level=Level.QUORUM
    )
