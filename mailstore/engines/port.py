"""All that mailstore asks of a store.

A row is a tuple: `table.columns`, or the `columns` that the call names. A column that was never
written reads as None, and None is never written.

A read that fails raises `Unavailable`. A write raises `Unavailable` only if it certainly took no
effect, and `OutcomeUnknown` otherwise.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from mailstore.engines.levels import Level as Level
from mailstore.engines.levels import Replicas as Replicas
from mailstore.schema.table import Table

Value = bytes | str | int | bool
Key = tuple[Value, ...]
Row = tuple[Any, ...]
Columns = tuple[str, ...]
Dumped = tuple[str, Row, int | None]  # a partition, a whole row, and the seconds it has to live


@dataclass(frozen=True, slots=True)
class Put:
    """Sets `columns`, which start with the clustering columns, and leaves the others alone."""

    table: Table
    rows: Sequence[Row]
    columns: Columns | None = None
    ttl: int | None = None  # seconds; all puts to one row agree on whether it expires


@dataclass(frozen=True, slots=True)
class Delete:
    table: Table
    keys: Sequence[Key]


@dataclass(frozen=True, slots=True)
class DeleteRange:
    """Deletes what a slice with these bounds would read: with none, the whole partition."""

    table: Table
    prefix: Key = ()
    start: Value | None = None
    end: Value | None = None


Write = Put | Delete | DeleteRange


@dataclass(frozen=True, slots=True)
class Rest:
    """What a commit sends after its commit point: a batch for `apply`, and a mark for `write`."""

    stamp: int
    batch: Sequence[Write]
    mark: Put


@dataclass(frozen=True, slots=True)
class Share:
    """One of `count` disjoint parts of a table's partitions, which together are all of them.

    Partitions that are named by random ids, as accounts are, fall evenly among the shares.
    """

    number: int  # from 0
    count: int

    def __post_init__(self) -> None:
        if not 0 <= self.number < self.count:
            raise ValueError(f"there is no share {self.number} of {self.count}")

    def of(self, size: int) -> range:
        """This share of the numbers below `size`."""
        return range(size * self.number // self.count, size * (self.number + 1) // self.count)


WHOLE = Share(0, 1)


class Engine(Protocol):
    replicas: Replicas
    identity: str  # where the store is, which a copy of its files or rows does not take along

    async def get(
        self,
        table: Table,
        partition: str,
        key: Key = (),
        *,
        level: Level,
        columns: Columns | None = None,
    ) -> Row | None: ...

    async def get_many(
        self,
        table: Table,
        partition: str,
        keys: Sequence[Key],
        *,
        level: Level,
        columns: Columns | None = None,
    ) -> list[Row]:
        """The rows that exist, each once and in no promised order, for any number of keys."""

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
        """The rows under `prefix` whose next clustering column is in [start, end), in order."""

    def scan(
        self,
        table: Table,
        *,
        level: Level,
        columns: Columns | None = None,
        share: Share = WHOLE,
        after: str | None = None,
    ) -> AsyncIterator[tuple[str, Row]]:
        """Every row of `share`, with its partition. Only for work on all accounts at once.

        Partitions come in an order of the engine's own, which never changes. `after` resumes past
        a partition that a scan of the same share gave, even one that has since been deleted.
        """

    def dump(self, table: Table, partition: str | None = None) -> AsyncIterator[Dumped]:
        """Every row of a table or of one partition, at a quorum, to be written elsewhere.

        One partition is read however many deleted rows it holds.
        """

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
        """Sets `values` (None: deletes the row) if the row has `expected` (None: is absent).

        A Paxos round that a rival left undecided is repeated, as `retrying` says. So False may
        answer the second sending of a success: the caller tells by reading the row.

        A column that this writes is written in no other way. An engine that has transactions
        writes `rest` in the same one, so that it cannot run out of room in mid-commit.
        """

    async def apply(
        self, account: str, stamp: int, writes: Sequence[Write], *, level: Level
    ) -> None:
        """Sends a commit's batch. Sending it again, even after later ones, changes nothing.

        No two of its writes touch one row.
        """

    async def write(
        self, partition: str, writes: Sequence[Write], *, level: Level, stamp: int | None = None
    ) -> None:
        """Sends any other writes to one partition key, of at most 8 MiB, as one batch.

        No two of them touch one row. A write with a `stamp` does not undo one with a later stamp;
        it is for `heads.finished` alone.
        """

    async def require_room(self) -> None:
        """Raises `DiskFull` if the store can be read, but has no room for new mail."""

    async def close(self) -> None: ...
