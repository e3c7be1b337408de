"""The port on Cassandra."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from cassandra.cluster import Session

from mailstore.engines.cassandra import batches, cql, dumping, sites
from mailstore.engines.cassandra.client import Client
from mailstore.engines.cassandra.failures import DRIVER_ERRORS, reason
from mailstore.engines.cassandra.session import connect
from mailstore.engines.port import (
    WHOLE,
    Columns,
    Dumped,
    Key,
    Level,
    Rest,
    Row,
    Share,
    Value,
    Write,
)
from mailstore.engines.url import CassandraUrl
from mailstore.errors import Unavailable
from mailstore.schema.history import require_known_format
from mailstore.schema.keyspace import replication_of
from mailstore.schema.migrate import require_current
from mailstore.schema.table import Table
from mailstore.schema.tables import TABLES
from mailstore.schema.tables.blobs import OBJECT_STORE

PAGE_ROWS = 5000
SCAN_ROWS = 200  # a row may be large
KEYS_PER_QUERY = 250
QUERIES_AT_ONCE = 8
NO_LIMIT = 2**31 - 1
# The ring of Murmur3Partitioner, whose least token is that of no partition.
LEAST_TOKEN = -(2**63)
TOKENS = 2**64 - 1


class CassandraEngine:
    def __init__(self, url: CassandraUrl) -> None:
        """Blocks while it connects and checks that the keyspace is migrated."""
        session = connect(url, follow_schema=False)
        try:
            _require_schema(session, url.keyspace)
            self.replicas = sites.replicas_of(url, replication_of(session, url.keyspace) or {})
            self.identity = _identity_of(session, url.keyspace)
            session.set_keyspace(url.keyspace)
            # Routing to a replica needs the keyspace's replication, and nothing else of the schema.
            session.cluster.refresh_keyspace_metadata(url.keyspace, max_schema_agreement_wait=0)
        except BaseException as error:
            session.cluster.shutdown()
            if isinstance(error, DRIVER_ERRORS):
                problem = f"Cassandra at {url.place} is unavailable: {reason(error)}"
                raise Unavailable(problem) from error
            raise
        self._client = Client(session, url, self.replicas)
        self._last_stamp = 0

    async def get(
        self,
        table: Table,
        partition: str,
        key: Key = (),
        *,
        level: Level,
        columns: Columns | None = None,
    ) -> Row | None:
        statement = cql.select(table, columns or table.columns, len(table.clustering))
        rows, _ = await self._client.read(partition, statement, (partition, *key, 1), level)
        return rows[0] if rows else None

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
        if not table.clustering:
            return await self.slice(table, partition, level=level, columns=columns)
        statement = cql.select_many(table, columns or table.columns)
        wanted: Sequence[Any] = keys if len(table.clustering) > 1 else [key for (key,) in keys]
        if len(wanted) <= KEYS_PER_QUERY:
            return (await self._client.read(partition, statement, (partition, wanted), level)).rows

        wanted = sorted(set(wanted))  # neighbours share blocks on the disk
        starts = iter(range(0, len(wanted), KEYS_PER_QUERY))
        rows: list[Row] = []

        async def fetch() -> None:
            for start in starts:
                values = (partition, wanted[start : start + KEYS_PER_QUERY])
                rows.extend((await self._client.read(partition, statement, values, level)).rows)

        await asyncio.gather(*(fetch() for _ in range(QUERIES_AT_ONCE)))
        return rows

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
        limit = NO_LIMIT if limit is None else min(limit, NO_LIMIT)
        if limit <= 0 or batches.is_empty(start, end):
            return []
        columns = columns or table.columns
        statement = cql.select(
            table, columns, len(prefix), start is not None, end is not None, reverse
        )
        bounds = [bound for bound in (start, end) if bound is not None]
        values = (partition, *prefix, *bounds, limit)
        page_rows = PAGE_ROWS if limit > PAGE_ROWS else None
        rows, after = await self._client.read(partition, statement, values, level, page_rows)
        while after:
            more, after = await self._client.read(
                partition, statement, values, level, page_rows, after
            )
            rows += more
        return rows

    async def scan(
        self,
        table: Table,
        *,
        level: Level,
        columns: Columns | None = None,
        share: Share = WHOLE,
        after: str | None = None,
    ) -> AsyncIterator[tuple[str, Row]]:
        statement = cql.select_tokens(table, columns or table.columns, after is not None)
        tokens = share.of(TOKENS)
        start = LEAST_TOKEN + tokens.start if after is None else after
        bounds, page = (start, LEAST_TOKEN + tokens.stop), None
        while True:
            rows, page = await self._client.read(None, statement, bounds, level, SCAN_ROWS, page)
            for row in rows:
                yield row[0], row[1:]
            if not page:
                return

    def dump(self, table: Table, partition: str | None = None) -> AsyncIterator[Dumped]:
        if partition is None:
            return dumping.whole_table(self._client, table)
        return dumping.one_partition(self._client, table, partition)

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
        ttls = (ttl,) if ttl and values is not None else ()
        if expected is not None:
            names = None if values is None else tuple(values)
            statement = cql.change_if(table, names, tuple(expected), bool(ttls))
            bound = (*ttls, *(values or {}).values(), partition, *key, *expected.values())
        elif values is not None:
            statement = cql.insert(table, (*table.clustering, *values), bool(ttls), if_absent=True)
            bound = (partition, *key, *values.values(), *ttls)
        else:
            return await self.get(table, partition, key, level=Level.SERIAL) is None
        return await self._client.change_if(partition, statement, bound, level)

    async def apply(
        self, account: str, stamp: int, writes: Sequence[Write], *, level: Level
    ) -> None:
        await self._client.write(account, batches.statements(account, writes), level, stamp)

    async def write(
        self, partition: str, writes: Sequence[Write], *, level: Level, stamp: int | None = None
    ) -> None:
        if stamp is None:
            # Microseconds, as commits and Paxos count; rising even if the clock is set back.
            stamp = self._last_stamp = max(time.time_ns() // 1000, self._last_stamp + 1)
        await self._client.write(partition, batches.statements(partition, writes), level, stamp)

    async def require_room(self) -> None:
        """A node that cannot write its commit log stops answering, which any read shows."""

    async def close(self) -> None:
        await self._client.close()


def _identity_of(session: Session, keyspace: str) -> str:
    """Clusters often share a name, but a table gets a new id wherever it is made."""
    query = "SELECT id FROM system_schema.tables WHERE keyspace_name = %s AND table_name = %s"
    (table_id,) = session.execute(query, (keyspace, OBJECT_STORE.name)).one()
    return f"keyspace {keyspace} of {session.cluster.metadata.cluster_name} (table {table_id})"


def _require_schema(session: Session, keyspace: str) -> None:
    """A server must be able to start without a quorum. The tables then stand for their history."""
    try:
        require_current(session, keyspace)
    except Unavailable:
        rows = session.execute(cql.TABLE_NAMES, (keyspace,))
        if not TABLES.keys() <= {name for (name,) in rows}:
            raise
        require_known_format(session, keyspace)
