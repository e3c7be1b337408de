"""Rate limits that all workers share.

One row holds what a subject has lately taken from an allowance, as amounts and the times at which
they come back. The window slides: in no stretch of that length is more than the limit taken.
"""

import math
import secrets
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import orjson

from mailstore.engines.port import Engine, Level
from mailstore.errors import RateLimited
from mailstore.retrying import Backoff
from mailstore.schema.tables.accounts import ALLOWANCES

_STEPS = 100  # amounts come back at about this many times in a window, which bounds the row
# A revision names the last few changes, so that each can tell that it won even once overtaken.
_MARKS = 32

Taken = Counter[int]  # amounts, by when they come back


@dataclass(frozen=True, slots=True, kw_only=True)
class Allowance:
    name: str
    limit: int
    window: int  # seconds
    refusal: str  # the line that names the limit to someone who has reached it


async def take(engine: Engine, allowance: Allowance, subject: str, amount: int = 1) -> None:
    """Takes all of `amount`, or nothing and raises `RateLimited`.

    An account's own allowances have its id as their subject, and are removed with it.
    """

    def add(taken: Taken, now: int) -> None:
        excess = taken.total() + amount - allowance.limit
        if excess > 0:
            raise RateLimited(allowance.refusal, _wait(taken, excess, now) or allowance.window)
        step = math.ceil(allowance.window / _STEPS)
        taken[(now + allowance.window) // step * step + step] += amount

    await _change(engine, allowance.name, subject, add)


async def give_back(engine: Engine, allowance: Allowance, subject: str, amount: int = 1) -> None:
    """Undoes a `take` for something that turned out not to count."""

    def subtract(taken: Taken, now: int) -> None:
        left = amount
        for back_at in sorted(taken, reverse=True):
            share = min(left, taken[back_at])
            taken[back_at] -= share
            left -= share

    await _change(engine, allowance.name, subject, subtract)


def _wait(taken: Taken, excess: int, now: int) -> int | None:
    """Seconds until `excess` has come back, if it ever will."""
    for back_at in sorted(taken):
        excess -= taken[back_at]
        if excess <= 0:
            return back_at - now
    return None


async def _change(
    engine: Engine, name: str, subject: str, change: Callable[[Taken, int], None]
) -> None:
    mark = secrets.token_hex(8)
    backoff = Backoff()
    while True:
        row = await engine.get(ALLOWANCES, subject, (name,), level=Level.QUORUM)
        _, seen, stored = row or (name, None, b"[]")
        marks = (seen or "").split()
        if mark in marks:  # the last try was sent twice, and the first one won
            return
        now = int(time.time())
        taken = Counter({at: amount for at, amount in orjson.loads(stored) if at > now})
        change(taken, now)
        taken = +taken
        if not (taken or row):
            return
        values: dict[str, str | bytes] = {
            "revision": " ".join([mark, *marks][:_MARKS]),
            "taken": orjson.dumps(list(taken.items())),
        }
        if await engine.compare_and_set(
            ALLOWANCES,
            subject,
            (name,),
            expected=None if seen is None else {"revision": seen},
            values=values if taken else None,
            level=Level.QUORUM,
            ttl=max(taken) - now if taken else None,
        ):
            return
        await backoff.lost()
