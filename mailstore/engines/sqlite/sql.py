"""The port's calls in SQL. Each function blocks, and runs on one of the engine's threads.

Python gives up its global lock for each execution, and may wait milliseconds to get it back from a
busy event loop. So a statement carries many rows, in a few fixed sizes that stay prepared.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from sqlite3 import Connection
from typing import TypeVar

from mailstore.engines.port import Columns, Delete, DeleteRange, Key, Put, Rest, Row, Value, Write
from mailstore.engines.rows import by_prefix, refuse_none
from mailstore.schema.table import Table

T = TypeVar("T")

_MOST_ROWS = 512
_NOW = "(julianday() - 2440587.5) * 86400"  # seconds since 1970
_LIVE = f"(_expires IS NULL OR _expires > {_NOW})"


def get(db: Connection, table: Table, partition: str, key: Key, columns: Columns) -> Row | None:
    query = _select(table, columns, _where(table, len(key)))
    rows = db.execute(query, (partition, *key)).fetchall()
    return rows[0] if rows else None


def get_many(
    db: Connection, table: Table, partition: str, keys: Sequence[Key], columns: Columns
) -> list[Row]:
    rows: list[Row] = []
    for where, values in _matches(table, partition, keys):
        rows += db.execute(_select(table, columns, where), values)
    return rows


def get_slice(
    db: Connection,
    table: Table,
    partition: str,
    prefix: Key,
    start: Value | None,
    end: Value | None,
    reverse: bool,
    limit: int | None,
    columns: Columns,
) -> list[Row]:
    where, values = _range(table, partition, prefix, start, end)
    query = _select(table, columns, where) + _order(table, reverse)
    return db.execute(query, (*values, -1 if limit is None else limit)).fetchall()


def scan_page(
    db: Connection,
    table: Table,
    after: Key,
    last: str | None,
    columns: Columns,
    limit: int,
    inclusive: bool = False,
) -> list[Row]:
    """The rows past `after`, up to the partition `last`, each led by its partition and key."""
    key = (table.partition, *table.clustering)
    past = ">=" if inclusive else ">"
    where, values = f"({_names(key[: len(after)])}) {past} ({_marks(len(after))})", after
    if last is not None:
        where, values = f'{where} AND "{table.partition}" <= ?', (*values, last)
    query = f"{_select(table, key + columns, where)} ORDER BY {_names(key)} LIMIT ?"
    return db.execute(query, (*values, limit)).fetchall()


def compare_and_set(
    db: Connection,
    table: Table,
    partition: str,
    key: Key,
    expected: Mapping[str, Value] | None,
    values: Mapping[str, Value] | None,
    ttl: int | None,
    rest: Rest | None,
) -> bool:
    refuse_none([*key, *(expected or {}).values()])
    found = get(db, table, partition, key, (table.partition, *(expected or ())))
    if found != (None if expected is None else (partition, *expected.values())):
        return False
    if values is None:
        _delete(db, partition, Delete(table, [key]))
    else:
        row, columns = (*key, *values.values()), (*table.clustering, *values)
        _put(db, partition, Put(table, [row], columns, ttl))
    if rest:
        write_stamped(db, "apply", partition, rest.stamp, rest.batch)
        write_stamped(db, "write", partition, rest.stamp, [rest.mark])
    return True


def write(db: Connection, partition: str, writes: Sequence[Write]) -> None:
    for one in writes:
        match one:
            case Put():
                _put(db, partition, one)
            case Delete():
                _delete(db, partition, one)
            case DeleteRange(table, prefix, start, end):
                where, values = _range(table, partition, prefix, start, end)
                refuse_none(values)
                db.execute(f'DELETE FROM "{table.name}" WHERE {where}', values)


def write_stamped(
    db: Connection, call: str, account: str, stamp: int, writes: Sequence[Write]
) -> None:
    """Writes only if `stamp` exceeds that of the account's last such call."""
    advanced = db.execute(
        "INSERT INTO _stamps VALUES (?, ?, ?) ON CONFLICT (account, call)"
        " DO UPDATE SET stamp = excluded.stamp WHERE excluded.stamp > stamp",
        (account, call, stamp),
    ).rowcount
    if advanced:
        write(db, account, writes)


def sweep(db: Connection, table: Table, limit: int) -> int:
    """Deletes the `limit` rows that expired first, with any that tie, and says how many."""
    expired = f'"{table.name}" WHERE _expires <= {_NOW}'
    if not db.execute(f"SELECT 1 FROM {expired} LIMIT 1").fetchall():
        return 0  # without waiting for the write lock
    last = f"SELECT _expires FROM {expired} ORDER BY 1 LIMIT 1 OFFSET ?"
    query = f'DELETE FROM "{table.name}" WHERE _expires <= coalesce(({last}), {_NOW})'
    return db.execute(query, [limit - 1]).rowcount


def _put(db: Connection, partition: str, put: Put) -> None:
    shared = (partition, time.time() + put.ttl if put.ttl else None)
    for rows in _chunks(put.rows):
        values = tuple(chain.from_iterable(rows))
        refuse_none(values)
        db.execute(_upsert(put.table, put.columns or put.table.columns, len(rows)), shared + values)


def _delete(db: Connection, partition: str, delete: Delete) -> None:
    for where, values in _matches(delete.table, partition, delete.keys):
        refuse_none(values)
        db.execute(f'DELETE FROM "{delete.table.name}" WHERE {where}', values)


def _matches(table: Table, partition: str, keys: Sequence[Key]) -> Iterator[tuple[str, Key]]:
    """Conditions, with their values, that together match exactly `keys`."""
    if not table.clustering:
        if keys:
            yield _where(table, 0), (partition,)
        return
    for prefix, lasts in by_prefix(keys).items():
        where = f'{_where(table, len(prefix))} AND "{table.columns[len(prefix)]}" IN'
        for first in range(0, len(lasts), _MOST_ROWS):
            chunk = lasts[first : first + _MOST_ROWS]
            size = 1 << (len(chunk) - 1).bit_length()
            padding = chunk[:1] * (size - len(chunk))
            yield f"{where} ({_marks(size)})", (partition, *prefix, *chunk, *padding)


def _range(
    table: Table, partition: str, prefix: Key, start: Value | None, end: Value | None
) -> tuple[str, Key]:
    where, values = _where(table, len(prefix)), (partition, *prefix)
    for operator, bound in ((">=", start), ("<", end)):
        if bound is not None:
            where += f' AND "{table.columns[len(prefix)]}" {operator} ?'
            values += (bound,)
    return where, values


def _chunks(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    """Cuts rows into pieces whose sizes are powers of two."""
    first = 0
    while left := len(rows) - first:
        size = min(_MOST_ROWS, 1 << left.bit_length() - 1)
        yield rows[first : first + size]
        first += size


@cache
def _upsert(table: Table, columns: Columns, count: int) -> str:
    """Takes the partition and the expiry, and then each row's values."""
    row = f"({_marks(len(columns))})"
    changes = ["_expires = excluded._expires"]
    for name in table.values:
        kept = f'CASE WHEN _expires <= {_NOW} THEN NULL ELSE "{name}" END'
        changes.append(f'"{name}" = ' + (f'excluded."{name}"' if name in columns else kept))
    return (
        f'INSERT INTO "{table.name}" ({_names((table.partition, "_expires", *columns))})'
        f" SELECT ?, ?, * FROM (VALUES {', '.join([row] * count)}) WHERE TRUE"
        f" ON CONFLICT ({_names((table.partition, *table.clustering))})"
        f" DO UPDATE SET {', '.join(changes)}"
    )


@cache
def _select(table: Table, columns: Columns, where: str) -> str:
    return f'SELECT {_names(columns)} FROM "{table.name}" WHERE {where} AND {_LIVE}'


@cache
def _where(table: Table, depth: int) -> str:
    return " AND ".join(f'"{name}" = ?' for name in (table.partition, *table.columns[:depth]))


@cache
def _order(table: Table, reverse: bool) -> str:
    direction = "DESC" if reverse else "ASC"
    terms = ", ".join(f'"{name}" {direction}' for name in (table.partition, *table.clustering))
    return f" ORDER BY {terms} LIMIT ?"


def _names(names: Columns) -> str:
    # In double quotes, a name that is no column would be read as a string.
    return ", ".join(f"`{name}`" for name in names)


def _marks(count: int) -> str:
    return ", ".join("?" * count)
