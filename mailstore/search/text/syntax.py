"""A query once it has been read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from mailstore.search.text.tokens import Field


@dataclass(frozen=True, slots=True)
class Word:
    text: bytes
    prefix: bool = False
    offset: int = 0  # from the first word of its phrase


@dataclass(frozen=True, slots=True)
class Phrase:
    """One word, or several in a row."""

    words: tuple[Word, ...]
    field: Field | None = None
    typed: str = ""  # what a snippet should mark


@dataclass(frozen=True, slots=True)
class Me:
    """Any of the account's addresses."""

    field: Field


@dataclass(frozen=True, slots=True)
class In:
    collection: str  # an id or a name
    tag: bool = False  # which is meant, if a folder and a tag have that name
    span: tuple[int, int] | None = field(default=None, compare=False)  # where the name was typed


@dataclass(frozen=True, slots=True)
class Unread:
    pass


@dataclass(frozen=True, slots=True)
class Flagged:
    flag: Literal["answered", "draft"]


@dataclass(frozen=True, slots=True)
class Compare:
    """The messages whose value is at least `bound`, or else those where it is below."""

    column: Literal["received_at", "size"]
    bound: int
    at_least: bool
    is_relative: bool = False  # `bound` was reckoned from the time of asking


@dataclass(frozen=True, slots=True)
class Not:
    part: "Query"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Query", ...]


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Query", ...]


Condition = Phrase | Me | In | Unread | Flagged | Compare
Query = Condition | Not | And | Or

EVERYTHING = And(())
NOTHING = Or(())
ANYWHERE = "anywhere"  # in place of a collection


def conditions(query: Query, wanted: bool = True) -> Iterator[tuple[Condition, bool]]:
    """Each condition, and whether it is asked for rather than ruled out."""
    match query:
        case Not(part):
            yield from conditions(part, not wanted)
        case And(parts) | Or(parts):
            for part in parts:
                yield from conditions(part, wanted)
        case _:
            yield query, wanted
