"""Asking a folder for some of its messages, in some order, as IMAP and JMAP do.

Unlike the query language of the REST API, all but `HasWords` match substrings and not words.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyroaring import AbstractBitMap

Mark = Literal["seen", "starred", "answered", "deleted", "draft"]
# `sent_day` is the ordinal of the Date field's day in its own zone, or 0 if there is none.
Quantity = Literal["modseq", "received_at", "sent_day", "size", "crlf_size"]


@dataclass(frozen=True, slots=True, eq=False)
class Among:
    uids: AbstractBitMap


@dataclass(frozen=True, slots=True)
class Marked:
    mark: Mark


@dataclass(frozen=True, slots=True)
class HasKeyword:
    collection: int


@dataclass(frozen=True, slots=True)
class Between:
    """Both ends are included."""

    quantity: Quantity
    least: int | None = None
    most: int | None = None


@dataclass(frozen=True, slots=True)
class FieldHolds:
    """Every field of that name holds the empty text."""

    name: str  # in lower case
    text: str


@dataclass(frozen=True, slots=True)
class BodyHolds:
    text: str
    or_header: bool = False


@dataclass(frozen=True, slots=True)
class HasWords:
    """In a row, anywhere that the query language looks."""

    text: str


@dataclass(frozen=True, slots=True)
class HasAttachment:
    pass


@dataclass(frozen=True, slots=True)
class InFolder:
    folder: int


@dataclass(frozen=True, slots=True)
class InThread:
    """Some message of its thread meets the criteria."""

    part: "Criteria"


@dataclass(frozen=True, slots=True)
class Not:
    part: "Criteria"


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Criteria", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Criteria", ...]


Substring = FieldHolds | BodyHolds
Criterion = (
    Among
    | Marked
    | HasKeyword
    | Between
    | Substring
    | HasWords
    | HasAttachment
    | InFolder
    | InThread
)
Criteria = Criterion | Not | AllOf | AnyOf

EVERYTHING = AllOf(())
NOTHING = AnyOf(())


class SortKey(Enum):
    """Those of RFC 5256 and RFC 5957, each with its column in the search index."""

    ARRIVAL = "received_at"
    DATE = "sent_at"
    SIZE = "crlf_size"
    SUBJECT = "base_subject"
    FROM = "from_mailbox"
    TO = "to_mailbox"
    CC = "cc_mailbox"
    DISPLAYFROM = "from_display"
    DISPLAYTO = "to_display"


class Sorting(NamedTuple):
    key: SortKey
    reverse: bool = False


class Threading(Enum):
    """The algorithms of RFC 5256."""

    ORDEREDSUBJECT = "orderedsubject"
    REFERENCES = "references"


class Found(NamedTuple):
    """Messages in the order asked for."""

    uids: NDArray[np.uint32]
    modseqs: NDArray[np.uint64]


class Forest(NamedTuple):
    """Threads, depth first: each message is followed by all that descend from it."""

    uids: NDArray[np.uint32]  # 0 stands for a missing message that began a thread
    parents: NDArray[np.int64]  # places in `uids`; -1 for the first of a thread


def criteria_in(criteria: Criteria) -> list[Criterion]:
    """Each distinct one."""
    match criteria:
        case Not(part):
            return criteria_in(part)
        case AllOf(parts) | AnyOf(parts):
            return list(dict.fromkeys(each for part in parts for each in criteria_in(part)))
        case _:
            return [criteria]
