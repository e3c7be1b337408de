"""What was asked of one account, and what came of it.

Every request is repeated until it is answered, as a mail server repeats a delivery. So nothing is
left in doubt, and there is exactly one right end.
"""

from enum import StrEnum

from msgspec import Struct

SORTED = "Sorted"  # the folder that the script makes


class Filter(StrEnum):
    RULE = "rule"  # archives, stars and forwards
    SCRIPT = "script"  # files into `SORTED`, marks as read and redirects

    @property
    def target(self) -> str:
        return f"{self}@example.org"


class Letter(Struct, frozen=True):
    """It was delivered while the account was on vacation."""

    subject: str
    message_id: str
    sender: str
    filter: Filter


class Snooze(Struct, frozen=True):
    """Of a message that had been read. Waking makes it unread."""

    subject: str
    read_again: bool  # it was seen awake, and marked as read


class Scheduled(Struct, frozen=True):
    subject: str
    recipient: str  # of no other message
    cancelled: bool


class Kept(Struct, frozen=True):
    subject: str
    folder: str  # the id of a built-in one, or else its name
    seen: bool = False
    starred: bool = False


class Post(Struct, frozen=True):
    """One outgoing message for one recipient."""

    recipient: str
    message_id: str


class Asked(Struct):
    letters: list[Letter] = []
    snoozes: list[Snooze] = []
    scheduled: list[Scheduled] = []
    unexpected: list[str] = []


class AutomaticHistory(Struct, frozen=True):
    asked: Asked
    kept: list[Kept]
    queued: list[Post]  # by the account's send tasks
    relayed: list[Post]  # by what the relay accepted
    differences: list[str] = []  # what `check` found
