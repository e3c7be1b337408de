"""One command, with a cursor from which its handler reads the arguments.

A reader takes exactly its own bytes, and raises `Bad` if they are not there. The handler takes the
spaces between them, and calls `end` before it does anything:

    name = command.space().astring()
    items = command.space().list_of(command.word)
    command.end()
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Self, TypeVar

from mailstore.imap.syntax import dates
from mailstore.imap.syntax.limits import MAX_NESTING
from mailstore.imap.syntax.sequences import SAVED, STAR, SequenceSet
from mailstore.imap.syntax.status import Bad
from mailstore.service.spool import Spool

T = TypeVar("T")

MAX_NUMBER = 2**32 - 1
MAX_NUMBER64 = 2**63 - 1

_ATOM = re.compile(rb'[^\x00-\x20\x7f-\xff(){%*"\\\]]+')
_FLAG = re.compile(rb"\\?" + _ATOM.pattern)
# Bytes past ASCII are not in the grammar here, but apps send them in passwords and searches.
_ASTRING = re.compile(rb'[^\x00-\x20\x7f(){%*"\\]+')
_PATTERN = re.compile(rb'[^\x00-\x20\x7f(){"\\]+')
_QUOTED = re.compile(rb'"((?>[^\x00\r\n"\\]++|\\["\\])*+)"')
_ESCAPED = re.compile(rb"\\(.)")
_LITERAL = re.compile(rb"\{(\d{1,20})\+?\}\r\n")
_NUMBER = re.compile(rb"\d{1,20}(?!\d)")
_SEQUENCE_SET = re.compile(rb"[\d*][\d*:,]*")
_RANGE = re.compile(rb"(\*|[1-9]\d{0,9})(?::(\*|[1-9]\d{0,9}))?")


class Command:
    def __init__(self, tag: bytes, text: bytes, messages: Spool) -> None:
        """`text` follows the tag. It holds its literals, but for an APPEND's `messages`."""
        self.tag, self.messages = tag, messages
        self._text, self._at, self._depth = text, 0, 0
        self.name = self.space().word()
        self.by_uid = self.name == "UID"
        if self.by_uid:
            self.name = f"UID {self.space().word()}"

    # Punctuation

    @property
    def at_end(self) -> bool:
        return self._at == len(self._text)

    @property
    def rest(self) -> bytes:
        return self._text[self._at :]

    def sees(self, *texts: bytes) -> bool:
        """Whether one of these, given in capitals, comes next in any case."""
        return any(self._text[self._at : self._at + len(text)].upper() == text for text in texts)

    def takes(self, text: bytes) -> bool:
        """Like `sees`, and moves past it."""
        if found := self.sees(text):
            self._at += len(text)
        return found

    def takes_word(self, word: str) -> bool:
        """Like `takes`, but only if that is the whole of the next atom."""
        found = _ATOM.match(self._text, self._at)
        return found is not None and found[0].upper() == word.encode() and self.takes(word.encode())

    def expect(self, text: bytes) -> Self:
        if not self.takes(text):
            raise self._expected("a space" if text == b" " else f"'{text.decode()}'")
        return self

    def space(self) -> Self:
        return self.expect(b" ")

    def end(self) -> None:
        if not self.at_end:
            raise self._expected("the end of the command")

    def match(self, pattern: re.Pattern[bytes], what: str) -> re.Match[bytes]:
        """For a piece of grammar that only one command has. `what` names it to the client."""
        found = pattern.match(self._text, self._at)
        if found is None:
            raise self._expected(what)
        self._at = found.end()
        return found

    # Words and strings

    def atom(self) -> str:
        return self.match(_ATOM, "a word")[0].decode()

    def word(self) -> str:
        """An atom whose case does not count, in capitals."""
        return self.atom().upper()

    def flag(self) -> str:
        return self.match(_FLAG, "a flag")[0].decode()

    def string(self) -> bytes:
        if not self.sees(b"{"):
            return _ESCAPED.sub(rb"\1", self.match(_QUOTED, "a string")[1])
        size = int(self.match(_LITERAL, "a literal")[1])
        data = self._text[self._at : self._at + size]
        if len(data) < size or b"\0" in data:
            raise self._expected("a literal without NUL")
        self._at += size
        return data

    def astring(self) -> bytes:
        return self.string() if self.sees(b'"', b"{") else self.match(_ASTRING, "a string")[0]

    def nstring(self) -> bytes | None:
        return None if self.takes_word("NIL") else self.string()

    def pattern(self) -> bytes:
        """A folder's name, which may hold wildcards."""
        return self.string() if self.sees(b'"', b"{") else self.match(_PATTERN, "a pattern")[0]

    def message_size(self) -> int:
        """Of a literal or a literal8 whose bytes are the next ones in `messages`."""
        self.takes(b"~")
        return int(self.match(_LITERAL, "a message as a literal")[1])

    # Numbers and dates

    def number(self, least: int = 0, most: int = MAX_NUMBER) -> int:
        number = int(self.match(_NUMBER, "a number")[0])
        if not least <= number <= most:
            raise Bad(f"{number} is not between {least} and {most}.")
        return number

    def number64(self) -> int:
        """A size or a modseq."""
        return self.number(0, MAX_NUMBER64)

    @property
    def at_sequence_set(self) -> bool:
        return self.sees(b"$") or _SEQUENCE_SET.match(self._text, self._at) is not None

    def sequence_set(self) -> SequenceSet:
        if self.takes(b"$"):
            return SAVED
        ranges = self.match(_SEQUENCE_SET, "a set of messages")[0].split(b",")
        return SequenceSet(tuple(map(_range, ranges)))

    def date(self) -> date:
        return dates.parse_date(self.astring())

    def date_time(self) -> int:
        return dates.parse_date_time(self.string())

    # Lists

    def several(self, read: Callable[[], T]) -> list[T]:
        """One or more, with a space between them."""
        items = [read()]
        while self.takes(b" "):
            items.append(read())
        return items

    def list_of(self, read: Callable[[], T], *, may_be_empty: bool = False) -> list[T]:
        """The same in parentheses."""
        with self.nested():
            self.expect(b"(")
            items = [] if may_be_empty and self.sees(b")") else self.several(read)
            self.expect(b")")
        return items

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Goes around every reader that may call itself."""
        if self._depth == MAX_NESTING:
            raise Bad(f"A command may be nested {MAX_NESTING} deep.", "LIMIT")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def _expected(self, what: str) -> Bad:
        """It quotes nothing, since that might be a password."""
        where = "the end" if self.at_end else f"byte {len(self.tag) + self._at + 1}"
        return Bad(f"Expected {what} at {where}.")


def _range(text: bytes) -> tuple[int, int]:
    if found := _RANGE.fullmatch(text):
        first, last = (STAR if end == b"*" else int(end) for end in found.groups(found[1]))
        if max(first, last) <= MAX_NUMBER:
            return first, last
    raise Bad("A set of messages looks like 1:4,7,9:*, and has no 0.")
