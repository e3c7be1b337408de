"""Address lists (RFC 5322 section 3.4). One broken entry never costs the others.

The list is split first and names are decoded afterwards, since a decoded name may hold any
punctuation (RFC 2047 section 6.2).
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import idna

from mailstore.mime.encoded_words import decode_words
from mailstore.mime.message import Address

# Most lists hold only entries like this one, which need no tokens.
_PLAIN = re.compile(
    r' *+(?:(?:"([^"\\]*+)" *+|([^"\\(),:;<>@]*+))<([^\s"(),:;<>]++)>'
    r'|([^\s"(),:;<>@]++@[^\s"(),:;<>]++)) *+(?:,|\Z)'
)
_TOKEN = re.compile(
    r"""
      "(?P<quoted>(?>[^"\\]++|\\.)*+)"
    | \((?P<comment>(?>[^()\\]++|\\.|\([^()]*+\))*+)\)
    | <(?P<angle>[^<>]*+)>
    | (?P<separator>[,;])
    | (?P<group>:)
    | (?P<text>(?>=\?[^?\s]++\?[bqBQ]\?[^?]*+\?=|@\[[^\[\]]*+\]|\\.|[^"(<,;:])++|.)
    """,
    re.VERBOSE,
)
# Outside quotes, comments and space around "@" are no part of an address (RFC 5322 section 3.4.1).
_COMMENT_OR_GAP = re.compile(
    r'("(?>[^"\\]++|\\.)*+"?)|(?:(?<! ) ++)?\((?>[^()\\]++|\\.|\([^()]*+\))*+\) *+'
    r"|(?<! ) ++(?=@)|(?<=@) ++"
)
_QUOTED_PAIR = re.compile(r"\\(.)")


@dataclass(slots=True)
class _Entry:
    phrase: str = ""  # what stands outside brackets, without its quotes
    written: str = ""  # the same, with them
    comment: str = ""
    angle: str | None = None


def parse_addresses(value: str) -> tuple[Address, ...]:
    return _remembered(value) if len(value) < 200 else _parse(value)


def parse_groups(value: str) -> list[tuple[str | None, tuple[Address, ...]]]:
    """Each group with its name, and each run of addresses outside any under None."""
    groups: list[tuple[str | None, tuple[Address, ...]]] = []
    name, start, entry = None, 0, 0

    def close(end: int) -> None:
        if (members := parse_addresses(value[start:end])) or name is not None:
            groups.append((name, members))

    for token in _TOKEN.finditer(value):
        if token.lastgroup == "group" and name is None:
            close(entry)
            phrase = next(_entries(value[entry : token.start()]), _Entry()).phrase
            name, start = _name(phrase) or "", token.end()
        elif token[0] == ";" and name is not None:
            close(token.start())
            name, start = None, token.end()
        if token.lastgroup == "separator":
            entry = token.end()
    close(len(value))
    return groups


def spellings(email: str) -> tuple[str, ...]:
    """As it is written, and then with an international domain in its other form (RFC 5890)."""
    if email.isascii() and "xn--" not in email.lower():
        return (email,)
    local, at, domain = email.rpartition("@")
    try:
        encoded = idna.encode(domain[:255], uts46=True).decode()
        forms = (domain, encoded, idna.decode(encoded))
    except UnicodeError:
        return (email,)
    return tuple(dict.fromkeys(f"{local}{at}{form}" for form in forms))


def _parse(value: str) -> tuple[Address, ...]:
    addresses, position = [], 0
    while plain := _PLAIN.match(value, position):
        name = plain[1] or plain[2]
        addresses.append(Address(_name(name) if name else None, plain[3] or plain[4]))
        position = plain.end()
    if position < len(value):
        addresses += _irregular(value[position:])
    return tuple(addresses)


_remembered = lru_cache(maxsize=4096)(_parse)  # a mailbox has the same few people over and over


def _irregular(value: str) -> list[Address]:
    addresses: list[Address] = []
    loose: list[_Entry] = []  # entries without an address: perhaps the Last of "Last, First <…>"
    for entry in _entries(value):
        if entry.angle is None and "@" not in entry.written:
            loose.append(entry)
            continue
        if loose and entry.angle is not None and entry.written == entry.phrase != "":
            entry.phrase = ", ".join(each.phrase.strip() for each in [*loose, entry])
        else:
            addresses += map(_address, loose)
        addresses.append(_address(entry))
        loose.clear()
    addresses += map(_address, loose)
    return [address for address in addresses if address.email or address.name]


def _entries(value: str) -> Iterator[_Entry]:
    entry = _Entry()
    for token in _TOKEN.finditer(value + ","):
        kind = token.lastgroup
        if kind == "separator" or (kind == "angle" and entry.angle is not None):
            if entry.angle is not None or entry.written.strip() or entry.comment:
                yield entry
            entry = _Entry()
        if kind == "angle":
            entry.angle = token["angle"]
        elif kind == "comment":
            entry.comment = entry.comment or _QUOTED_PAIR.sub(r"\1", token["comment"])
        elif kind == "group" and entry.angle is None:
            entry = _Entry()  # a group's name is no recipient
        elif kind == "quoted":
            entry.phrase += _QUOTED_PAIR.sub(r"\1", token["quoted"])
            entry.written += token[0]
        elif kind == "text":
            entry.phrase += token[0]
            entry.written += token[0]


def _address(entry: _Entry) -> Address:
    if entry.angle is not None:
        email = _COMMENT_OR_GAP.sub(lambda found: found[1] or "", entry.angle).strip()
        if email.startswith(("@", "mailto:")):  # an obsolete route, or a link
            email = email.partition(":")[2]
        return Address(_name(entry.phrase) or _name(entry.comment), email)
    written = entry.written.strip()
    if "@" not in written:
        if not entry.comment and (" " in written or "=?" in written):
            return Address(_name(entry.phrase), "")
    elif '"' not in written:
        name, _, email = written.rpartition(" ")
        if name and email.find("@") > 0:  # the angle brackets were left out
            return Address(_name(name), email.strip("<>"))
    return Address(_name(entry.comment), written.strip("<>"))


def _name(phrase: str) -> str | None:
    name = " ".join(decode_words(phrase).split())
    if len(name) > 1 and name[0] == name[-1] and name[0] in "'\"":  # quoted twice, as by Outlook
        name = name[1:-1]
    return name or None
