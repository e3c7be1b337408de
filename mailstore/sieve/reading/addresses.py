"""Addresses to the letter of RFC 5322 section 3.4, with its obsolete forms and UTF-8 (RFC 6532).

`mime.addresses` guesses what a broken address meant. A test may not: one that is not valid has no
local part and no domain (RFC 5228 section 2.7.4).

Each token becomes one letter, and the grammar is an expression over those letters.
"""

import re
from typing import NamedTuple

from mailstore.sieve.errors import Fault, quoted

_ATOM = rb"[\w!#$%&'*+/=?^`{|}~\x80-\xff-]++"
_TOKEN = re.compile(
    rb'(?P<a>%b)|"(?P<q>(?>[^"\\]++|\\.)*+)"|(?P<l>\[[^][\\]*+\])|[ \t]++|(?P<mark>.)' % _ATOM,
    re.DOTALL,
)
_IN_COMMENT = re.compile(rb"\\.|[()]", re.DOTALL)
_QUOTED_PAIR = re.compile(rb"\\(.)", re.DOTALL)
_DOT_ATOM = re.compile(rb"(?>%b|\.)++" % _ATOM)
_CONTROL = re.compile(rb"[\0-\x1f\x7f]")

# a: atom, q: quoted string, l: domain literal. Real local parts have dots anywhere.
_LOCAL = r"(?=[.aq])\.*+(?>[aq](?>\.++[aq])*+\.*+)?+"
_DOMAIN = r"(?:a(?>\.a)*+|l)"
_ROUTE = rf"(?>@{_DOMAIN}(?>,++@{_DOMAIN})*+:)?+"
_PHRASE = r"[aq][aq.]*+"
_MAILBOX = re.compile(
    rf"(?>(?P<angle>(?>{_PHRASE})?+<{_ROUTE}))?+"
    rf"(?P<local>{_LOCAL})@(?P<domain>{_DOMAIN})(?(angle)>)"
)
_GROUP = re.compile(rf"{_PHRASE}:")
_LOCAL_ONLY = re.compile(rb"<(%b)>|(%b)" % (_ATOM, _ATOM))


class Address(NamedTuple):
    whole: bytes
    local: bytes | None = None
    domain: bytes | None = None


_EMPTY = Address(b"", b"", b"")


def header_addresses(value: bytes) -> list[Address]:
    """A field that is no list of addresses counts as one invalid address."""
    if not value:
        return [_EMPTY]
    addresses = _list(value)
    return [Address(value)] if addresses is None else addresses


def envelope_addresses(path: str) -> list[Address]:
    """Every part of the null path is the empty string (RFC 5228 section 5.4)."""
    value = path.encode(errors="replace")
    if value in (b"", b"<>"):
        return [_EMPTY]
    if found := _LOCAL_ONLY.fullmatch(value):
        name = found[1] or found[2]
        return [Address(name, name)]
    address = _single(value)
    return [address] if address else []


def outgoing_address(value: bytes) -> str:
    """The bare form of an address that a script gives (RFC 5228 section 2.4.2.3)."""
    is_text = not _CONTROL.search(value) and value.decode(errors="ignore").encode() == value
    address = _single(value) if is_text and len(value) < 1000 else None
    if address is None:
        raise Fault(f"{quoted(value)} is not a valid e-mail address")
    return address.whole.decode()


def _single(value: bytes) -> Address | None:
    letters, texts = _tokens(value)
    found = _MAILBOX.fullmatch(letters)
    return _address(found, texts) if found else None


def _list(value: bytes) -> list[Address] | None:
    letters, texts = _tokens(value)
    addresses, position, in_group = [], 0, False
    while position < len(letters):
        if letters[position] == ",":
            position += 1
        elif letters[position] == ";" and in_group:
            position, in_group = position + 1, False
        elif found := _MAILBOX.match(letters, position):
            addresses.append(_address(found, texts))
            position = found.end()
            if letters[position : position + 1] not in ",;":
                return None
        elif not in_group and (found := _GROUP.match(letters, position)):
            position, in_group = found.end(), True
        else:
            return None
    return addresses if letters and not in_group else None


def _address(found: re.Match[str], texts: list[bytes]) -> Address:
    local = b"".join(texts[slice(*found.span("local"))])
    domain = b"".join(texts[slice(*found.span("domain"))])
    written = local
    if not _DOT_ATOM.fullmatch(local):
        written = b'"%b"' % local.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return Address(b"%b@%b" % (written, domain), local, domain)


def _tokens(value: bytes) -> tuple[str, list[bytes]]:
    letters, texts, position = [], [], 0
    while token := _TOKEN.match(value, position):
        kind, position = token.lastgroup, token.end()
        if kind == "mark" and token[0] == b"(" and (end := _end_of_comment(value, position)):
            position = end
        elif kind == "mark" and token[0] not in b"<>@,;:.":
            return "!", []
        elif kind:
            letters.append(token[0].decode() if kind == "mark" else kind)
            texts.append(_QUOTED_PAIR.sub(rb"\1", token[kind]) if kind == "q" else token[0])
    return "".join(letters), texts


def _end_of_comment(value: bytes, position: int) -> int | None:
    depth = 1
    for mark in _IN_COMMENT.finditer(value, position):
        depth += (mark[0] == b"(") - (mark[0] == b")")
        if depth == 0:
            return mark.end()
    return None
