"""The blobs that no body needs, while they wait to be deleted. `admin.purging` deletes them."""

import time
from collections.abc import AsyncIterator

from mailstore.engines.port import DeleteRange, Engine, Level, Put
from mailstore.mail.storage.blobs import terms
from mailstore.schema.tables.blobs import FREED_BLOBS

DAY = 24 * 3600


async def put_off(engine: Engine, name: str) -> bool:
    """False if the blob is to be deleted at once."""
    if not await terms.keep_days(engine) and not await terms.is_closed(engine):
        return False
    await note(engine, name)
    return True


async def note(engine: Engine, name: str) -> None:
    partition = f"{int(time.time() // DAY)}/{name[:2]}"
    await engine.write(partition, [Put(FREED_BLOBS, [(name,)])], level=Level.QUORUM)


async def due(engine: Engine, now: float) -> AsyncIterator[list[str]]:
    """Their names, some at a time. Those are forgotten when the next are asked for."""
    today = int(now // DAY) - await terms.keep_days(engine)
    partitions = {partition async for partition, _, _ in engine.dump(FREED_BLOBS)}
    for partition in partitions:
        if int(partition.partition("/")[0]) < today:
            yield [name async for _, (name,), _ in engine.dump(FREED_BLOBS, partition)]
            await engine.write(partition, [DeleteRange(FREED_BLOBS)], level=Level.QUORUM)
