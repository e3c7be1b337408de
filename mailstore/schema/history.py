"""What a keyspace records of its migrations: one partition, so one query reads it all."""

from dataclasses import dataclass
from enum import StrEnum

from cassandra import ConsistencyLevel, InvalidRequest
from cassandra.cluster import Session
from cassandra.query import SimpleStatement

from mailstore.errors import MailstoreError
from mailstore.schema.migrations import Migration
from mailstore.schema.statements import change_schema, execute

# Migrations only add, so a release runs on the next one's schema. A release that stores what
# earlier ones would misread raises this number, and they then refuse the store.
FORMAT = 2


class MigrationState(StrEnum):
    APPLIED = "applied"
    PENDING = "pending"
    HALF_APPLIED = "half-applied"
    CHANGED = "changed"  # since it was applied
    NEWER = "newer"  # from a later release


@dataclass(frozen=True, slots=True)
class Standing:
    """How far a keyspace is with one migration."""

    name: str
    state: MigrationState
    done: int
    statements: int


@dataclass(frozen=True, slots=True)
class MigrationRecord:
    name: str
    checksum: str
    statements: int
    done: int
    done_checksum: str


@dataclass(frozen=True, slots=True)
class History:
    format: int | None
    records: dict[int, MigrationRecord]

    def standing(self, migration: Migration) -> Standing:
        record = self.records.get(migration.number)
        if record is None:
            return Standing(migration.name, MigrationState.PENDING, 0, len(migration.statements))
        if record.done == record.statements:
            state = (
                MigrationState.APPLIED
                if record.checksum == migration.checksum
                else MigrationState.CHANGED
            )
        elif record.done_checksum == migration.checksum_of_first(record.done):
            # The rest may differ: that is how a statement that Cassandra refused is mended.
            state = MigrationState.HALF_APPLIED
        else:
            state = MigrationState.CHANGED
        return Standing(migration.name, state, record.done, len(migration.statements))


def read(session: Session, keyspace: str) -> History:
    """Refuses a store of a newer format, before anything can be done to it."""
    try:
        rows = execute(
            session,
            "SELECT format, number, name, checksum, statements, done, done_checksum "
            f"FROM {_table(keyspace)} WHERE id = 0",
        )
    except InvalidRequest:  # no such keyspace or table
        rows = []
    found = rows[0][0] if rows else None
    _refuse_newer(keyspace, found)
    return History(found, {row[1]: MigrationRecord(*row[2:]) for row in rows if row[1] is not None})


def require_known_format(session: Session, keyspace: str) -> None:
    """On the word of one replica, for work that must go on without a quorum."""
    cql = f"SELECT format FROM {_table(keyspace)} WHERE id = 0 LIMIT 1"
    for (found,) in session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ONE)):
        _refuse_newer(keyspace, found)


def create(session: Session, keyspace: str) -> None:
    change_schema(
        session,
        f"""CREATE TABLE IF NOT EXISTS {_table(keyspace)} (
            id int, format int STATIC, number int, name text, checksum text,
            statements int, done int, done_checksum text,
            PRIMARY KEY (id, number)
        ) WITH comment = 'The format of the store, and how far each migration has come'""",
    )


def record(session: Session, keyspace: str, migration: Migration, done: int) -> None:
    execute(
        session,
        f"INSERT INTO {_table(keyspace)} "
        "(id, format, number, name, checksum, statements, done, done_checksum) "
        "VALUES (0, %s, %s, %s, %s, %s, %s, %s)",
        FORMAT,
        migration.number,
        migration.name,
        migration.checksum,
        len(migration.statements),
        done,
        migration.checksum_of_first(done),
    )


def _refuse_newer(keyspace: str, found: int | None) -> None:
    if found is not None and found > FORMAT:
        raise MailstoreError(
            f"Keyspace {keyspace} has format {found}, and this release reads up to {FORMAT}: "
            "upgrade mailstore"
        )


def _table(keyspace: str) -> str:
    return f'"{keyspace}".schema_history'
