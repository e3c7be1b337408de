"""Stores as released versions wrote them, one folder for each format. They are never edited.

Format 1 was written by commit f4e76aa on each engine, and has three accounts:

- ada has nested folders, a tag, threads, imported mail, a body of two chunks, a draft with a file,
  aliases, a password of six characters, and two tokens;
- ben has a selection and a send, as tasks that no worker has begun;
- cat has three deferred writes, and a commit whose batch never went out.

`mailstore.sqlite3` is the embedded store's file, `cassandra.json` is a statement for every cell of
the keyspace with its timestamp, and `*-answers.json` is what that version answered.
"""

import json
import lzma
import secrets
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

from cassandra.concurrent import execute_concurrent

from mailstore.schema.migrate import migrate
from mailstore.schema.migrations import shipped
from tests.support.stores import SCHEMA_SECONDS

FORMAT_1 = Path(__file__).parent / "1"
FORMAT_1_MIGRATIONS = 6


def _read(name):
    return lzma.decompress((FORMAT_1 / f"{name}.xz").read_bytes())


def answers(engine):
    return json.loads(_read(f"{engine}-answers.json"))


def embedded(directory):
    """Rows that expire get the time that they had left when they were frozen."""
    directory.mkdir()
    path = directory / "mailstore.sqlite3"
    path.write_bytes(_read("mailstore.sqlite3"))
    age = time.time() - answers("sqlite")["frozen_at"]
    with closing(sqlite3.connect(path)) as connection, connection:
        expiring = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE '%_expires%'"
        for (table,) in connection.execute(expiring).fetchall():
            connection.execute(f'UPDATE "{table}" SET _expires = _expires + ?', [age])
    return str(directory)


@contextmanager
def keyspace(session):
    name = f"frozen_{secrets.token_hex(4)}"
    migrate(session, name, migrations=shipped()[:FORMAT_1_MIGRATIONS])
    try:
        session.execute(f"UPDATE {name}.schema_history SET format = 1 WHERE id = 0")
        statements = json.loads(_read("cassandra.json"))
        execute_concurrent(session, [(s.replace("{keyspace}", name, 1), ()) for s in statements])
        yield name
    finally:
        session.execute(f"DROP KEYSPACE {name}", timeout=SCHEMA_SECONDS)
