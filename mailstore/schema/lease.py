"""The lease that keeps two runs of the migrations apart.

It is a row that expires, taken by compare-and-set. A thread renews it while the run lives, so a
killed run is out of the way within seconds however long a live one takes.
"""

import logging
import os
import secrets
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from cassandra import WriteTimeout
from cassandra.cluster import Session

from mailstore.errors import Conflict
from mailstore.retrying import Backoff
from mailstore.schema.statements import FAILURES, change_schema, execute

SECONDS = 8

_TABLE_IDS = uuid.UUID("6d0c5c0e-6f0b-4c5f-9d53-0f1f7a3b8e21")

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class MigrationLease:
    session: Session
    table: str
    holder: str

    def renew(self) -> None:
        """Also call this before each step: a run that was suspended may have been replaced."""
        cql = f"UPDATE {self.table} USING TTL {SECONDS} SET holder = %s WHERE id = 0 IF holder = %s"
        if not _swap(self.session, cql, self.holder, self.holder)[0]:
            raise Conflict("This run was held up and lost its lease: run `mailstore migrate` again")


@contextmanager
def leased(session: Session, keyspace: str) -> Iterator[MigrationLease]:
    """Waits for as long as another run lives."""
    holder = f"process {os.getpid()} on {socket.gethostname()} (run {secrets.token_hex(4)})"
    lease = MigrationLease(session, f'"{keyspace}".schema_lease', holder)
    # No lease guards the making of this table. Two nodes that make it at once would each give
    # it a random id, and never agree; with the id given, both make the same table.
    change_schema(
        session,
        f"CREATE TABLE IF NOT EXISTS {lease.table} (id int PRIMARY KEY, holder text) "
        f"WITH ID = {uuid.uuid5(_TABLE_IDS, keyspace)} "
        "AND comment = 'The run that is applying migrations, if any'",
    )
    _take(lease)
    over = threading.Event()
    keeper = threading.Thread(target=_keep, args=(lease, over), daemon=True)
    keeper.start()
    try:
        yield lease
    finally:
        over.set()
        keeper.join()
        with suppress(*FAILURES):  # it expires anyway
            execute(session, f"DELETE FROM {lease.table} WHERE id = 0 IF holder = %s", holder)


def _take(lease: MigrationLease) -> None:
    cql = f"UPDATE {lease.table} USING TTL {SECONDS} SET holder = %s WHERE id = 0 IF holder = NULL"
    awaited = None
    while True:
        applied, *others = _swap(lease.session, cql, lease.holder)
        if applied or others == [lease.holder]:
            return
        if others != awaited:
            log.info("Waiting for %s, which is migrating", *others)
        awaited = others
        time.sleep(0.5)


def _swap(session: Session, cql: str, *values: str) -> Any:
    """Contention, or nodes that are busy with a change of schema, can time it out.

    If the write took effect all the same, the next try shows it.
    """
    backoff = Backoff()
    while True:
        try:
            return execute(session, cql, *values)[0]
        except WriteTimeout:
            if (pause := backoff.undecided()) is None:
                raise
            time.sleep(pause)


def _keep(lease: MigrationLease, over: threading.Event) -> None:
    while not over.wait(SECONDS / 4):
        with suppress(Conflict, *FAILURES):  # the run finds out before its next step
            lease.renew()
