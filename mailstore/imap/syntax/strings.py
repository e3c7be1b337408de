"""Strings and lists in responses."""

import re
from collections.abc import Iterable

NIL = b"NIL"

_NEEDS_A_LITERAL = re.compile(rb"[\x00\r\n\x80-\xff]")
_NEEDS_CARE = re.compile(rb'[\x00\r\n\x80-\xff"\\]')
_ATOM = re.compile(rb'[^\x00-\x20\x7f-\xff(){%*"\\\]]+')


def quoted(text: bytes) -> bytes:
    """For text that is known to be one line, in a character set that the client takes."""
    return b'"%b"' % text.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def literal(data: bytes) -> bytes:
    return b"{%d}\r\n%b" % (len(data), without_nul(data))


def without_nul(data: bytes) -> bytes:
    """A literal cannot hold NUL (RFC 9051 section 4.3.1). It becomes 0x80, which keeps the size."""
    return data.replace(b"\0", b"\x80")


def string(data: bytes) -> bytes:
    if not _NEEDS_CARE.search(data):  # as nearly all of an envelope's dozen strings
        return b'"%b"' % data
    return literal(data) if _NEEDS_A_LITERAL.search(data) else quoted(data)


def nstring(data: bytes | None) -> bytes:
    return NIL if data is None else string(data)


def astring(data: bytes) -> bytes:
    return data if _ATOM.fullmatch(data) and data.upper() != NIL else string(data)


def parenthesized(items: Iterable[bytes]) -> bytes:
    return b"(%b)" % b" ".join(items)
