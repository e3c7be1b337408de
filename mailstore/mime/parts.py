"""Where each part of a message lies, and what it says of itself: all that IMAP's sections need.

`structure` finds what a reader wants to see, and guesses freely. Mail apps read the bytes for
themselves, so this keeps to the letter: a header ends at the first empty line, a line that begins
with a boundary is one (RFC 2046 section 5.1.1), and attached messages are entered.

It takes text with CRLF, and passes over it once. Any bytes are a message. Past the limits, which
are for the whole message, the part that is being read runs to the end.
"""

import re
from collections import defaultdict
from os.path import commonprefix
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mailstore.mime.content_fields import Content, content_of
from mailstore.mime.envelopes import Envelope, envelope_of
from mailstore.mime.structure import MAX_LEVELS, MAX_PARTS

MAX_HEADER_BYTES = 256 << 10  # that are read of one header
MAX_VALUE_BYTES = 512 << 10  # of all the fields that are kept
_MAX_BOUNDARY_LINES = 200_000  # with those that only begin like one

_KEPT_FIELD = re.compile(
    rb"\n(content-(?:type|transfer-encoding|disposition|id|description|md5|language|location)"
    rb"|date|subject|from|sender|reply-to|to|b?cc|in-reply-to|message-id)"
    rb"[ \t]*+:[ \t]*+(.*+(?>\n[ \t].*+)*+)",
    re.IGNORECASE,
)
_MESSAGES = (b"rfc822", b"global")


class Part(Struct, frozen=True, array_like=True, gc=False):
    """A message, or a part of one. A part that holds a message has that as its only child."""

    start: int
    body_start: int
    end: int
    lines: int  # of its body; not counted for a multipart
    content: Content
    envelope: Envelope | None  # only of a message
    children: tuple["Part", ...]

    @property
    def is_multipart(self) -> bool:
        return self.content.type == b"multipart"

    @property
    def header(self) -> range:
        return range(self.start, self.body_start)

    @property
    def body(self) -> range:
        return range(self.body_start, self.end)


class _Delimiter(NamedTuple):
    start: int  # of its line
    end: int  # past its line break
    level: int  # the place of its boundary among the open ones
    closes: bool


def read_parts(text: bytes) -> Part:
    return _Reader(text).part(0, depth=0, is_message=True)[0]


class _Reader:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._open: list[bytes] = []  # boundaries, from the outermost
        self._empty_line_end = 0
        self._parts = self._value_bytes = self._boundary_lines = 0

    def part(
        self, start: int, *, depth: int, is_message: bool, in_digest: bool = False
    ) -> tuple[Part, _Delimiter | None]:
        """Also gives the delimiter that ended it, unless the end of the text did."""
        self._parts += 1
        body_start = self._end_of_header(start)
        fields = self._fields(start, body_start)
        content = content_of(fields, in_digest=in_digest)
        holds_message = content.type == b"message" and content.subtype in _MESSAGES
        is_multipart = content.type == b"multipart"
        children: list[Part] = []
        if (holds_message or is_multipart) and (depth >= MAX_LEVELS or self._is_spent):
            content = replace(content, type=b"application", subtype=b"octet-stream")
            end, after = self._run_out(body_start)
        elif holds_message:
            child, after = self.part(body_start, depth=depth + 1, is_message=True)
            children, end = [child], child.end
        elif is_multipart:
            children, end, after = self._multipart(content, body_start, depth)
            if not children:  # its boundary never occurs, but its text can still be read
                content = replace(content, type=b"text", subtype=b"plain")
        else:
            end, after = self._run_out(body_start)
        lines = 0 if is_multipart and children else self._text.count(b"\n", body_start, end)
        envelope = envelope_of(fields) if is_message else None
        return Part(start, body_start, end, lines, content, envelope, tuple(children)), after

    @property
    def _is_spent(self) -> bool:
        return (
            self._parts > MAX_PARTS
            or self._value_bytes > MAX_VALUE_BYTES
            or self._boundary_lines > _MAX_BOUNDARY_LINES
        )

    def _multipart(
        self, content: Content, start: int, depth: int
    ) -> tuple[list[Part], int, _Delimiter | None]:
        boundary = dict(content.parameters).get(b"boundary", b"").rstrip(b" ")
        if not boundary:
            return [], *self._run_out(start)
        children, level, in_digest = [], len(self._open), content.subtype == b"digest"
        self._open.append(boundary)
        end, after = self._run_out(start)
        while after and after.level == level and not after.closes:
            child, after = self.part(
                after.end, depth=depth + 1, is_message=False, in_digest=in_digest
            )
            children.append(child)
            end = child.end
        self._open.pop()
        if after and after.level == level:  # the epilogue
            end, after = self._run_out(after.end)
        return children, end, after

    def _end_of_header(self, start: int) -> int:
        text = self._text
        if text.startswith(b"\r\n", start):
            return start + 2
        if self._empty_line_end <= start:  # or parts without one would each search all the rest
            found = text.find(b"\n\r\n", start)
            self._empty_line_end = len(text) if found < 0 else found + 3
        early = self._delimiter(start, self._empty_line_end)
        return early.start if early else self._empty_line_end

    def _fields(self, start: int, end: int) -> dict[bytes, list[bytes]]:
        header = b"\n" + self._text[start : min(end, start + MAX_HEADER_BYTES)]
        fields = defaultdict(list)
        for name, value in _KEPT_FIELD.findall(header):
            fields[name.lower()].append(value.translate(None, b"\r\n"))
            self._value_bytes += len(name) + len(value)
        return fields

    def _run_out(self, start: int) -> tuple[int, _Delimiter | None]:
        """Where the text at `start` ends. The line break before a delimiter is the delimiter's."""
        after = self._delimiter(start, len(self._text))
        return max(start, after.start - 2) if after else len(self._text), after

    def _delimiter(self, start: int, end: int) -> _Delimiter | None:
        """The first among these lines. One boundary may begin with another, so the longest wins."""
        if not self._open:
            return None
        text, boundaries = self._text, tuple(self._open)
        opening = b"\n--" + (commonprefix(boundaries) or b"")  # noqa: RUF071 (not paths)
        at = max(start - 1, 0)
        while not self._is_spent and (at := text.find(opening, at, end) + 1):
            self._boundary_lines += 1
            if text.startswith(boundaries, at + 2):
                size, level = max(
                    (len(boundary), level)
                    for level, boundary in enumerate(boundaries)
                    if text.startswith(boundary, at + 2)
                )
                line_end = text.find(b"\n", at) + 1 or len(text)
                return _Delimiter(at, line_end, level, text.startswith(b"--", at + 2 + size))
        return None
