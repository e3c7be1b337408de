"""The port's calls in CQL. A statement's text depends only on the shape of the call."""

from dataclasses import dataclass
from functools import cache

from mailstore.engines.cassandra.encoding import ENCODERS, Encoder, list_of, tuple_of
from mailstore.engines.port import Columns
from mailstore.schema.table import Table

TABLE_NAMES = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = %s"


@dataclass(frozen=True, slots=True, eq=False)
class Statement:
    text: str
    encoders: tuple[Encoder, ...]  # one for each ?


@cache
def select(
    table: Table,
    columns: Columns,
    depth: int,
    start: bool = False,
    end: bool = False,
    reverse: bool = False,
) -> Statement:
    """Takes the partition, a prefix of `depth` columns, the bounds it has, and a limit."""
    where, encoders = _where(table, depth, start, end)
    order = f" ORDER BY {_name(table.columns[0])} DESC" if reverse and table.clustering else ""
    text = f"SELECT {_list(columns)} FROM {_name(table.name)} WHERE {where}{order} LIMIT ?"
    return Statement(text, (*encoders, ENCODERS["int"]))


@cache
def select_many(table: Table, columns: Columns) -> Statement:
    """Takes the partition and a list of keys, or of bare values if a key is one column."""
    key = tuple(table.clustering)
    encoders = _encoders(table, key)
    names, encoder = (
        (f"({_list(key)})", tuple_of(encoders)) if key[1:] else (_list(key), encoders[0])
    )
    where = f"{_name(table.partition)} = ? AND {names} IN ?"
    text = f"SELECT {_list(columns)} FROM {_name(table.name)} WHERE {where}"
    return Statement(text, (ENCODERS["text"], list_of(encoder)))


@cache
def select_tokens(table: Table, columns: Columns, resumes: bool) -> Statement:
    """Takes the token to start after, or the partition if it `resumes`, and the last token."""
    token = f"token({_name(table.partition)})"
    where = f"{token} > {'token(?)' if resumes else '?'} AND {token} <= ?"
    text = f"SELECT {_list((table.partition, *columns))} FROM {_name(table.name)} WHERE {where}"
    return Statement(text, (ENCODERS["text" if resumes else "bigint"], ENCODERS["bigint"]))


@cache
def select_with_ttls(
    table: Table, depth: int | None, start: bool = False, end: bool = False
) -> Statement:
    """Gives the partition, the row, and each value's time to live.

    It takes what `select` does but the limit, or with no `depth` nothing.
    """
    ttls = "".join(f", TTL({_name(name)})" for name in table.values)
    text = f"SELECT {_list((table.partition, *table.columns))}{ttls} FROM {_name(table.name)}"
    if depth is None:
        return Statement(text, ())
    where, encoders = _where(table, depth, start, end)
    return Statement(f"{text} WHERE {where}", encoders)


@cache
def insert(table: Table, columns: Columns, expires: bool, if_absent: bool = False) -> Statement:
    """Takes the partition, the row, and the time to live if it `expires`."""
    names = (table.partition, *columns)
    marks = ", ".join("?" * len(names))
    text = f"INSERT INTO {_name(table.name)} ({_list(names)}) VALUES ({marks})"
    text += " IF NOT EXISTS" * if_absent + " USING TTL ?" * expires
    return Statement(text, _encoders(table, names) + (ENCODERS["int"],) * expires)


@cache
def update_many(table: Table, values: Columns, expires: bool) -> Statement:
    """Takes the time to live if it `expires`, the values, the partition, a prefix, and a list."""
    head, head_encoders = _update(table, values, expires)
    where, encoders = _where_in(table)
    return Statement(f"{head} WHERE {where}", head_encoders + encoders)


@cache
def delete_many(table: Table) -> Statement:
    """Takes the partition, a prefix, and a list of last columns."""
    where, encoders = _where_in(table)
    return Statement(f"DELETE FROM {_name(table.name)} WHERE {where}", encoders)


@cache
def delete_range(table: Table, depth: int, start: bool, end: bool) -> Statement:
    where, encoders = _where(table, depth, start, end)
    return Statement(f"DELETE FROM {_name(table.name)} WHERE {where}", encoders)


@cache
def change_if(table: Table, values: Columns | None, expected: Columns, expires: bool) -> Statement:
    """Takes the time to live if it `expires`, the values, the partition, the key, the expected."""
    head, head_encoders = (
        (f"DELETE FROM {_name(table.name)}", ())
        if values is None
        else _update(table, values, expires)
    )
    where, encoders = _where(table, len(table.clustering))
    text = f"{head} WHERE {where} IF {_equal(expected, ' AND ') or 'EXISTS'}"
    return Statement(text, head_encoders + encoders + _encoders(table, expected))


def _update(table: Table, values: Columns, expires: bool) -> tuple[str, tuple[Encoder, ...]]:
    text = f"UPDATE {_name(table.name)}{' USING TTL ?' * expires} SET {_equal(values, ', ')}"
    return text, (ENCODERS["int"],) * expires + _encoders(table, values)


def _where(
    table: Table, depth: int, start: bool = False, end: bool = False
) -> tuple[str, tuple[Encoder, ...]]:
    names = (table.partition, *table.columns[:depth])
    text = _equal(names, " AND ")
    for operator in [">="] * start + ["<"] * end:
        text += f" AND {_name(table.columns[depth])} {operator} ?"
        names += (table.columns[depth],)
    return text, _encoders(table, names)


def _where_in(table: Table) -> tuple[str, tuple[Encoder, ...]]:
    *prefix, last = table.clustering
    text, encoders = _where(table, len(prefix))
    return f"{text} AND {_name(last)} IN ?", (*encoders, list_of(ENCODERS[table.clustering[last]]))


def _encoders(table: Table, names: Columns) -> tuple[Encoder, ...]:
    types = {table.partition: "text", **table.clustering, **table.values}
    return tuple(ENCODERS[types[name]] for name in names)


def _equal(names: Columns, separator: str) -> str:
    return separator.join(f"{_name(name)} = ?" for name in names)


def _list(names: Columns) -> str:
    return ", ".join(map(_name, names))


def _name(name: str) -> str:
    """Quoted, since some, such as `view`, are reserved words."""
    return f'"{name}"'
