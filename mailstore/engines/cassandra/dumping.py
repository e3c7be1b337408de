"""Reading all rows, with the time that each has left to live.

Cassandra fails a read that passes 100,000 tombstones, and a mailbox that was emptied has more. The
product's own reads know where those lie. A dump does not, so it cuts up a range that fails, until
each part has few enough.
"""

from collections.abc import AsyncIterator, Sequence
from itertools import pairwise
from typing import Any

from mailstore.engines.cassandra import cql
from mailstore.engines.cassandra.client import Client
from mailstore.engines.cassandra.failures import met_too_many_tombstones
from mailstore.engines.port import Dumped, Key, Level, Value
from mailstore.errors import Unavailable
from mailstore.schema.table import Table, Type

_PAGE_ROWS = 200  # a row may be large
_PARTS = 256  # many, since a part that is empty costs far less than one that fails
# A range is cut at numbered points, which stand for a column's values or for their beginnings.
_POINTS: dict[Type, range] = {
    "boolean": range(2),
    "int": range(-(2**31), 2**31),
    "bigint": range(-(2**63), 2**63),
    "blob": range(256**72),
    "text": range(128**32),
}


def whole_table(client: Client, table: Table) -> AsyncIterator[Dumped]:
    return _rows(client, table, None, cql.select_with_ttls(table, None), ())


async def one_partition(client: Client, table: Table, partition: str) -> AsyncIterator[Dumped]:
    types = list(table.clustering.values())
    waiting: list[tuple[Key, range]] = [((), _POINTS[types[0]] if types else range(0))]
    last: Key | None = None
    while waiting:
        prefix, span = waiting.pop()
        start, end = _bounds(types[len(prefix)], span) if types else (None, None)
        statement = cql.select_with_ttls(table, len(prefix), start is not None, end is not None)
        values = (partition, *prefix, *(bound for bound in (start, end) if bound is not None))
        try:
            async for dumped in _rows(client, table, partition, statement, values):
                key = dumped[1][: len(types)]
                if last is None or key > last:  # or it came before a failure
                    last = key
                    yield dumped
        except Unavailable as error:
            parts = _parts(types, prefix, span)
            if not (parts and met_too_many_tombstones(error.__cause__)):
                raise
            waiting += reversed(parts)


def _parts(types: Sequence[Type], prefix: Key, span: range) -> list[tuple[Key, range]]:
    """The parts of a range, or if it is one number, all that the next column has under that."""
    if (size := span.stop - span.start) > 1:
        cuts = sorted({span.start + size * part // _PARTS for part in range(_PARTS + 1)})
        return [(prefix, range(start, stop)) for start, stop in pairwise(cuts)]
    if types[len(prefix) + 1 :] and types[len(prefix)] in ("int", "bigint"):
        return [((*prefix, span.start), _POINTS[types[len(prefix) + 1]])]
    return []


def _bounds(type: Type, span: range) -> tuple[Value | None, Value | None]:
    points = _POINTS[type]
    return (
        None if span.start == points.start else _value_at(type, span.start),
        None if span.stop == points.stop else _value_at(type, span.stop),
    )


def _value_at(type: Type, point: int) -> Value:
    if type == "blob":
        return point.to_bytes(72)
    if type == "text":
        return "".join(chr(point >> 7 * place & 127) for place in reversed(range(32)))
    return point


async def _rows(
    client: Client,
    table: Table,
    partition: str | None,
    statement: cql.Statement,
    values: Sequence[Any],
) -> AsyncIterator[Dumped]:
    width, page = 1 + len(table.columns), None
    while True:
        rows, page = await client.read(partition, statement, values, Level.QUORUM, _PAGE_ROWS, page)
        for row in rows:
            ttls = [max(ttl, 1) for ttl in row[width:] if ttl is not None]
            yield row[0], row[1:width], max(ttls, default=None)
        if not page:
            return
