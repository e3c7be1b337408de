"""What the IMAP clients of one account did and saw.

A message is appended to the inbox, and is changed only there. Each deed is tried on it at most
once, and none is undone. So it enters a folder at most once, and its flags only grow.
"""

from enum import StrEnum

from msgspec import Struct

from loadtest.faults.history import Outcome

INBOX, COPIES, MOVED = FOLDERS = ("INBOX", "Archive", "Trash")


class Deed(StrEnum):
    APPEND = "APPEND"
    COPY = "COPY"
    MOVE = "MOVE"
    EXPUNGE = "EXPUNGE"
    # Each of these is a STORE.
    SEEN = "\\Seen"
    FLAGGED = "\\Flagged"
    DELETED = "\\Deleted"
    KEYWORD = "Holiday"


FLAGS = (Deed.SEEN, Deed.FLAGGED, Deed.DELETED, Deed.KEYWORD)
TARGETS = {Deed.APPEND: INBOX, Deed.COPY: COPIES, Deed.MOVE: MOVED}


class Change(Struct, frozen=True, omit_defaults=True):
    subject: str  # no two appended messages share one
    deed: Deed
    began: float
    ended: float
    outcome: Outcome
    text: str = ""  # of a failure
    uid_validity: int = 0  # these two are from APPENDUID or COPYUID, if it placed a message
    uid: int = 0


class Row(Struct, frozen=True, array_like=True):
    uid: int
    subject: str
    modseq: int
    flags: frozenset[str] = frozenset()


class Look(Struct, frozen=True, omit_defaults=True):
    """A SELECT, and a FETCH of every message. The folder may change between the two."""

    folder: str
    began: float
    ended: float
    outcome: Outcome
    text: str = ""
    uid_validity: int = 0
    uid_next: int = 0
    highest_modseq: int = 0
    rows: tuple[Row, ...] = ()


class ImapHistory(Struct, frozen=True):
    changes: list[Change]
    looks: list[Look]
    last: list[Look]  # at each folder, after the healing
    differences: list[str]  # what `check` found then
