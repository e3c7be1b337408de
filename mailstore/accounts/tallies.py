"""How many accounts there are, without reading them all.

No transaction spans an account's row and a count. So an account is first *announced* in a tally,
which then leaves it out of its number, and only then made or ended. The total is the tallies'
numbers, and those of their pending accounts that are live: exact wherever a writer stops. The next
announcement *settles* what has come about, by taking it into the number.

There is a tally for each first digit of an id, so that few writers meet. A tally that is missing is
counted from the accounts' rows by whoever needs it first, and that fills `index` too.
"""

import asyncio
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import orjson

from mailstore.accounts import index, records
from mailstore.accounts.model import DAY
from mailstore.engines.port import Engine, Level, Value
from mailstore.retrying import Backoff
from mailstore.schema.tables.accounts import ACCOUNT_TALLIES

Step = Literal["making", "ending"]

_DIGITS = "0123456789abcdef"


@dataclass(frozen=True, slots=True)
class _Tally:
    revision: str
    settled: int  # live accounts that are not pending
    pending: Mapping[str, Step]
    counted_at: int


class Total(NamedTuple):
    accounts: int
    is_old: bool  # it is time to `renew`


async def announce(engine: Engine, account_id: str, step: Step) -> None:
    """For an account that has a row, before the step is taken."""
    digit, backoff = account_id[0], Backoff()
    while True:
        (tally,) = await _counted(engine, digit)
        if tally.pending.get(account_id) in (step, "ending"):
            return
        if await _swap(engine, digit, tally, await _announced(engine, tally, account_id, step)):
            return
        await backoff.lost()


async def total(engine: Engine) -> Total:
    tallies = await _counted(engine, _DIGITS)
    pending = [account_id for tally in tallies for account_id in tally.pending]
    found = await asyncio.gather(*(records.load(engine, account_id) for account_id in pending))
    live = sum(bool(record and record.live) for record in found)
    return Total(sum(tally.settled for tally in tallies) + live, _is_old(tallies[0]))


async def recount(engine: Engine) -> None:
    """Takes in accounts that were made or ended unannounced, as by a copy of a store."""
    digits, backoff = _DIGITS, Backoff()
    while digits := await _count(engine, await _load(engine, digits)):
        await backoff.lost()


async def renew(engine: Engine) -> None:
    """Recounts once a day, for the sake of servers of 0.1.0, which announce nothing."""
    first = _DIGITS[0]
    (tally,) = await _counted(engine, first)
    claimed = replace(tally, counted_at=int(time.time()))
    if _is_old(tally) and await _swap(engine, first, tally, claimed):
        await _count(engine, await _load(engine, _DIGITS))


def _is_old(tally: _Tally) -> bool:
    return time.time() - tally.counted_at > DAY


async def _announced(engine: Engine, tally: _Tally, account_id: str, step: Step) -> _Tally:
    ids = list({*tally.pending, account_id})
    found = await asyncio.gather(*(records.load(engine, each) for each in ids))
    settled, pending = tally.settled, {account_id: step}
    for each, record in zip(ids, found, strict=True):
        is_live = bool(record and record.live)
        if each == account_id:
            settled -= is_live and each not in tally.pending
        elif is_live and tally.pending[each] == "making":
            settled += 1
        elif record and not record.removed:
            pending[each] = tally.pending[each]
    return replace(tally, settled=settled, pending=pending)


async def _counted(engine: Engine, digits: str) -> list[_Tally]:
    while True:
        tallies = await _load(engine, digits)
        if all(tallies.values()):
            return [tally for tally in tallies.values() if tally]
        await _count(engine, {digit: None for digit, tally in tallies.items() if not tally})


async def _count(engine: Engine, tallies: Mapping[str, _Tally | None]) -> str:
    """Gives the digits of the tallies that changed meanwhile, and so were left as they are."""
    entries = [
        (record.live.address, record.id)
        async for record in records.scan(engine)
        if record.live and not record.live.is_group and record.id[0] in tallies
    ]
    await index.add_missing(engine, entries)
    changed = ""
    for digit, old in tallies.items():
        pending = old.pending if old else {}
        settled = sum(each[0] == digit and each not in pending for _, each in entries)
        if not await _swap(engine, digit, old, _Tally("", settled, pending, int(time.time()))):
            changed += digit
    return changed


async def _load(engine: Engine, digits: str) -> dict[str, _Tally | None]:
    rows = await asyncio.gather(
        *(engine.get(ACCOUNT_TALLIES, digit, level=Level.QUORUM) for digit in digits)
    )
    return {
        digit: _Tally(row[0], row[1], orjson.loads(row[2]), row[3]) if row else None
        for digit, row in zip(digits, rows, strict=True)
    }


async def _swap(engine: Engine, digit: str, old: _Tally | None, new: _Tally) -> bool:
    values: dict[str, Value] = {
        "revision": secrets.token_hex(8),
        "settled": new.settled,
        "pending": orjson.dumps(new.pending),
        "counted_at": new.counted_at,
    }
    expected = {"revision": old.revision} if old else None
    return await engine.compare_and_set(
        ACCOUNT_TALLIES, digit, expected=expected, values=values, level=Level.QUORUM
    )
