"""A commit in the making: a snapshot that can be written to, with no effect on the store."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mailstore.engines.port import Delete, Key, Put, Row, Write
from mailstore.mail.commit.memory import REMEMBERED, KnownRows
from mailstore.mail.model.rulers import Recounts, Ruler
from mailstore.mail.model.uids import PLACES
from mailstore.mail.model.values import (
    BodyRef,
    Collection,
    FinishedSend,
    Head,
    MessageRecord,
    Thread,
)
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import COLLECTIONS, HEADERS, THREADS

Replaced = dict[Key, tuple[Any, Any]]  # before and after; None where there is no row
_UNREAD = object()


class Plan(Snapshot):
    """Look-ups see what has been planned so far, and `head` holds the counters as they will be.

    Each row ends with one value, because a delete would beat a put of the same stamp.
    """

    def __init__(self, store: AccountStore, head: Head, known: KnownRows | None = None) -> None:
        super().__init__(store, head)
        self._remembered = known
        self.fetched: dict[tuple[Table, Key], Row | None] = {}  # to remember, if `head` stood
        self.base = head
        self.seq = head.seq + 1
        self.place = 0  # of the operation that is being planned, among those of this commit
        self.now = int(time.time())
        self.is_committed = False
        self.puts_off_splits = False  # its maker will `rebalance` after the last of many commits
        self.delivered: list[int] = []
        self.sends: tuple[FinishedSend, ...] = ()
        self.tasks: list[str] = []  # to start once this is committed, if it has written them
        self.dropped: list[BodyRef] = []  # bodies that nothing names once this is applied
        self.blind_writes: list[Write] = []
        self.changed_rulers: dict[int, Ruler] = {}
        self.recounts: dict[int, Recounts | None] = {}
        self.ttls: dict[Table, int | None] = {}
        self._journal: list[tuple[Table, Key, Any]] = []

    @property
    def modseq(self) -> int:
        return self.seq * PLACES + self.place

    def set_record(self, number: int, record: MessageRecord | None) -> None:
        """A record, thread or collection that exists must have been read first."""
        self._set(HEADERS, (number,), record)

    def set_thread(self, number: int, thread: Thread | None) -> None:
        self._set(THREADS, (number,), thread)

    def set_collection(self, number: int, collection: Collection | None) -> None:
        self._set(COLLECTIONS, (number,), collection)

    def put(self, table: Table, row: Row, *, ttl: int | None = None) -> None:
        """Sets a whole row of any other table. All rows of one table get the same `ttl`."""
        self.ttls[table] = ttl
        self._set(table, row[: len(table.clustering)], row)

    def delete(self, table: Table, key: Key) -> None:
        self._set(table, key, None)

    def write(self, *writes: Write) -> None:
        """Adds writes to rows that nothing else in this commit reads or writes."""
        self.blind_writes += writes

    def set_ruler(self, view: int, ruler: Ruler, recounts: Recounts | None = None) -> None:
        """Notes what a view's ruler is once the writes that change it are applied.

        `recounts` are given if they are all that has changed.
        """
        self.recounts[view] = None if view in self.changed_rulers else recounts
        self.changed_rulers[view] = ruler

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Takes back what an operation planned if it fails, so that it spoils no other."""
        head, journal = self.head, len(self._journal)
        delivered, writes = len(self.delivered), len(self.blind_writes)
        dropped, sends = len(self.dropped), self.sends
        try:
            yield
        except Exception:
            for table, key, previous in reversed(self._journal[journal:]):
                if previous is _UNREAD:
                    del self._known[table][key]
                else:
                    self._known[table][key] = previous
            self.head, self.sends = head, sends
            del self._journal[journal:], self.delivered[delivered:], self.blind_writes[writes:]
            del self.dropped[dropped:]
            raise

    def replaced(self) -> dict[Table, Replaced]:
        """The rows that differ. One that was set without being read counts as new."""
        first: dict[Table, dict[Key, Any]] = defaultdict(dict)
        for table, key, previous in self._journal:
            first[table].setdefault(key, previous)
        tables: dict[Table, Replaced] = defaultdict(dict)
        for table, befores in first.items():
            known = self._known[table]
            tables[table] = {
                key: (None if before is _UNREAD else before, known[key])
                for key, before in befores.items()
                if before != known[key]
            }
        return tables

    async def _fetch(self, table: Table, keys: list[Key]) -> list[Row]:
        if self._remembered is None or table not in REMEMBERED:
            return await super()._fetch(table, keys)
        rows = self._remembered.look_up(table, keys)
        if unknown := [key for key in keys if key not in rows]:
            width = len(table.clustering)
            rows |= {row[:width]: row for row in await super()._fetch(table, unknown)}
            self.fetched.update(((table, key), rows.get(key)) for key in unknown)
        return [row for row in rows.values() if row]

    def _set(self, table: Table, key: Key, value: Any) -> None:
        known = self._known[table]
        self._journal.append((table, key, known.get(key, _UNREAD)))
        known[key] = value


def row_writes(
    table: Table, puts: list[Row], deletes: list[Key], ttl: int | None = None
) -> Iterator[Write]:
    if puts:
        yield Put(table, puts, ttl=ttl)
    if deletes:
        yield Delete(table, deletes)
