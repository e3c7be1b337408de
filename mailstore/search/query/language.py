"""Reads what people type into a search box.

    all  = any*                   all must match
    any  = one ("OR" one)*        so OR binds tighter, as in Gmail
    one  = ("-" | "NOT")? (operator ":")? (word | '"' phrase '"' | "(" all ")" | "{" some "}")
    some = (one ("AND" one)*)*    one must match

Nothing is a syntax error. An open quote or bracket closes at the end, and a stray bracket, a
dangling OR and bare punctuation are passed over. `warnings` names what was probably meant as an
operator, and was read as text.
"""

import re
import time
from calendar import monthrange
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
    Flagged,
    In,
    Me,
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
    "bcc": Field.BCC,
    "deliveredto": Field.DELIVERED_TO,
    "list": Field.LIST,
    "subject": Field.SUBJECT,
    "filename": Field.FILENAME,
}
_ADDRESS_FIELDS = (Field.FROM, Field.TO, Field.CC, Field.BCC, Field.DELIVERED_TO)
_FILTERS = (
    *("in", "label", "is", "has", "larger", "smaller", "rfc822msgid"),
    *("before", "after", "newer_than", "older_than"),
)
_STATES: dict[str, Query] = {
    "unread": Unread(),
    "read": Not(Unread()),
    "starred": In("starred"),
    "answered": Flagged("answered"),
    "draft": Or((In("drafts"), Flagged("draft"))),
}
_SECONDS_IN = {"h": 3600, "d": 86_400, "w": 7 * 86_400}
_MONTHS_IN = {"m": 1, "y": 12}
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}

_QUOTES = '"“”„«»＂'  # phones and word processors type the curly ones
_TOKEN = re.compile(
    rf"""(?P<minus>-(?=[^\s)}}-]))?
        (?:(?P<operator>(?ai:{"|".join([*_FIELDS, *_FILTERS])})):(?=\s*[^\s)}}])(?P<space>\s*))?
        (?: (?P<bracket>[(){{}}])
          | [{_QUOTES}](?P<quoted>[^{_QUOTES}]*)(?:[{_QUOTES}](?P<star>\*)?)?
          | (?P<bare>[^\s(){{}}{_QUOTES}]+) )""",
    re.VERBOSE,
)
_LIKE_AN_OPERATOR = re.compile(r"\W*(?!(?i:re|fwd?):)([^\W\d][\w-]*[:：])(?!//)")
_UNKNOWN_WORDS = re.compile(r"AROUND|!.+")
_MINUS_APART = re.compile(r"[-‐–—−]+")
_ADDRESS = re.compile(r"<?([^\s<>@*]+@[^\s<>@*.]+(?:\.[^\s<>@*.,;]+)+)>?[,;]?")
_LIST_NAME = re.compile(r"<?([^\s<>*.@,;]+(?:[.@][^\s<>*.@,;]+)+)>?[,;]?")
_DATE = re.compile(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?)?")
_SECONDS = re.compile(r"[0-9]{9,11}")
_AGE = re.compile(r"([0-9]{1,6})([hdwmy])")
_SIZE = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?)(?:([kmg])i?)?b?")


def parse(text: str, zone: tzinfo = UTC, now: int | None = None) -> Query:
    """Raises InvalidRequest for a value that cannot be meant, or a query past a limit."""
    if len(text) > MAX_LENGTH:
        raise InvalidRequest(f"A search may have at most {MAX_LENGTH:,} characters.")
    if not text.strip():
        return EVERYTHING
    # A query of nothing but punctuation must not select a whole mailbox.
    moment = datetime.fromtimestamp(time.time() if now is None else now, zone)
    query = _Parser(deque(_TOKEN.finditer(text)), moment).all(None, 0) or NOTHING
    count = sum(len(each.words) if isinstance(each, Phrase) else 1 for each, _ in conditions(query))
    if count > MAX_WORDS:
        raise InvalidRequest(f"A search may have at most {MAX_WORDS} words.")
    return query


def warnings(text: str) -> list[str]:
    """Ruling out a word that no mail has rules out nothing, so a slip can match a whole mailbox."""
    found, typed = [], list(_TOKEN.finditer(text))
    for token, following in zip_longest(typed, typed[1:]):
        operator, bare = token["operator"], token["bare"] or ""
        if operator:
            if _is_sentence(token):
                found.append(f"{operator}: is followed by a space, so it was read as text.")
        elif bare.endswith(":") and bare[:-1].lower() in (*_FIELDS, *_FILTERS):
            found.append(f"{bare} has nothing after it, so it was read as text.")
        elif unknown := _LIKE_AN_OPERATOR.match(bare):
            found.append(f"{bare[:40]!r} was read as text: {unknown[1][:40]} is no operator here.")
        elif _UNKNOWN_WORDS.fullmatch(bare):
            found.append(f"{bare[:40]!r} was read as text, and not as an operator.")
        elif token[0] == "NOT" and not (following and _is_operand(following)):
            found.append("NOT has nothing after it to rule out, so it was passed over.")
        elif _MINUS_APART.fullmatch(bare) and following and following["operator"]:
            found.append(f"The {bare[0]} before {following['operator']}: was passed over.")
    return list(dict.fromkeys([*found, *wordless(text)]))


def wordless(text: str) -> list[str]:
    """Warns of `subject:"***"`, which looks as if it narrowed a search, and does not."""
    found = []
    for token in _TOKEN.finditer(text):
        operator = (token["operator"] or "").lower()
        is_text = operator in _FIELDS if operator else token["quoted"] is not None
        if is_text and not token["bracket"] and not words.split(_value(token)):
            found.append(f"{token[0][:40]} has no letter or digit, so it cannot be searched for.")
    return found


def as_name(name: str) -> str | None:
    """As it is typed after `in:`. None if it cannot be, since a quote has no escape."""
    return None if any(quote in name for quote in _QUOTES) else f'"{name}"'


def _is_operand(token: re.Match[str]) -> bool:
    if token["bracket"]:
        return token["bracket"] in "({"
    return token[0] not in ("OR", "AND") and bool(token["operator"] or words.split(_value(token)))


def _is_sentence(token: re.Match[str]) -> bool:
    """`before: 2016/01/31` is a filter, but `the plan is: lunch` is a sentence."""
    operator = (token["operator"] or "").lower()
    if not token["space"] or token["bracket"] or operator in _FIELDS:
        return False
    if operator not in ("in", "label"):
        with suppress(InvalidRequest):
            _filter(operator, _value(token).strip(), datetime.now(UTC))
            return False
    return True


def _value(token: re.Match[str]) -> str:
    return token["bare"] or token["quoted"] + (token["star"] or "")


@dataclass(frozen=True, slots=True)
class _Parser:
    rest: deque[re.Match[str]]
    now: datetime  # in the zone of the query's dates

    def all(self, operator: str | None, depth: int, in_braces: bool = False) -> Query | None:
        """Reads up to a closing bracket. `operator` is the one before the opening bracket."""
        if depth > MAX_DEPTH:
            raise InvalidRequest(f"A search may have brackets at most {MAX_DEPTH} deep.")
        joiner, inner, outer = ("AND", And, Or) if in_braces else ("OR", Or, And)
        groups: list[list[Query]] = []
        joined = negated = False
        while self.rest:
            token = self.rest.popleft()
            if token[0] in (")", "}"):
                if depth:
                    break
            elif token[0] in ("OR", "AND"):
                joined = token[0] == joiner
            elif token[0] == "NOT":
                negated = not negated
                continue
            elif part := self.one(token, operator, depth):
                if not (joined and groups):
                    groups.append([])
                groups[-1].append(Not(part) if negated != bool(token["minus"]) else part)
                joined = False
            negated = False
        parts = [group[0] if len(group) == 1 else inner(tuple(group)) for group in groups]
        return outer(tuple(parts)) if len(parts) > 1 else next(iter(parts), None)

    def one(self, token: re.Match[str], operator: str | None, depth: int) -> Query | None:
        operator = token["operator"].lower() if token["operator"] else operator
        if token["bracket"]:
            return self.all(operator, depth + 1, token["bracket"] == "{")
        value, field = _value(token), _FIELDS.get(operator or "")
        if field and field in _ADDRESS_FIELDS and (token["bare"] or "").lower() == "me":
            return Me(field)
        if operator is None or field:
            return phrase_of(value, field)
        if _is_sentence(token):
            return And(tuple(filter(None, (phrase_of(operator, None), phrase_of(value, None)))))
        found = _filter(operator, value.strip(), self.now)
        if operator != "is" and isinstance(found, In):
            start = token.start("bare") if token["bare"] else token.start("quoted") - 1
            return replace(found, span=(start, token.end()))
        return found


def phrase_of(typed: str, field: Field | None = None) -> Phrase | None:
    whole = _LIST_NAME if field is Field.LIST else _ADDRESS if field in _ADDRESS_FIELDS else None
    if whole and (address := whole.fullmatch(typed)):
        return Phrase((Word(tokens.address_word(address[1])),), field, address[1])
    found: list[Word] = []
    after_pair = False
    for offset, word in enumerate(words.split(typed)):
        characters = word.decode(errors="ignore")
        unspaced = words.is_unspaced(characters)
        single = unspaced and len(characters) == 1
        # In the mail, a character that stands last here may be the start of a pair. If the pair
        # before has named it already, it need not be looked up.
        if not (single and after_pair):
            found.append(Word(field.sign + word if field else word, single, offset))
        after_pair = unspaced and not single
    if not found:
        return None
    if typed.endswith("*"):
        found[-1] = replace(found[-1], prefix=True)
    return Phrase(tuple(found), field, typed)


def _filter(operator: str, value: str, now: datetime) -> Query:
    match operator, value.lower():
        case "in" | "label", name:
            return In(name, tag=operator == "label")
        case "is", state if state in _STATES:
            return _STATES[state]
        case "is", _:
            raise _refusal(operator, value, "unread, read, starred, answered or draft")
        case "has", "attachment" | "attachments":
            return Phrase((Word(tokens.HAS_ATTACHMENT),))
        case "has", _:
            raise _refusal(operator, value, "attachment")
        case "before" | "after", _:
            return Compare("received_at", _moment(operator, value, now.tzinfo), operator == "after")
        case "newer_than" | "older_than", _:
            bound = _ago(operator, value, now)
            return Compare("received_at", bound, operator == "newer_than", is_relative=True)
        case "larger", _:
            return Compare("size", _size(operator, value) + 1, at_least=True)
        case "smaller", _:
            return Compare("size", _size(operator, value), at_least=False)
        case _:
            return Phrase((Word(tokens.message_id_word(value.strip("<>"))),))


def _moment(operator: str, value: str, zone: tzinfo | None) -> int:
    if _SECONDS.fullmatch(value):
        return int(value)
    if date := _DATE.fullmatch(value):
        year, month, day = map(int, date.groups("1"))
        with suppress(ValueError):
            return int(datetime(year, month, day, tzinfo=zone).timestamp())
    raise _refusal(operator, value, "a date such as 2016/01/31")


def _ago(operator: str, value: str, now: datetime) -> int:
    """Months and years are the calendar's: a month before 31 March is the end of February."""
    if age := _AGE.fullmatch(value.lower()):
        count, unit = int(age[1]), age[2]
        if unit in _SECONDS_IN:
            return int(now.timestamp()) - count * _SECONDS_IN[unit]
        year, month = divmod(12 * now.year + now.month - 1 - count * _MONTHS_IN[unit], 12)
        with suppress(ValueError):
            day = min(now.day, monthrange(year, month + 1)[1])
            return int(now.replace(year, month + 1, day).timestamp())
    raise _refusal(operator, value, "an age such as 12h, 2d, 3w, 6m or 1y")


def _size(operator: str, value: str) -> int:
    if size := _SIZE.fullmatch(value.lower()):
        return min(int(float(size[1]) * _UNITS[size[2] or ""]), 1 << 62)
    raise _refusal(operator, value, "a size such as 500K or 10M")


def _refusal(operator: str, value: str, expected: str) -> InvalidRequest:
    return InvalidRequest(f"In a search, {operator}: takes {expected}, not {value[:40]!r}.")
