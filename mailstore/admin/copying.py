"""Copying an embedded store to Cassandra, row for row, so every id, state and token stays valid.

Heads go first and accounts last. So a copy that was cut short shows no account yet, and running it
again can tell its own leftovers from an account that has been used since. Parts that are in an
object store come with their mail, since two stores cannot share one.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Callable

from mailstore.accounts import domains, tallies
from mailstore.engines.port import Columns, Dumped, Engine, Level, Put, Row
from mailstore.engines.sqlite.engine import SqliteEngine
from mailstore.errors import Conflict
from mailstore.mail.model.chunks import frame_of
from mailstore.mail.model.recipes import is_recipe
from mailstore.mail.storage.blobs import transfers
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.table import Table
from mailstore.schema.tables import TABLES
from mailstore.schema.tables.accounts import (
    ACCOUNT_INDEX,
    ACCOUNT_TALLIES,
    ACCOUNTS,
    ADDRESS_CLAIMS,
)
from mailstore.schema.tables.blobs import BLOB_TABLES
from mailstore.schema.tables.domains import DOMAINS
from mailstore.schema.tables.mail import HEADS, MESSAGES
from mailstore.schema.tables.tasks import TASK_CLOCKS

_LAST = (ADDRESS_CLAIMS, ACCOUNTS)
# These belong to the store, not to its accounts. A domain that is there keeps its settings.
_LEFT = (DOMAINS, TASK_CLOCKS, ACCOUNT_INDEX, ACCOUNT_TALLIES, *BLOB_TABLES)
ORDER = (HEADS, *(t for t in TABLES.values() if t not in (HEADS, *_LEFT, *_LAST)), *_LAST)

_BATCH_ROWS = 2000
_BATCH_BYTES = 2 << 20
_STATE = ("epoch", "seq", "stamp")


async def copy(source: SqliteEngine, target: Engine, on_table: Callable[[Table], None]) -> None:
    heads = await _heads(source)
    await _refuse_collisions(source, target, heads)
    # Older than anything that the target is told later, so a second run undoes nothing.
    stamp = min(max([1, *(head[-1] for head in heads.values())]), time.time_ns() // 1000)
    for domain in await domains.all_domains(source):
        await domains.create(target, domain)
    for table in ORDER:
        dumped = _whole_chunks(source) if table is MESSAGES else source.dump(table)
        async for partition, puts in batches(table, dumped):
            await target.apply(partition, stamp, puts, level=Level.QUORUM)
        if table is ORDER[-len(_LAST) - 1] and await _heads(source) != heads:
            raise Conflict(
                "The embedded store changed meanwhile. Stop it, and copy to a new keyspace."
            )
        on_table(table)
    await tallies.recount(target)


async def _whole_chunks(source: Engine) -> AsyncIterator[Dumped]:
    anyone = AccountStore(Worker(source), "")
    async for pack, (part, number, chunk), ttl in source.dump(MESSAGES):
        whole = frame_of(await transfers.download(anyone, [chunk])) if is_recipe(chunk) else chunk
        yield pack, (part, number, whole), ttl


async def _heads(engine: Engine) -> dict[str, Row]:
    return {id: row async for id, row in engine.scan(HEADS, level=Level.QUORUM, columns=_STATE)}


async def _refuse_collisions(source: Engine, target: Engine, heads: dict[str, Row]) -> None:
    level, owner = Level.QUORUM, ("account",)
    async for address, claim in source.scan(ADDRESS_CLAIMS, level=level, columns=owner):
        if await target.get(ADDRESS_CLAIMS, address, level=level, columns=owner) not in (
            None,
            claim,
        ):
            raise Conflict(f"{address} belongs to another account there. Nothing was copied.")
    for domain in await domains.all_domains(source):
        there = await domains.get(target, domain.name)
        if there and there.alias_of != domain.alias_of:
            raise Conflict(
                f"The stores differ in what {domain.name} is an alias of. Nothing was copied."
            )
    for account, head in heads.items():
        if await target.get(HEADS, account, level=level, columns=_STATE) not in (None, head):
            raise Conflict(
                "This store was copied there before, and one of the two has changed since. "
                "Nothing was copied."
            )


async def batches(
    table: Table, dumped: AsyncIterable[Dumped]
) -> AsyncIterator[tuple[str, list[Put]]]:
    """A put for each set of columns that rows have, and each lifetime that they have left."""
    held: dict[tuple[Columns, int | None], list[Row]] = defaultdict(list)
    current, count, size = "", 0, 0

    def batch() -> tuple[str, list[Put]]:
        return current, [Put(table, rows, columns, ttl) for (columns, ttl), rows in held.items()]

    async for partition, row, ttl in dumped:
        if held and (partition != current or count >= _BATCH_ROWS or size >= _BATCH_BYTES):
            yield batch()
            held.clear()
            count = size = 0
        present = {name: v for name, v in zip(table.columns, row, strict=True) if v is not None}
        held[tuple(present), ttl].append(tuple(present.values()))
        current, count = partition, count + 1
        size += sum(len(value) for value in row if isinstance(value, bytes | str))
    if held:
        yield batch()
