"""The terms on which a store uses its object store. Every process reads them from the store."""

from mailstore.engines.port import Engine, Level, Put
from mailstore.schema.tables.blobs import BLOB_TERMS

KEEP_DAYS = 30


async def keep_days(engine: Engine) -> int:
    """For how long a freed blob stays, since a snapshot of the store may still need it."""
    return await _get(engine, "keep_days", KEEP_DAYS)


async def set_keep_days(engine: Engine, days: int) -> None:
    await _set(engine, "keep_days", days)


async def is_closed(engine: Engine) -> bool:
    """A closed object store is still read, but nothing is added to it or deleted from it."""
    return bool(await _get(engine, "closed", 0))


async def set_closed(engine: Engine, closed: bool) -> None:
    await _set(engine, "closed", int(closed))


async def seals(engine: Engine) -> tuple[int, int]:
    """The last two that this store has left in the bucket. See `twins`."""
    return await _get(engine, "earlier_seal", 0), await _get(engine, "seal", 0)


async def set_seals(engine: Engine, earlier: int, latest: int) -> None:
    await _set(engine, "earlier_seal", earlier)
    await _set(engine, "seal", latest)


async def _get(engine: Engine, name: str, default: int) -> int:
    row = await engine.get(BLOB_TERMS, name, level=Level.QUORUM)
    return row[0] if row else default


async def _set(engine: Engine, name: str, setting: int) -> None:
    await engine.write(name, [Put(BLOB_TERMS, [(setting,)])], level=Level.QUORUM)
