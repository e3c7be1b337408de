"""A process's transactions and checkpoints.

SQLite up to 3.51.2 can lose commits if one connection begins a checkpoint while another starts the
log over (sqlite.org/wal.html, "The WAL-Reset Bug"). Only the holder of the write lock can start the
log over, so every checkpoint here runs while this writer holds that lock. A connection cannot
checkpoint within its own transaction, so a second one does it. The checkpoint modes that take the
lock themselves would not do: they go on without it when it is busy.
"""

import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mailstore.engines.sqlite import sql
from mailstore.engines.sqlite.calls import Call, code_of, lacks_room, unavailable
from mailstore.engines.sqlite.database import LOG_BYTES, connect
from mailstore.engines.sqlite.reserve import LEAST, MIB, MOST, DiskUsage, Reserve
from mailstore.errors import DiskFull, OutcomeUnknown
from mailstore.schema.tables import TABLES

SWEEP_ROWS = 2000

# The reserve goes out in steps, because another program may take whatever is free.
_LOANS = (0, MIB, 8 * MIB, MOST, MOST)
_LOAN_PAUSE = 0.005  # for readers to leave the log, which cannot start over under them
# With room to spare, the disk is measured only this often, or after this much new data.
_MEASURE_SECONDS = 0.1
_MEASURE_BYTES = LEAST // 8

log = logging.getLogger(__name__)


class Writer:
    """For one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._reserve = Reserve(path)
        self._db = connect(path)
        self._checkpointer = connect(path)
        self._measure_at = 0.0
        self._unmeasured = 0
        self._usage: DiskUsage | None = None  # as last measured, until `tidy` has acted on it
        self.has_failed = False  # its last change found no room, even with the reserve

    def close(self) -> None:
        self._checkpointer.close()
        self._db.close()

    def commit(self, calls: Sequence[Call]) -> list[Any]:
        """Runs the calls in one transaction. One that fails does not fail the rest."""
        try:
            self._db.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            return [unavailable(error) for _ in calls]
        try:
            return self._conclude(calls)
        except _Failed as failure:
            error_of_call = failure.error
        except OutcomeUnknown as error:
            return [OutcomeUnknown(str(error)) for _ in calls]
        if len(calls) > 1:
            return [self.commit([call])[0] for call in calls]
        if isinstance(error_of_call, DiskFull) and not isinstance(error_of_call, _Reserved):
            return [self._commit_on_loan(calls[0])]
        return [error_of_call]

    def tidy(self) -> None:
        """Checkpoints a long log, and fills the reserve. No caller waits for this."""
        usage, self._usage = self._usage, None
        if usage is None or (usage.log <= LOG_BYTES and usage.held >= usage.to_hold):
            return
        try:
            with self._write_lock():
                if self._reserve.usage(self._db).log > LOG_BYTES:
                    self._checkpoint()
                self._reserve.hold(self._reserve.usage(self._db).to_hold)
        except (sqlite3.Error, OSError) as error:
            log.warning("The store's log and reserve were not seen to: %s", error)

    def sweep(self) -> bool:
        """Deletes some expired rows, and says whether to rest."""
        call = Call(_sweep, ())
        outcome = call.run(self._db)
        if isinstance(outcome, DiskFull):
            outcome = self._commit_on_loan(call)
        with suppress(sqlite3.Error, OSError):
            self._measure()  # so that an idle store fills its reserve too
        if isinstance(outcome, Exception):
            log.warning("expired rows were not swept: %s", outcome)
            return True
        return bool(outcome < SWEEP_ROWS)

    def _conclude(self, calls: Sequence[Call]) -> list[Any]:
        """Ends the open transaction, by a commit or by raising."""
        db, new_bytes = self._db, sum(call.new_bytes for call in calls)
        self._unmeasured += new_bytes
        must_measure = self._unmeasured >= _MEASURE_BYTES or time.monotonic() >= self._measure_at
        changes, outcomes, is_committing = db.total_changes, [], False
        try:
            # Small mail is taken for exactly as long as the store calls itself ready.
            if must_measure and new_bytes and self._measure().spare < max(new_bytes - MIB, 0):
                raise _Failed(_Reserved())
            for call in calls:
                outcomes.append(outcome := call.run(db))
                if isinstance(outcome, Exception):
                    raise _Failed(outcome)
            if must_measure:
                usage = self._measure()
                if usage.held < usage.debt and not self._reserve.hold(usage.debt):
                    raise _Failed(DiskFull())
            is_committing = True
            db.commit()
        except (sqlite3.Error, OSError) as error:
            # Without room the commit's record was never written. After any other failure, such as
            # that of an fsync or of the log's index, it may have been.
            unwritten = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
            if is_committing and code_of(error) not in unwritten:
                if lacks_room(error):
                    self._reserve.release(MIB)  # for the caller's next try
                raise OutcomeUnknown(f"the embedded store failed to commit: {error}") from error
            raise _Failed(unavailable(error)) from error
        finally:
            with suppress(sqlite3.Error):
                db.rollback()
        if db.total_changes > changes:
            self.has_failed = False
        return outcomes

    def _measure(self) -> DiskUsage:
        usage = self._usage = self._reserve.usage(self._db)
        self._unmeasured = 0
        self._measure_at = time.monotonic() + _MEASURE_SECONDS * (usage.free > MOST)
        return usage

    def _commit_on_loan(self, call: Call) -> Any:
        """Tries a call that found no room again, on an empty log and ever more of the reserve."""
        db, self._measure_at = self._db, 0
        try:
            with self._without_wiping():
                for loan in _LOANS:
                    time.sleep(_LOAN_PAUSE * bool(loan))
                    try:
                        self._empty_log(shrink=loan == MOST)
                    except sqlite3.Error as error:
                        if not lacks_room(error):
                            raise
                    with self._write_lock():
                        usage = self._reserve.usage(db)
                        self._reserve.release(min(loan, max(usage.held - usage.debt, 0)))
                        try:
                            return self._conclude([call])[0]
                        except _Failed as failure:
                            if type(failure.error) is not DiskFull:
                                return failure.error
        except OutcomeUnknown as error:
            return error
        except (sqlite3.Error, OSError) as error:
            return unavailable(error)
        self.has_failed = True
        return DiskFull()

    def _empty_log(self, *, shrink: bool) -> None:
        with self._write_lock():
            self._checkpoint()
        if shrink:  # the first commit in a log cuts its file to the limit
            self._db.execute("PRAGMA journal_size_limit = 0")
            try:
                with self._write_lock():
                    touch(self._db)
                    self._db.commit()
            finally:
                self._db.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")

    def _checkpoint(self) -> None:
        """Needs the write lock."""
        usage = self._reserve.usage(self._db)
        if usage.debt > usage.free:
            self._reserve.release(usage.debt - usage.free)
        self._checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            self._db.rollback()

    @contextmanager
    def _without_wiping(self) -> Iterator[None]:
        """Some builds overwrite what is deleted, which takes as much room as it would give back."""
        ((usual,),) = self._db.execute("PRAGMA secure_delete").fetchall()
        if usual == 1:
            self._db.execute("PRAGMA secure_delete = FAST").fetchall()
        try:
            yield
        finally:
            if usual == 1:
                self._db.execute("PRAGMA secure_delete = ON").fetchall()


def _sweep(db: sqlite3.Connection) -> int:
    return max(sql.sweep(db, table, SWEEP_ROWS) for table in TABLES.values())


def touch(db: sqlite3.Connection) -> None:
    """The smallest write there is."""
    db.execute("INSERT OR REPLACE INTO _stamps VALUES ('', 'touch', random())")


class _Reserved(DiskFull):
    """There is room, but only in the reserve."""


class _Failed(Exception):
    """The transaction was rolled back."""

    def __init__(self, error: Exception) -> None:
        self.error = error
