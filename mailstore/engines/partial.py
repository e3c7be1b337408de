"""Reads below a quorum, to which a row that lacks some of its cells is a row that is not there.

One replica can hold part of a row. It may have missed the write that made the row and got a later
one to a single column, or a read repair may have copied only the columns that a read selected.
Readers at such a level already allow for missing rows, so none of them has to know of this.
"""

from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import Any, cast

from mailstore.engines.port import Columns, Engine, Row
from mailstore.schema.table import Table
from mailstore.schema.tables.accounts import ACCOUNTS
from mailstore.schema.tables.mail import COLLECTIONS, HEADS, RULERS

# A head without these is there, and must be refused, or its account would seem to be empty.
_SINCE_FORMAT_2 = ("format", "first_uid_validity", "last_uid_validity")
_FEATURES = ("filters_revision", "webhook_events")
_FORWARDING = ("forward_to", "keeps_copy", "is_group", "forward_is_own")
_WRITING = ("signatures", "undo_send_seconds")
# Columns that a sound row may lack. One that a migration adds to a table belongs here.
_OPTIONAL: dict[Table, set[str]] = {
    HEADS: {"redo", "applied", "finished", "wanted", "recounts", *_FEATURES, *_SINCE_FORMAT_2},
    COLLECTIONS: {"sort_order"},
    RULERS: {"later_counts", "later_bounds"},
    ACCOUNTS: {"removed", "administers", "factors", "trusted_in", *_FORWARDING, *_WRITING},
}


def whole_rows(engine: Engine) -> Engine:
    return cast(Engine, _WholeRows(engine))


class _WholeRows:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    async def get(self, table: Table, *args: Any, **options: Any) -> Row | None:
        row = await self._engine.get(table, *args, **options)
        return row if row and _is_whole(table, options.get("columns"))(row) else None

    async def get_many(self, table: Table, *args: Any, **options: Any) -> list[Row]:
        rows = await self._engine.get_many(table, *args, **options)
        return list(filter(_is_whole(table, options.get("columns")), rows))

    async def slice(
        self, table: Table, *args: Any, limit: int | None = None, **options: Any
    ) -> list[Row]:
        """A short answer means the end of the range, so rows that are left out are made up for."""
        asked = limit
        while True:
            rows = await self._engine.slice(table, *args, limit=asked, **options)
            whole = list(filter(_is_whole(table, options.get("columns")), rows))
            if limit is None or asked is None or len(rows) < asked or len(whole) >= limit:
                return whole[:limit]
            asked *= 2

    async def scan(self, table: Table, **options: Any) -> AsyncIterator[tuple[str, Row]]:
        is_whole = _is_whole(table, options.get("columns"))
        async for partition, row in self._engine.scan(table, **options):
            if is_whole(row):
                yield partition, row


@cache
def _is_whole(table: Table, columns: Columns | None) -> Callable[[Row], bool]:
    optional = _OPTIONAL.get(table, ())
    needed = [at for at, name in enumerate(columns or table.columns) if name not in optional]
    return lambda row: None not in row or all(row[at] is not None for at in needed)
