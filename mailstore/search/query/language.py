"""Reads what people type into a search box.

    all  = any*                   all must match
    any  = one ("OR" one)*        so OR binds tighter, as in Gmail
    one  = "-"? (operator ":")? (word | '"' phrase '"' | "(" all ")")

Nothing is a syntax error. An open quote or bracket closes at the end, and a stray bracket, a
dangling OR and bare punctuation are passed over. `warnings` names what was probably meant as an
operator, and was read as text.
"""

import re
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from itertools import zip_longest

from mailstore.errors import InvalidRequest
from mailstore.search.text import tokens, words
from mailstore.search.text.syntax import (
    EVERYTHING,
    NOTHING,
    And,
    Compare,
    In,
    Not,
    Or,
    Phrase,
    Query,
    Unread,
    Word,
    conditions,
)
from mailstore.search.text.tokens import Field

MAX_LENGTH = 2_000
MAX_WORDS = 100
MAX_DEPTH = 20

_FIELDS = {
    "from": Field.FROM,
    "to": Field.TO,
    "cc": Field.CC,
    "subject": Field.SUBJECT,
    "filename": Field.FILENAME,
}
_FILTERS = ("in", "label", "is", "has", "before", "after", "larger", "smaller", "rfc822msgid")
_STATES: dict[str, Query] = {"unread": Unread(), "read": Not(Unread()), "starred": In("starred")}
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}

_QUOTES = '"“”„«»＂'  # phones and word processors type the curly ones
_TOKEN = re.compile(
    rf"""(?P<minus>-(?=[^\s)-]))?
        (?:(?P<operator>(?ai:{"|".join([*_FIELDS, *_FILTERS])})):(?=\s*[^\s)])(?P<space>\s*))?
        (?: (?P<bracket>[()])
          | [{_QUOTES}](?P<quoted>[^{_QUOTES}]*)(?:[{_QUOTES}](?P<star>\*)?)?
          | (?P<bare>[^\s(){_QUOTES}]+) )""",
    re.VERBOSE,
)
_LIKE_AN_OPERATOR = re.compile(r"\W*(?!(?i:re|fwd?):)([^\W\d][\w-]*[:：])(?!//)")
_UNKNOWN_WORDS = re.compile(r"NOT|AROUND|[{!].+|.+}")
_MINUS_APART = re.compile(r"[-‐–—−]+")
_ADDRESS = re.compile(r"<?([^\s<>@*]+@[^\s<>@*.]+(?:\.[^\s<>@*.,;]+)+)>?[,;]?")
_DATE = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?)?")
_SECONDS = re.compile(r"[0-9]{9,11}")
_SIZE = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?)(?:([kmg])i?)?b?")


def parse(text: str, zone: tzinfo = UTC) -> Query:
    """Raises InvalidRequest for a value that cannot be meant, or a query past a limit."""
    if len(text) > MAX_LENGTH:
        raise InvalidRequest(f"q is longer than {MAX_LENGTH:,} characters")
    if not text.strip():
        return EVERYTHING
    # A query of nothing but punctuation must not select a whole mailbox.
    query = _Parser(deque(_TOKEN.finditer(text)), zone).all(None, 0) or NOTHING
    count = sum(len(each.words) if isinstance(each, Phrase) else 1 for each, _ in conditions(query))
    if count > MAX_WORDS:
        raise InvalidRequest(f"q has more than {MAX_WORDS} words")
    return query


def warnings(text: str) -> list[str]:
    """Ruling out a word that no mail has rules out nothing, so a slip can match a whole mailbox."""
    found, typed = [], list(_TOKEN.finditer(text))
    for token, following in zip_longest(typed, typed[1:]):
        operator, bare = token["operator"], token["bare"] or ""
        if operator:
            if _is_sentence(token):
                found.append(f"{operator}: is followed by a space, so it was read as text.")
        elif unknown := _LIKE_AN_OPERATOR.match(bare):
            found.append(f"{bare[:40]!r} was read as text: {unknown[1][:40]} is no operator here.")
        elif _UNKNOWN_WORDS.fullmatch(bare):
            found.append(f"{bare[:40]!r} was read as text, and not as an operator.")
        elif _MINUS_APART.fullmatch(bare) and following and following["operator"]:
            found.append(f"The {bare[0]} before {following['operator']}: was passed over.")
    return list(dict.fromkeys(found))


def _is_sentence(token: re.Match[str]) -> bool:
    """`before: 2016/01/31` is a filter, but `the plan is: lunch` is a sentence."""
    operator = (token["operator"] or "").lower()
    if not token["space"] or token["bracket"] or operator in _FIELDS:
        return False
    if operator not in ("in", "label"):
        with suppress(InvalidRequest):
            _filter(operator, _value(token).strip(), UTC)
            return False
    return True


def _value(token: re.Match[str]) -> str:
    return token["bare"] or token["quoted"] + (token["star"] or "")


@dataclass(frozen=True, slots=True)
class _Parser:
    rest: deque[re.Match[str]]
    zone: tzinfo

    def all(self, operator: str | None, depth: int) -> Query | None:
        """Reads up to a closing bracket. `operator` is the one before the opening bracket."""
        if depth > MAX_DEPTH:
            raise InvalidRequest(f"q has brackets more than {MAX_DEPTH} deep")
        groups: list[list[Query]] = []
        either = False
        while self.rest:
            token = self.rest.popleft()
            if token[0] == ")":
                if depth:
                    break
            elif token[0] in ("OR", "AND"):
                either = token[0] == "OR"
            elif part := self.one(token, operator, depth):
                if not (either and groups):
                    groups.append([])
                groups[-1].append(Not(part) if token["minus"] else part)
                either = False
        parts = [group[0] if len(group) == 1 else Or(tuple(group)) for group in groups]
        return And(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)

    def one(self, token: re.Match[str], operator: str | None, depth: int) -> Query | None:
        operator = token["operator"].lower() if token["operator"] else operator
        if token["bracket"]:
            return self.all(operator, depth + 1)
        value = _value(token)
        if operator is None or operator in _FIELDS:
            return _text(value, _FIELDS.get(operator or ""))
        if _is_sentence(token):
            return And(tuple(filter(None, (_text(operator, None), _text(value, None)))))
        return _filter(operator, value.strip(), self.zone)


def _text(typed: str, field: Field | None) -> Phrase | None:
    if field in (Field.FROM, Field.TO, Field.CC) and (address := _ADDRESS.fullmatch(typed)):
        return Phrase((Word(tokens.address_word(address[1])),), field)
    found: list[Word] = []
    after_pair = False
    for offset, word in enumerate(words.split(typed)):
        characters = word.decode(errors="ignore")
        unspaced = words.is_unspaced(characters)
        single = unspaced and len(characters) == 1
        # In the mail, a character that stands last here may be the start of a pair. If the pair
        # before has named it already, it need not be looked up.
        if not (single and after_pair):
            found.append(Word(word, single, offset))
        after_pair = unspaced and not single
    if not found:
        return None
    if typed.endswith("*"):
        found[-1] = replace(found[-1], prefix=True)
    return Phrase(tuple(found), field, typed)


def _filter(operator: str, value: str, zone: tzinfo) -> Query:
    match operator, value.lower():
        case "in" | "label", name:
            return In(name, tag=operator == "label")
        case "is", state if state in _STATES:
            return _STATES[state]
        case "is", _:
            raise _refusal(operator, value, "unread, read or starred")
        case "has", "attachment" | "attachments":
            return Phrase((Word(tokens.HAS_ATTACHMENT),))
        case "has", _:
            raise _refusal(operator, value, "attachment")
        case "before" | "after", _:
            return Compare("received_at", _moment(operator, value, zone), operator == "after")
        case "larger", _:
            return Compare("size", _size(operator, value) + 1, at_least=True)
        case "smaller", _:
            return Compare("size", _size(operator, value), at_least=False)
        case _:
            return Phrase((Word(tokens.message_id_word(value.strip("<>"))),))


def _moment(operator: str, value: str, zone: tzinfo) -> int:
    if _SECONDS.fullmatch(value):
        return int(value)
    if date := _DATE.fullmatch(value):
        year, month, day = map(int, date.groups("1"))
        with suppress(ValueError):
            return int(datetime(year, month, day, tzinfo=zone).timestamp())
    raise _refusal(operator, value, "a date such as 2016/01/31")


def _size(operator: str, value: str) -> int:
    if size := _SIZE.fullmatch(value.lower()):
        return min(int(float(size[1]) * _UNITS[size[2] or ""]), 1 << 62)
    raise _refusal(operator, value, "a size such as 500K or 10M")


def _refusal(operator: str, value: str, expected: str) -> InvalidRequest:
    return InvalidRequest(f"q: {operator}: takes {expected}, not {value[:40]!r}")
