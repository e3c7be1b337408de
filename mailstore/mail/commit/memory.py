"""What a worker remembers of the accounts that it changes, so that a plan need not read it again.

Only commits write these tables. So rows that were true at one head are true at the next, once
that commit's writes are laid over them, whoever made it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from mailstore.engines.port import Delete, DeleteRange, Key, Put, Row, Write
from mailstore.mail.model.values import Head
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import COLLECTIONS, HEADERS, MEMBERS, THREADS, UID_INDEX

REMEMBERED = frozenset({COLLECTIONS, HEADERS, MEMBERS, THREADS, UID_INDEX})

MAX_BYTES = 32 << 20
ACCOUNT_BYTES = 256 << 10
_ROW_BYTES = 500  # its tuple and its key
_EMPTY_BYTES = 2000

Found = Mapping[tuple[Table, Key], Row | None]  # None where there is no row


class KnownRows:
    """The rows that were read or written last, as they are once `head` is applied."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.size = _EMPTY_BYTES
        self._rows: dict[tuple[Table, Key], Row | None] = {}  # in the order in which they were set

    def look_up(self, table: Table, keys: Iterable[Key]) -> dict[Key, Row | None]:
        return {key: self._rows[table, key] for key in keys if (table, key) in self._rows}

    def learn(self, found: Found) -> None:
        """Takes rows that were read while `head` stood."""
        for (table, key), row in found.items():
            self._set(table, key, row)

    def follow(self, head: Head, writes: Sequence[Write]) -> None:
        """Moves on to the next commit."""
        self.head = head
        for write in writes:
            if write.table not in REMEMBERED:
                continue
            match write:
                case Put():
                    self._put(write)
                case Delete(table, keys):
                    for key in self.look_up(table, keys):
                        self._set(table, key, None)
                case DeleteRange():
                    self._rows, self.size = {}, _EMPTY_BYTES

    def _put(self, put: Put) -> None:
        table, width = put.table, len(put.table.clustering)
        for row in put.rows:
            if (table, key := row[:width]) not in self._rows:
                continue
            if put.columns in (None, table.columns):
                self._set(table, key, row)
            else:
                values = dict(zip(table.columns, self._rows[table, key] or (), strict=False))
                values.update(zip(put.columns or (), row, strict=True))
                self._set(table, key, tuple(map(values.get, table.columns)))

    def _set(self, table: Table, key: Key, row: Row | None) -> None:
        rows = self._rows
        if (table, key) in rows:
            self.size -= _size_of(rows.pop((table, key)))
        rows[table, key] = row
        self.size += _size_of(row)
        while self.size > ACCOUNT_BYTES:
            self.size -= _size_of(rows.pop(next(iter(rows))))


@dataclass(eq=False, slots=True)
class Memory:
    """Of one account. The times are of the monotonic clock, and only speed depends on them."""

    rows: KnownRows | None = None
    trusted_until: float = 0  # so long the head need not be read before a plan
    shared_until: float = 0  # so long other workers are expected to write too


def memories() -> LRUCache[str, Memory]:
    """By account. An entry is weighed when it is put."""
    return LRUCache(MAX_BYTES, lambda memory: memory.rows.size if memory.rows else _EMPTY_BYTES)


def _size_of(row: Row | None) -> int:
    return _ROW_BYTES + sum([len(value) for value in row or () if isinstance(value, bytes)])
