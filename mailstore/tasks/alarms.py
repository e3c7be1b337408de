"""Having an account looked at when a time has come, by whichever worker is alive then.

An alarm is a note of an account and a second. It does not say what is due: the account's own rows
do. So an alarm that is stale, or that rings on every worker, is harmless.

Only times within `HORIZON` have a note. Whoever owns the timers has a periodic job, which notes
them as they come near. Unlike wake-ups, notes outlast a long outage, and are then walked at once.
"""

import asyncio
import logging
import time
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import asynccontextmanager, suppress

from mailstore.engines.port import Engine, Level, Put, Row
from mailstore.errors import NotFound, TryLater
from mailstore.schema.tables.tasks import ALARMS, TASK_CLOCKS
from mailstore.tasks.periodic import LONGEST_REST
from mailstore.tasks.wakeups import NOTICE, SHARDS

log = logging.getLogger(__name__)

_DAY = 86400
HORIZON = LONGEST_REST + 3 * _DAY  # both ahead, and for how long a note is kept past its time
PAUSE = 2  # seconds between two walks
AT_ONCE = 8  # accounts
_SOON = 60  # seconds
_CLOCK = "alarms"


async def note(engine: Engine, account: str, times: Iterable[int]) -> None:
    """Has every worker ring for the account just after each of those times that is near."""
    now = int(time.time())
    by_day: dict[int, list[Row]] = defaultdict(list)
    for second in {max(at, now + NOTICE) for at in times if at <= now + HORIZON}:
        by_day[second // _DAY].append((second, account, True))
    for day, rows in by_day.items():
        put = Put(ALARMS, rows, ttl=(day + 1) * _DAY - now + HORIZON)
        bucket = _bucket(day, zlib.crc32(account.encode()) % SHARDS)
        await engine.write(bucket, [put], level=Level.QUORUM)


class Alarms:
    """One for each worker. `ring` does all that is due for an account, and may be repeated."""

    def __init__(
        self,
        engine: Engine,
        ring: Callable[[str], Awaitable[None]],
        spawn: Callable[[Coroutine[None, None, None]], None],
    ) -> None:
        self._engine = engine
        self._ring = ring
        self._spawn = spawn
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._unanswered: set[tuple[int, str]] = set()

    @asynccontextmanager
    async def setting(self, account: str, at: int) -> AsyncIterator[None]:
        """Goes around the commit that may set a timer."""
        # A slow commit could land after a near alarm has rung, so that one rings twice.
        soon = int(time.time()) + _SOON
        await note(self._engine, account, (at, max(at, soon)))
        yield
        if at <= soon:  # the others may be a walk late, and this worker need not be
            self._spawn(self._ring_at(at, account))

    async def walk(self) -> None:
        walked = recorded = 0
        while True:
            with suppress(TryLater):  # the same seconds are walked again
                walked = walked or await self._read_walked()
                answered = min([walked, *(second for second, _ in self._unanswered)])
                if answered - recorded >= _SOON:
                    put = Put(TASK_CLOCKS, [(answered,)])
                    await self._engine.write(_CLOCK, [put], level=Level.QUORUM)
                    recorded = answered
                end = max(walked, int(time.time()) + 1)
                for account, second in (await self._noted(walked, end)).items():
                    self._unanswered.add((second, account))
                    self._spawn(self._answer(second, account))
                walked = end
            await asyncio.sleep(PAUSE)

    async def _read_walked(self) -> int:
        row = await self._engine.get(TASK_CLOCKS, _CLOCK, level=Level.QUORUM)
        now = int(time.time())
        return min(max(row[0] if row else 0, now - HORIZON), now - _SOON)

    async def _noted(self, start: int, end: int) -> dict[str, int]:
        """Each account that has a note for a second in [start, end), and the first of those."""
        found: dict[str, int] = {}
        for day in range(start // _DAY, (end - 1) // _DAY + 1) if start < end else ():
            for shard in range(SHARDS):
                for second, account, _ in await self._engine.slice(
                    ALARMS, _bucket(day, shard), start=start, end=end, level=Level.QUORUM
                ):
                    found.setdefault(account, second)
        return found

    async def _ring_at(self, at: int, account: str) -> None:
        await asyncio.sleep(at - time.time() + 0.01)
        await self._has_rung(account)

    async def _answer(self, second: int, account: str) -> None:
        pause = 1
        while not await self._has_rung(account):
            await asyncio.sleep(pause)
            pause = min(2 * pause, 4 * PAUSE)
        self._unanswered.discard((second, account))

    async def _has_rung(self, account: str) -> bool:
        """False if it is worth another try."""
        try:
            async with self._slots:
                await self._ring(account)
        except TryLater:
            return False
        except NotFound:  # the account is gone
            pass
        except Exception:
            log.exception("The timers of account %s failed", account)
        return True


def _bucket(day: int, shard: int) -> str:
    return f"{day}/{shard}"
