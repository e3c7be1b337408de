"""Whether a query matches one message that is only now being delivered.

It must agree with `matching`, so it takes the same tokens, and finds phrases in them as the tail of
the index does. But it makes only the tokens that it needs: the cheap parts of a query are tried
first, and most mail never has its body split into words for a rule about its sender.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from mailstore.mail.model.facts import collections_of, sets_of
from mailstore.mail.model.values import ALL, HIDDEN, MessageState
from mailstore.mime.message import Mail
from mailstore.search.query.matching import looks_in_files, reach, words_for
from mailstore.search.storage.tail import finder
from mailstore.search.text import tokens, words
from mailstore.search.text.syntax import (
    ANYWHERE,
    And,
    Compare,
    Flagged,
    In,
    Me,
    Not,
    Or,
    Phrase,
    Query,
    Unread,
    conditions,
)
from mailstore.search.text.tokens import Field


class NeedsFiles(Exception):
    """The answer turns on the text of attachments. Set `files`, and ask again."""


class NeedsTwins(Exception):
    """It turns on the account's addresses in alias domains. Set `twins`, and ask again."""


@dataclass(slots=True)
class Candidate:
    """A message, with as much as has been learned of it."""

    mail: Mail
    size: int
    received_at: int
    addresses: tuple[str, ...]  # for `me`
    twins: tuple[str, ...] | None = None
    files: bytes | None = None  # the tokens of its attachments' texts
    fields: bytes = b""  # tokens, once they are made
    text: bytes = b""  # those, and the tokens of its body

    def read_fields(self) -> bytes:
        self.fields = tokens.tokenise_fields(self.mail) or self._read_whole()
        return self.fields

    def read_text(self) -> bytes:
        fields = self.fields or self.read_fields()
        if not self.text:
            body = tokens.tokenise_body(self.mail)
            self.text = fields + body[1:] if body else self._read_whole()
        return self.text

    def read_files(self) -> bytes:
        if tokens.has_document(self.fields):
            raise NeedsFiles
        self.files = b""
        return self.files

    def _read_whole(self) -> bytes:
        self.text = tokens.tokenise(self.mail)
        return self.text


Test = Callable[[Candidate, MessageState], bool]


def compiled(query: Query, sets: Mapping[In, Sequence[int]]) -> Test:
    """As a search of `all`. `sets` are the collections that each name stands for."""
    test, reached = _test(query, sets), set(reach(query, ALL))

    def matches(message: Candidate, state: MessageState) -> bool:
        if state.folder in HIDDEN and reached.isdisjoint(collections_of(state)):
            return False
        return test(message, state)

    return matches


def _test(query: Query, sets: Mapping[In, Sequence[int]]) -> Test:
    match query:
        case Not(part):
            test = _test(part, sets)
            return lambda message, state: not test(message, state)
        case And(parts) | Or(parts):
            tests = [_test(part, sets) for part in sorted(parts, key=_cost)]
            return _until(isinstance(query, Or), tests)
        case Phrase():
            return _in_text(query) if looks_in_files(query) else _in_fields(query)
        case Me(field):
            return lambda message, state: _is_addressed(message, field)
        case In(name) if name == ANYWHERE:
            return lambda message, state: True
        case In():
            meant = set(sets[query])
            return lambda message, state: not meant.isdisjoint(sets_of(state))
        case Unread():
            return lambda message, state: not state.seen
        case Flagged(flag):
            return lambda message, state: getattr(state, flag)
        case Compare(_, _, at_least, is_relative=True):  # it has only just come
            return lambda message, state: at_least
        case Compare(column, bound, at_least):
            return lambda message, state: (getattr(message, column) >= bound) == at_least


def _cost(query: Query) -> int:
    asked = (condition for condition, _ in conditions(query))
    return max((isinstance(c, Phrase | Me) + looks_in_files(c) for c in asked), default=0)


def _until(decisive: bool, tests: Sequence[Test]) -> Test:
    def test(message: Candidate, state: MessageState) -> bool:
        for part in tests:
            if part(message, state) is decisive:
                return decisive
        return not decisive

    return test


def _in_fields(phrase: Phrase) -> Test:
    first, search = finder(phrase)

    def test(message: Candidate, state: MessageState) -> bool:
        fields = message.fields or message.read_fields()
        return first in fields and search(fields) is not None

    return test


def _in_text(phrase: Phrase) -> Test:
    first, search = finder(phrase)

    def test(message: Candidate, state: MessageState) -> bool:
        text = message.text or message.read_text()
        if first in text and search(text):
            return True
        files = message.read_files() if message.files is None else message.files
        return first in files and search(files) is not None

    return test


def _is_addressed(message: Candidate, field: Field) -> bool:
    fields = message.fields or message.read_fields()
    whole, local_parts = _terms_of(message.addresses + (message.twins or ()), field)
    if any(term in fields for term in whole):
        return True
    # A twin differs only in its domain, so most mail needs no look-up to rule them out.
    if message.twins is None and any(term in fields for term in local_parts):
        raise NeedsTwins
    return False


@lru_cache(maxsize=1024)
def _terms_of(addresses: tuple[str, ...], field: Field) -> tuple[list[bytes], list[bytes]]:
    """Those of the whole addresses, and of the first word before each `@`."""
    end = tokens.MARK + field.value + b" "
    firsts = (words.split(address.rpartition("@")[0])[:1] for address in addresses)
    return (
        [b" " + word.text + end for word in words_for(addresses)],
        [b"".join(first) + end for first in firsts],
    )
