"""Notes that lead the workers to the accounts that have deferred writes."""

from mailstore.engines.port import Engine, Level, Put
from mailstore.schema.tables.deferred import PARKING_NOTES

KEPT = 24 * 3600  # seconds; what is older is left to the hourly sweep of every account


async def note(engine: Engine, account: str, id: str, now: int, level: Level) -> None:
    put = Put(PARKING_NOTES, [(now, id, account)], ttl=KEPT)
    await engine.write(str(now // 3600), [put], level=level)


async def between(engine: Engine, start: int, end: int, level: Level) -> dict[str, str]:
    """The account of each write, by its id."""
    return {
        id: account
        for hour in range(start // 3600, end // 3600 + 1)
        for _, id, account in await engine.slice(PARKING_NOTES, str(hour), start=start, level=level)
    }
