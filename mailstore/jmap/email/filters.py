"""The filter and the sort of a query for messages (RFC 8621 section 4.4)."""

import math
import re
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from mailstore.jmap.call import Call
from mailstore.jmap.errors import invalid_arguments
from mailstore.jmap.limits import MAX_CONDITIONS
from mailstore.jmap.standard import querying
from mailstore.jmap.standard.querying import Operator, Selection, unsupported_filter
from mailstore.jmap.values import Date, UnsignedInt, arguments_as
from mailstore.mail.model import criteria as c
from mailstore.mail.model.criteria import Criteria
from mailstore.mail.model.keywords import SYSTEM_KEYWORDS
from mailstore.mail.model.message_queries import Column, Comparator, MessageQuery
from mailstore.mail.model.values import ALL, STARRED
from mailstore.service import folders

# By default, and under i;unicode-casemap.
_COLUMNS: dict[str, tuple[Column, Column]] = {
    "receivedAt": ("received_at", "received_at"),
    "sentAt": ("sent_at", "sent_at"),
    "size": ("size", "size"),
    "from": ("sender", "from_display"),
    "to": ("recipient", "to_display"),
    "subject": ("subject", "base_subject"),
}
_BY_KEYWORD: dict[str, Callable[[Criteria], Criteria]] = {
    "hasKeyword": lambda has: has,
    "someInThreadHaveKeyword": c.InThread,
    "allInThreadHaveKeyword": lambda has: c.Not(c.InThread(c.Not(has))),
    "noneInThreadHaveKeyword": lambda has: c.Not(c.InThread(has)),
    "notKeyword": c.Not,
}
SORT_OPTIONS = [*_COLUMNS, *list(_BY_KEYWORD)[:3]]

_Text = Annotated[str, msgspec.Meta(max_length=2000)]
_NameAndText = Annotated[list[_Text], msgspec.Meta(min_length=1, max_length=2)]
_TERM = re.compile(r"""(["'])((?>\\.|(?!\1).)*+)\1(?!\S)|(\S+)""", re.DOTALL)
_ESCAPE = re.compile(r"""\\(["'\\])""")


async def query_for(call: Call, selection: Selection, collapses_threads: bool) -> MessageQuery:
    """The account's own keywords are looked up only if one is named."""
    reader = _Reader(call, {})
    query = reader.query(selection, collapses_threads)
    if not reader.names_keywords:
        return query
    known = (await folders.tree(call.access)).keywords
    numbers = {keyword.lower(): number for number, keyword in known.items()}
    return _Reader(call, numbers).query(selection, collapses_threads)


@dataclass(slots=True)
class _Reader:
    call: Call
    keywords: dict[str, int]
    names_keywords: bool = field(default=False, init=False)
    terms: int = field(default=0, init=False)

    def query(self, selection: Selection, collapses_threads: bool) -> MessageQuery:
        criteria = querying.fold(selection.filter, self._condition, _combined)
        comparators = map(self._comparator, selection.comparators(SORT_OPTIONS))
        return MessageQuery(criteria, tuple(comparators), collapses_threads)

    def _comparator(self, given: querying.Comparator) -> Comparator:
        if given.property in _COLUMNS:
            return Comparator(_COLUMNS[given.property][bool(given.collation)], given.is_ascending)
        if given.keyword is None:
            raise invalid_arguments(f"A sort by {given.property} needs a keyword.")
        return Comparator(self._condition(given.property, given.keyword), given.is_ascending)

    def _condition(self, name: str, value: Any) -> Criteria:
        if value is None:
            return c.EVERYTHING
        if name in _BY_KEYWORD:
            return _BY_KEYWORD[name](self._keyword(arguments_as(str, value).lower()))
        match name:
            case "inMailbox":
                return self._folder(arguments_as(str, value))
            case "inMailboxOtherThan":
                ids = self._counted(arguments_as(list[str], value))
                return c.AllOf(tuple(c.Not(self._folder(id)) for id in ids))
            case "before" | "after":
                at_or_after = c.Between(
                    "received_at", math.ceil(arguments_as(Date, value).timestamp())
                )
                return at_or_after if name == "after" else c.Not(at_or_after)
            case "minSize" | "maxSize":
                at_least = c.Between("size", arguments_as(UnsignedInt, value))
                return at_least if name == "minSize" else c.Not(at_least)
            case "hasAttachment":
                return c.HasAttachment() if arguments_as(bool, value) else c.Not(c.HasAttachment())
            case "text":
                return self._all_terms(value, c.HasWords)
            case "body":
                return self._all_terms(value, c.BodyHolds)
            case "from" | "to" | "cc" | "bcc" | "subject":
                return self._all_terms(value, lambda term: c.FieldHolds(name, term))
            case "header":
                field, *text = arguments_as(_NameAndText, value)
                return c.FieldHolds(field.lower(), "".join(text))
        raise unsupported_filter(f"There is no condition {name[:80]!r}.")

    def _keyword(self, keyword: str) -> Criteria:
        if keyword in SYSTEM_KEYWORDS:
            return c.Marked(SYSTEM_KEYWORDS[keyword])
        self.names_keywords = True
        return c.HasKeyword(self.keywords[keyword]) if keyword in self.keywords else c.NOTHING

    def _folder(self, id: str) -> Criteria:
        number = self.call.access.ids.find_collection(self.call.real_id(id))
        return c.NOTHING if number is None or number in (ALL, STARRED) else c.InFolder(number)

    def _all_terms(self, value: Any, criterion: Callable[[str], Criteria]) -> Criteria:
        """A term is a word or a quoted phrase. Bare punctuation counts only if it stands alone."""
        found = _TERM.findall(arguments_as(_Text, value))
        terms = [bare or _ESCAPE.sub(r"\1", quoted) for _, quoted, bare in found]
        worded = [term for term in terms if term.strip(string.punctuation)]
        return c.AllOf(tuple(map(criterion, self._counted(worded or terms))))

    def _counted(self, terms: list[str]) -> list[str]:
        self.terms += len(terms)
        if self.terms > MAX_CONDITIONS:
            raise unsupported_filter(f"A filter may have {MAX_CONDITIONS} words and mailboxes.")
        return terms


def _combined(operator: Operator, parts: list[Criteria]) -> Criteria:
    if operator == "OR":
        return c.AnyOf(tuple(parts))
    if operator == "NOT":
        return c.AllOf(tuple(map(c.Not, parts)))
    return parts[0] if len(parts) == 1 else c.AllOf(tuple(parts))
