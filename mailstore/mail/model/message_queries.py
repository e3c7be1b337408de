"""Asking a whole account for some of its messages, in some order, as JMAP does."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mailstore.mail.model.criteria import AllOf, Criteria, InFolder, InThread, Not, criteria_in
from mailstore.mail.model.orders import Order
from mailstore.mail.model.values import ALL, HIDDEN

# Of the search index. The last three are in the order of i;unicode-casemap.
Column = Literal[
    "received_at",
    "sent_at",
    "size",
    "sender",
    "recipient",
    "subject",
    "from_display",
    "to_display",
    "base_subject",
]

_VIEWS: dict[Column | Criteria, Order] = {
    "received_at": Order.DATE,
    "sender": Order.SENDER,
    "recipient": Order.RECIPIENT,
    "subject": Order.SUBJECT,
    "size": Order.SIZE,
}


class Comparator(NamedTuple):
    by: Column | Criteria  # messages that meet the criteria come after those that do not
    is_ascending: bool


NEWEST_FIRST = Comparator("received_at", False)


class ViewChoice(NamedTuple):
    collection: int
    order: Order
    mirrored: bool


@dataclass(frozen=True, slots=True)
class MessageQuery:
    criteria: Criteria
    comparators: tuple[Comparator, ...] = ()
    collapses_threads: bool = False  # to the first message of each

    @property
    def required(self) -> list[Criteria]:
        """What each result must meet."""
        return _conjuncts(self.criteria)

    @property
    def looks_across_threads(self) -> bool:
        """Whether what a message's thread holds decides its place, beyond collapsing."""
        asked = [self.criteria, *(by for by, _ in self.comparators if not isinstance(by, str))]
        return any(isinstance(each, InThread) for each in criteria_in(AllOf(tuple(asked))))

    def view(self) -> ViewChoice | None:
        """The one that holds just these results, so that a page of them needs no search."""
        first, *ties = self.comparators or [NEWEST_FIRST]
        collection, order = self._collection(), _VIEWS.get(first.by)
        if collection is None or order is None:
            return None
        mirrored = first.is_ascending != order.is_text
        if ties not in ([], [NEWEST_FIRST._replace(is_ascending=mirrored)]):
            return None
        if not self.collapses_threads:
            return ViewChoice(collection, order, mirrored)
        return ViewChoice(collection, Order.CONVERSATION, False) if first == NEWEST_FIRST else None

    def _collection(self) -> int | None:
        match self.required:
            case [InFolder(folder)]:
                return folder
        return ALL if {*self.required} == {Not(InFolder(each)) for each in HIDDEN} else None


def _conjuncts(criteria: Criteria) -> list[Criteria]:
    if isinstance(criteria, AllOf):
        return [each for part in criteria.parts for each in _conjuncts(part)]
    return [criteria]
