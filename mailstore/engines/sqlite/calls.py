"""A call of the port, on its way to one of the engine's threads."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mailstore.engines.rows import UNFIT
from mailstore.errors import DiskFull, InvalidRequest, Unavailable

# A disk quota, or a limit on the size of files, shows as a failed write.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


@dataclass(frozen=True, slots=True)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    new_bytes: int = 0  # of mail, uploads and index, for which the reserve is not meant

    def run(self, db: sqlite3.Connection) -> Any:
        """The result, or the exception that the caller should get."""
        try:
            return self.function(db, *self.arguments)
        except (OverflowError, UnicodeEncodeError):
            return InvalidRequest(UNFIT)
        except sqlite3.ProgrammingError as error:
            return error
        except (sqlite3.DatabaseError, OSError) as error:
            return unavailable(error)
        except Exception as error:
            return error


def code_of(error: Exception) -> int | None:
    return getattr(error, "sqlite_errorcode", None)


def lacks_room(error: Exception) -> bool:
    return code_of(error) in _NO_ROOM


def unavailable(error: Exception) -> Unavailable:
    return DiskFull() if lacks_room(error) else Unavailable(f"the embedded store failed: {error}")
