"""Where a page of a list starts, and what it holds."""

from dataclasses import dataclass
from typing import NamedTuple

from mailstore.mail.model.cursors import Cursor


class Anchor(NamedTuple):
    number: int | None  # None for an id that names nothing
    offset: int


class Seek(NamedTuple):
    """The keys in [low, high) are those of the date, letters or size that is sought."""

    low: bytes
    high: bytes
    offset: int = 0


Start = int | Cursor | Anchor | Seek


@dataclass(frozen=True, slots=True)
class Page:
    keys: list[bytes]  # as they are to be shown
    total: int
    position: int
    next: Cursor | None
    previous: Cursor | None
    anchor_position: int | None = None

    def holds(self, sought: Seek) -> bool:
        return any(sought.low <= key < sought.high for key in self.keys)
