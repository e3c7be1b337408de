"""Reads what an IMAP server says (RFC 3501 section 7), one response at a time."""

import re
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple

from mailstore.mail.model.values import MAX_MESSAGE_BYTES

# NIL is an atom like any other, since a folder may have that name. A literal that is too large to
# be a message is None.
Value = bytes | list["Value"] | None

_MAX_LINE = 2**20
_MAX_RESPONSE = MAX_MESSAGE_BYTES + _MAX_LINE
_STATUS = re.compile(rb"(\S+) (OK|NO|BAD|BYE|PREAUTH)\b ?(.*)|(\+).*", re.IGNORECASE)
_LITERAL = re.compile(rb"~?\{(\d{1,18})\}\Z")
_TOKEN = re.compile(rb'([()])|"((?>[^"\\]|\\.)*+)"|([^ ()"]+)')
_ESCAPED = re.compile(rb"\\(.)")


class Dropped(ConnectionError):
    """The connection is of no more use."""


class Status(NamedTuple):
    tag: bytes  # `*` if it has none, and `+` if the server waits for the rest of a command
    word: bytes
    text: bytes


Response = Status | list[Value]


def read_response(stream: BufferedIOBase) -> Response:
    """Data comes without its `*`, as in `[b"3", b"FETCH", [b"UID", b"7"]]`."""
    line = _read_line(stream)
    if found := _STATUS.match(line):
        return Status(found[1] or found[4], (found[2] or b"").upper(), found[3] or b"")
    if not line.startswith(b"* "):
        raise Dropped("it does not speak IMAP")
    lists: list[list[Value]] = [[]]
    room = _MAX_RESPONSE
    while line.endswith(b"}") and (literal := _LITERAL.search(line, max(len(line) - 21, 0))):
        _parse(line[: literal.start()], lists)
        content = _read_literal(stream, int(literal[1]))
        lists[-1].append(content)
        if (room := room - len(line) - len(content or b"")) < 0:
            raise Dropped("its answer is too long")
        line = _read_line(stream)
    _parse(line, lists)
    return lists[0][1:]


def atoms(value: Value) -> Iterator[bytes]:
    """The strings in a list."""
    return (
        (each for each in value if isinstance(each, bytes)) if isinstance(value, list) else iter(())
    )


def number(value: Value) -> int | None:
    return int(value) if isinstance(value, bytes) and value.isdigit() and len(value) < 20 else None


def _parse(text: bytes, lists: list[list[Value]]) -> None:
    """`lists` are those that are still open, the innermost last."""
    for bracket, quoted, atom in _TOKEN.findall(text):
        if atom:
            lists[-1].append(atom)
        elif not bracket:
            lists[-1].append(_ESCAPED.sub(rb"\1", quoted) if b"\\" in quoted else quoted)
        elif bracket == b"(":
            inner: list[Value] = []
            lists[-1].append(inner)
            lists.append(inner)
        elif len(lists) > 1:
            lists.pop()


def _read_line(stream: BufferedIOBase) -> bytes:
    line = stream.readline(_MAX_LINE)
    if not line.endswith(b"\n"):
        raise Dropped("its answer is too long" if len(line) == _MAX_LINE else "it hung up")
    return line.rstrip(b"\r\n")


def _read_literal(stream: BufferedIOBase, size: int) -> bytes | None:
    if size <= MAX_MESSAGE_BYTES:
        return _read_exactly(stream, size)
    for done in range(0, size, _MAX_LINE):
        _read_exactly(stream, min(size - done, _MAX_LINE))
    return None


def _read_exactly(stream: BufferedIOBase, size: int) -> bytes:
    if len(content := stream.read(size)) < size:
        raise Dropped("it hung up")
    return content
