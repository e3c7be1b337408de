"""A change to a message that speaks of sets of folders and keywords, as JMAP does."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Generic, TypeVar

from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mail.model.values import MAX_TAGS

T = TypeVar("T")


class NotOneFolder(InvalidRequest):
    def __init__(self, count: int) -> None:
        super().__init__("A message is in exactly one folder.")
        self.count = count


class TooManyTags(TooLarge):
    def __init__(self) -> None:
        super().__init__(f"A message may have at most {MAX_TAGS} tags.")


@dataclass(frozen=True, slots=True)
class SetChange(Generic[T]):
    only: frozenset[T] | None = None  # in place of all that the set had
    added: frozenset[T] = frozenset()
    removed: frozenset[T] = frozenset()

    @property
    def gained(self) -> frozenset[T]:
        return self.added.union(self.only or ())

    def applied_to(self, old: Set[T]) -> frozenset[T]:
        return self.added.union(old if self.only is None else self.only) - self.removed


@dataclass(frozen=True, slots=True)
class Revision:
    folders: SetChange[int]
    keywords: SetChange[str]  # in lower case
