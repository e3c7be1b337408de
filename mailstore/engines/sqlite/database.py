"""The store's file: opening it, and bringing its tables up to the declarations."""

import shlex
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from mailstore.engines.sqlite.calls import lacks_room
from mailstore.engines.sqlite.reserve import MIB, Reserve
from mailstore.errors import InvalidRequest, Unavailable
from mailstore.schema.table import Table
from mailstore.schema.tables import TABLES

FILE_NAME = "mailstore.sqlite3"
APPLICATION_ID = int.from_bytes(b"mail")
FORMAT = 2  # raised by a change that an older release must not read; an added table is not one
BUSY_SECONDS = 10.0  # how long to wait for another process's transaction
# `writer` checkpoints a log that outgrows this, and SQLite then cuts its file back to it.
LOG_BYTES = 32 << 20

_TYPES = {
    "bigint": "INTEGER",
    "blob": "BLOB",
    "boolean": "MAILSTORE_BOOLEAN",
    "int": "INTEGER",
    "text": "TEXT",
}
sqlite3.register_converter(_TYPES["boolean"], b"1".__eq__)


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=rw",
        uri=True,
        timeout=BUSY_SECONDS,
        isolation_level=None,
        detect_types=sqlite3.PARSE_DECLTYPES,
        cached_statements=1024,
        check_same_thread=False,
    )
    try:
        connection.executescript(
            f"""
            PRAGMA synchronous = FULL;
            PRAGMA fullfsync = ON;
            PRAGMA temp_store = MEMORY;
            PRAGMA cache_size = -16000;
            PRAGMA wal_autocheckpoint = 0;
            PRAGMA journal_size_limit = {LOG_BYTES};
            """
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def file_in(directory: Path) -> Path:
    return directory.expanduser().absolute() / FILE_NAME


def holds_store(directory: Path) -> bool:
    try:
        return file_in(directory).stat().st_size > 0
    except (FileNotFoundError, NotADirectoryError):
        return False


def is_of_earlier_format(directory: Path) -> bool:
    """Changes nothing, whereas opening the store shuts out the release that wrote it."""
    path = file_in(directory)
    try:
        with closing(connect(path)) as connection:
            _require_known_format(connection, path)
            return bool(connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT)
    except sqlite3.Error as error:
        raise Unavailable(f"cannot open the store {path}: {error}") from error


def require_store(directory: Path) -> None:
    if not holds_store(directory):
        place = str(file_in(directory).parent)
        raise InvalidRequest(
            f"There is no store at {place}. Check --store and MAILSTORE_STORE, or make one: "
            f"mailstore account add ADDRESS --store {shlex.quote(place)}"
        )


def set_up(directory: Path, *, create: bool) -> Path:
    """Completes the store in `directory`, or with `create` makes it, and returns its file."""
    path = file_in(directory)
    try:
        if create:
            _create(path)
        else:
            require_store(directory)
        try:
            _complete(path)
        except sqlite3.Error as error:
            if not lacks_room(error):
                raise
            Reserve(path).release(MIB)  # even to read, SQLite must make the index of its log
            _complete(path)
    except (FileExistsError, NotADirectoryError):
        raise InvalidRequest(f"the store {directory} is not a directory") from None
    except OSError as error:
        raise Unavailable(f"cannot open the store {directory}: {error.strerror}") from error
    except sqlite3.Error as error:
        raise Unavailable(f"cannot open the store {path}: {error}") from error
    return path


def _complete(path: Path) -> None:
    with closing(connect(path)) as connection:
        _require_known_format(connection, path)
        _use_wal(connection)
        if any(_missing(connection)):
            connection.execute("BEGIN IMMEDIATE")
            for statement in list(_missing(connection)):
                connection.execute(statement)
            connection.execute("COMMIT")


def _create(path: Path) -> None:
    """Makes a file that only the user can read; SQLite gives its side files the same mode."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Never opened if it exists: closing a descriptor drops the process's locks on the file.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)


def _require_known_format(connection: sqlite3.Connection, path: Path) -> None:
    application, version, objects = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and objects:
        raise InvalidRequest(f"{path} is not a mailstore database")
    if version > FORMAT:
        raise InvalidRequest(
            f"{path} has format {version}, and this release reads up to {FORMAT}: upgrade mailstore"
        )


def _use_wal(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this needs when two processes make a store at once."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _missing(connection: sqlite3.Connection) -> Iterator[str]:
    """The statements that would complete the file."""
    if not _columns(connection, "_stamps"):
        yield f"PRAGMA application_id = {APPLICATION_ID}"
        yield (
            "CREATE TABLE _stamps (account TEXT, call TEXT, stamp INTEGER,"
            " PRIMARY KEY (account, call)) WITHOUT ROWID"
        )
    if connection.execute("PRAGMA user_version").fetchone() != (FORMAT,):
        yield f"PRAGMA user_version = {FORMAT}"
    for table in TABLES.values():
        if present := _columns(connection, table.name):
            for name, kind in table.values.items():
                if name not in present:
                    yield f'ALTER TABLE "{table.name}" ADD COLUMN "{name}" {_TYPES[kind]}'
        else:
            yield from _creation(table)


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    return {
        name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])
    }


def _creation(table: Table) -> Iterator[str]:
    columns = [f'"{table.partition}" TEXT NOT NULL']
    columns += [f'"{name}" {_TYPES[kind]} NOT NULL' for name, kind in table.clustering.items()]
    columns += ["_expires REAL"]  # before the values, so that testing it reads no large one
    columns += [f'"{name}" {_TYPES[kind]}' for name, kind in table.values.items()]
    key = ", ".join(f'"{name}"' for name in (table.partition, *table.clustering))
    # Without a rowid, a search reads the whole of each row that it compares: only for small rows.
    layout = "" if "blob" in table.values.values() else "WITHOUT ROWID"
    yield f'CREATE TABLE "{table.name}" ({", ".join(columns)}, PRIMARY KEY ({key})) {layout}'
    yield (
        f'CREATE INDEX "_expiry_of_{table.name}" ON "{table.name}" (_expires)'
        " WHERE _expires IS NOT NULL"
    )
