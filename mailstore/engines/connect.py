"""From `--store` to an engine."""

import asyncio
from pathlib import Path

from mailstore.engines.port import Engine
from mailstore.engines.sqlite.engine import SqliteEngine
from mailstore.engines.url import is_url, parse_url
from mailstore.errors import InvalidRequest


async def open_engine(store: str, *, create: bool = True) -> Engine:
    """Opens a directory or a cassandra://… URL.

    With `create`, a directory that holds no store gets one. Only `migrate` makes a keyspace.
    """
    return await asyncio.to_thread(_open, store, create)


def _open(store: str, create: bool) -> Engine:
    if not store:
        raise InvalidRequest("the store must be a directory or a cassandra://… URL")
    if not is_url(store):
        return SqliteEngine(Path(store), create=create)
    # The driver is slow to import, and the embedded store does without it.
    from mailstore.engines.cassandra.engine import CassandraEngine

    return CassandraEngine(parse_url(store))
