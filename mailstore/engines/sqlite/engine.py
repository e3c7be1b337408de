"""The port on SQLite. With one copy of the data, every level is the same."""

import math
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from mailstore.engines.port import (
    WHOLE,
    Columns,
    Dumped,
    Key,
    Level,
    Put,
    Replicas,
    Rest,
    Row,
    Share,
    Value,
    Write,
)
from mailstore.engines.sqlite import sql
from mailstore.engines.sqlite.database import set_up
from mailstore.engines.sqlite.threads import Threads
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import LEDGER, MESSAGES, OUTLINES
from mailstore.schema.tables.search import SEARCH_RUNS
from mailstore.schema.tables.writing import PARCELS

SCAN_ROWS = 200
# What is stored outside an account's partition, and what is written before it.
_BULKY = (LEDGER, MESSAGES, OUTLINES, PARCELS, SEARCH_RUNS)


class SqliteEngine:
    replicas = Replicas()

    def __init__(self, directory: Path, *, create: bool) -> None:
        """Blocks while it sets the store up."""
        self._threads = Threads(set_up(directory, create=create))
        # The inode tells it from a copy at the same path on another host.
        self.identity = f"{directory.resolve().as_uri()} (inode {directory.stat().st_ino})"

    async def get(
        self,
        table: Table,
        partition: str,
        key: Key = (),
        *,
        level: Level,
        columns: Columns | None = None,
    ) -> Row | None:
        return await self._threads.read(sql.get, table, partition, key, columns or table.columns)

    async def get_many(
        self,
        table: Table,
        partition: str,
        keys: Sequence[Key],
        *,
        level: Level,
        columns: Columns | None = None,
    ) -> list[Row]:
        if not keys:
            return []
        columns = columns or table.columns
        return await self._threads.read(sql.get_many, table, partition, keys, columns)

    async def slice(
        self,
        table: Table,
        partition: str,
        prefix: Key = (),
        *,
        start: Value | None = None,
        end: Value | None = None,
        reverse: bool = False,
        limit: int | None = None,
        level: Level,
        columns: Columns | None = None,
    ) -> list[Row]:
        if limit is not None and limit <= 0:
            return []
        columns = columns or table.columns
        return await self._threads.read(
            sql.get_slice, table, partition, prefix, start, end, reverse, limit, columns
        )

    async def scan(
        self,
        table: Table,
        *,
        level: Level,
        columns: Columns | None = None,
        share: Share = WHOLE,
        after: str | None = None,
    ) -> AsyncIterator[tuple[str, Row]]:
        columns = columns or table.columns
        width = 1 + len(table.clustering)
        start, end = _bounds(share)
        past: Key = (start if after is None else after,)
        while rows := await self._threads.read(sql.scan_page, table, past, end, columns, SCAN_ROWS):
            for row in rows:
                yield row[0], row[width:]
            past = rows[-1][:width]

    async def dump(self, table: Table, partition: str | None = None) -> AsyncIterator[Dumped]:
        columns, width = (*table.columns, "_expires"), 1 + len(table.clustering)
        past: Key = (partition or "",)
        read = partial(self._threads.read, sql.scan_page, table)
        rows = await read(past, partition, columns, SCAN_ROWS, True)
        while rows:
            for *row, expires in rows:
                ttl = expires and max(math.ceil(expires - time.time()), 1)
                yield row[0], tuple(row[width:]), ttl
            if len(rows) < SCAN_ROWS:
                return
            rows = await read(rows[-1][:width], partition, columns, SCAN_ROWS)

    async def compare_and_set(
        self,
        table: Table,
        partition: str,
        key: Key = (),
        *,
        expected: Mapping[str, Value] | None,
        values: Mapping[str, Value] | None,
        level: Level,
        ttl: int | None = None,
        rest: Rest | None = None,
    ) -> bool:
        return await self._threads.write(
            sql.compare_and_set, table, partition, key, expected, values, ttl, rest
        )

    async def apply(
        self, account: str, stamp: int, writes: Sequence[Write], *, level: Level
    ) -> None:
        await self._threads.write(sql.write_stamped, "apply", account, stamp, writes)

    async def write(
        self, partition: str, writes: Sequence[Write], *, level: Level, stamp: int | None = None
    ) -> None:
        if stamp is None:
            await self._threads.write(sql.write, partition, writes, new_bytes=_new_bytes(writes))
        else:
            await self._threads.write(sql.write_stamped, "write", partition, stamp, writes)

    async def require_room(self) -> None:
        await self._threads.require_room()

    async def close(self) -> None:
        await self._threads.close()


def _bounds(share: Share) -> tuple[str, str | None]:
    """Cuts the partitions by their first eight hex digits, so that a share is a range of keys."""
    prefixes = share.of(16**8)
    start = f"{prefixes.start:08x}" if share.number else ""
    return start, f"{prefixes.stop:08x}" if share.number + 1 < share.count else None


def _new_bytes(writes: Sequence[Write]) -> int:
    return sum(
        len(value)
        for put in writes
        if isinstance(put, Put) and put.table in _BULKY
        for row in put.rows
        for value in row
        if isinstance(value, (bytes, str))
    )
