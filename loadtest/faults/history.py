"""What happened in a trial.

A write does one deed to one message, which no other write does and none undoes. So a row says by
itself which writes it has seen, and the judge needs no search for an order that explains it.
"""

from enum import StrEnum

from msgspec import Struct


class Deed(StrEnum):
    ADDED = "added"
    SEEN = "seen"
    STARRED = "starred"
    ANSWERED = "answered"
    ARCHIVED = "archived"
    DESTROYED = "destroyed"


class Write(Struct, frozen=True, array_like=True):
    subject: str  # no two messages share one
    deed: Deed

    def __str__(self) -> str:
        return f"'{self.subject} {self.deed}'"


class Row(Struct, frozen=True, array_like=True):
    id: str
    subject: str
    deeds: tuple[Deed, ...]


class Outcome(StrEnum):
    DONE = "done"
    PARKED = "parked"  # 202, or 250 from a server that may defer
    REFUSED = "refused"  # `unavailable`
    UNSENT = "unsent"  # the server was not listening
    UNKNOWN = "unknown"  # `outcome_unknown`, or no answer
    NOT_FOUND = "not found"
    UNEXPECTED = "unexpected"


class Answer(Struct, frozen=True, omit_defaults=True):
    outcome: Outcome
    text: str = ""  # the status, and what came with a failure
    state: str | None = None
    rows: tuple[Row, ...] = ()
    task: str | None = None

    @property
    def seq(self) -> int | None:
        return None if self.state is None else int(self.state.partition("-")[2])


class Exchange(Struct, frozen=True, omit_defaults=True):
    """A request and its answer. A repeat is another exchange with the same `write`."""

    write: Write | None  # None reads the list of all messages
    level: str
    began: float
    ended: float
    answer: Answer
    server: int = 0
    by_lmtp: bool = False
    has_key: bool = False
    min_state: str | None = None


class Counts(Struct, frozen=True):
    total: int
    unread: int


class History(Struct, frozen=True):
    """Of one account."""

    exchanges: list[Exchange]
    last: Exchange  # a read after the healing, once deferred writes have had their time
    counts: dict[str, Counts]  # by collection, at the state of `last`
    differences: list[str]  # what `check` found then
    garbled: list[str] = []  # the messages of `last` whose bytes could not be read back


class Injury(Struct, frozen=True):
    fault: str
    began: float
    ended: float
