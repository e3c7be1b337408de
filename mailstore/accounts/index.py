"""The accounts in order of address.

An entry is written before its account is made, and deleted after it has ended. So a crash can leave
an entry too many but never one too few, and a reader holds each entry against the account's row.
"""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress

from mailstore.accounts import records
from mailstore.accounts.model import Account
from mailstore.engines.port import Delete, Engine, Level, Put
from mailstore.errors import StoreError
from mailstore.schema.tables.accounts import ACCOUNT_INDEX

Entry = tuple[str, str]  # an address, and its account's id

_LIST = "accounts"
_BATCH = 1000


async def add(engine: Engine, entries: Sequence[Entry]) -> None:
    for start in range(0, len(entries), _BATCH):
        put = Put(ACCOUNT_INDEX, entries[start : start + _BATCH])
        await engine.write(_LIST, [put], level=Level.QUORUM)


async def add_missing(engine: Engine, entries: Iterable[Entry]) -> None:
    present = set(await engine.slice(ACCOUNT_INDEX, _LIST, level=Level.QUORUM))
    await add(engine, [entry for entry in entries if entry not in present])


async def discard(engine: Engine, entries: Sequence[Entry]) -> None:
    if entries:
        await engine.write(_LIST, [Delete(ACCOUNT_INDEX, entries)], level=Level.QUORUM)


async def accounts_after(engine: Engine, address: str, limit: int) -> list[Account]:
    accounts: list[Account] = []
    while (wanted := limit - len(accounts)) > 0:
        entries = await _entries_after(engine, address, wanted)
        accounts += await _live(engine, entries)
        if len(entries) < wanted:
            break
        address = entries[-1][0]
    return accounts[:limit]


async def _entries_after(engine: Engine, address: str, limit: int) -> list[Entry]:
    """With every entry of the last address, of which those who lost it may have left several."""
    level = Level.QUORUM
    rows = await engine.slice(ACCOUNT_INDEX, _LIST, start=f"{address}\0", limit=limit, level=level)
    if len(rows) == limit:
        last, account_id = rows[-1]
        rows += await engine.slice(
            ACCOUNT_INDEX, _LIST, (last,), start=f"{account_id}\0", level=level
        )
    return rows


async def _live(engine: Engine, entries: Sequence[Entry]) -> list[Account]:
    found = await asyncio.gather(*(records.load(engine, account_id) for _, account_id in entries))
    # An account's row comes before its entry, so one that is missing is gone for good.
    gone = [entry for entry, record in zip(entries, found, strict=True) if record is None]
    with suppress(StoreError):
        await discard(engine, gone)
    return [
        record.live
        for (address, _), record in zip(entries, found, strict=True)
        if record and record.live and record.live.address == address
    ]
