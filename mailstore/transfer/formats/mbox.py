"""The mbox format: messages one after another, each under a `From ` line, its envelope.

Not every writer escapes a `From ` in a body, so such a line is an envelope only if a header follows
and it has a date, or is one word in a place that fits. Some writers escape nothing, and give each
body's `Content-Length` instead. A sender can write that header too, so it is believed only if it
leads exactly to an envelope or to the end.

Escaping is read and written as mboxrd, which adds one `>` to every line that matches `>*From ` and
so can be undone exactly.

An export puts a few headers of its own before each message: `Status` and the like for other
programs, and first an `X-Mailstore` that says how many lines were added, so that import can take
them off again whatever the message itself holds.
"""

import calendar
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote

from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.disk import forms
from mailstore.transfer.disk.streams import CHUNK, Stream, Unreadable
from mailstore.transfer.formats.marks import of_keywords
from mailstore.transfer.found import Found, Marks

_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = b"(" + b"|".join(_MONTHS) + b")"
_DATE = re.compile(_MONTH + rb"\b.{1,12}\d:\d\d|\d{4}-\d\d-\d\d.\d\d:\d\d", re.IGNORECASE)
_ASCTIME = re.compile(
    _MONTH + rb" +(\d\d?) (\d\d):(\d\d)(?::(\d\d))? (?:([+-]\d\d)(\d\d) |[a-z]+ )?([12]\d{3})",
    re.IGNORECASE,
)
_CANDIDATE = re.compile(
    rb"\nFrom ([^\n]{0,998})\n(?=>From |(?:\xef\xbb\xbf)?[!-9;-~]{1,200} ?:(?!//))"
)
_LOOKAHEAD = 1300  # more than a candidate and its header's name can take
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s*From (?!\s*:)([^\r\n]{0,998})\r*\n")
_SENDER = re.compile(rb"\S+@\S+|MAILER-DAEMON|")

_MAX_HEADER_BYTES = 2**18
_BLANK_LINE = re.compile(rb"\n\r?\n")
_CONTENT_LENGTH = re.compile(rb"(?im)\ncontent-length:[ \t]*(\d{1,12})[ \t]*\r?$")
_LINE_ENDS = re.compile(rb"(?:\r?\n){0,2}")
# An export and Takeout escape every line, and pass on whatever length a sender claimed.
_ALWAYS_ESCAPES = re.compile(rb"(mailstore|\d+@xxx)\s")

_ESCAPED = re.compile(rb"\n>(>*From )")
_TO_ESCAPE = re.compile(rb"\n(>*From )")
# Escaping can add a sixth, and an export adds its tags.
_MAX_ENTRY_BYTES = MAX_MESSAGE_BYTES * 7 // 6 + CHUNK

_EXPORT = re.compile(
    rb"X-Mailstore: lines=(\d{1,3}); received=(-?\d{1,12}); flags=([RAFTD]*)"
    rb"(; unterminated)?(\r?\n)"
)
_TAG = b"X-Mailstore-Tag: "
_SENT_BY = b"X-Mailstore-Sent-By: "
_KEYWORDS = b"X-Keywords: "


@dataclass(frozen=True, slots=True)
class MboxEntry:
    """An envelope, less `From `, and the bytes up to the next."""

    envelope: bytes
    last: bool
    _content: list[bytes]
    is_escaped: bool = True

    def take(self) -> bytes | None:
        """The bytes, which the entry then no longer keeps alive; None if they are too many."""
        return self._content.pop() if self._content else None


def starts(start: bytes) -> bool:
    """Whether a file that starts so opens with an envelope, and not with the word From."""
    first = _FIRST.match(start)
    if first is None:
        return False
    return bool(_DATE.search(first[1]) or _CANDIDATE.match(b"\n" + start[first.start(1) - 5 :]))


def drop_envelope(raw: bytes) -> bytes:
    first = _FIRST.match(raw)
    return raw[first.end() :] if first else raw


def split(stream: Stream) -> Iterator[MboxEntry]:
    """The entries of a stream that `starts` with an envelope, holding one at a time."""
    first = _FIRST.match(stream.peek(2**16))
    assert first
    envelope = first[1]
    stream.read_fully(first.end())
    reader = _Reader(stream, is_dated=bool(_DATE.search(envelope)))
    while True:
        entry, following = reader.entry(envelope)
        yield entry
        if following is None:
            return
        envelope = following


class _Reader:
    """Holds the stream from the start of the current entry. `is_dated` is of its first envelope."""

    def __init__(self, stream: Stream, *, is_dated: bool) -> None:
        self._stream = stream
        self._is_dated = is_dated
        self._held = bytearray()

    def entry(self, envelope: bytes) -> tuple[MboxEntry, bytes | None]:
        """The entry under `envelope`, and the next envelope."""
        following, overflowed = self._next_envelope()
        end = following.start() + 1 if following else len(self._held)
        is_escaped = True
        if not overflowed and not _ALWAYS_ESCAPES.match(envelope):
            counted = self._counted_end(end)
            if counted is not None:
                end, following = counted, self._envelope_at(counted)
                is_escaped = self._held.find(b"\nFrom ", 0, end) < 0
        with memoryview(self._held) as view:
            content = [] if overflowed else [bytes(view[:end])]
        next_envelope = bytes(following[1]) if following else None
        del self._held[: following.end() if following else end]
        return MboxEntry(envelope, following is None, content, is_escaped), next_envelope

    def _next_envelope(self) -> tuple[re.Match[bytes] | None, bool]:
        """Also says whether the entry before it was too large to hold."""
        held, searched, overflowed = self._held, 0, False
        while True:
            while candidate := _CANDIDATE.search(held, searched):
                if envelope := self._envelope_at(candidate.start() + 1):
                    return envelope, overflowed
                searched = candidate.start() + 1
            if overflowed or len(held) > _MAX_ENTRY_BYTES:
                overflowed = True
                del held[:-_LOOKAHEAD]
            searched = max(0, len(held) - _LOOKAHEAD)
            if not (chunk := self._stream.read()):
                return None, overflowed
            held += chunk

    def _envelope_at(self, at: int) -> re.Match[bytes] | None:
        self._hold(at + 2 * _LOOKAHEAD)
        match = _CANDIDATE.match(self._held, at - 1)
        if match is None or _DATE.search(match[1]):
            return match
        word = bytes(match[1]).strip()
        if word == b"-" or len(word.split()) > 1:
            return match if word == b"-" else None
        header = bytes(self._held[match.end() : match.end() + _LOOKAHEAD])
        signs = (
            self._held.endswith((b"\n\n", b"\n\r\n"), 0, at),
            _SENDER.fullmatch(word) or forms.has_mail_header(header),
            not self._is_dated,
        )
        return match if sum(map(bool, signs)) >= 2 else None

    def _counted_end(self, before: int) -> int | None:
        """Where the entry ends by its `Content-Length`, if that can be believed."""
        held = self._held
        blank = _BLANK_LINE.search(held, 0, min(before, _MAX_HEADER_BYTES))
        length = blank and _CONTENT_LENGTH.search(b"\n" + held[: blank.start()])
        if not blank or not length or int(length[1]) > MAX_MESSAGE_BYTES:
            return None
        end = blank.end() + int(length[1])
        has_ended = self._hold(end + _LOOKAHEAD)
        if has_ended and end <= len(held) and not held[end:].strip():
            return len(held)
        gap = _LINE_ENDS.match(held, end)
        return gap.end() if gap and end < len(held) and self._envelope_at(gap.end()) else None

    def _hold(self, size: int) -> bool:
        """Reads ahead, and says whether the stream ended first."""
        with suppress(Unreadable):  # it is raised again, after the whole messages before it
            while len(self._held) < size:
                if not (chunk := self._stream.read()):
                    return True
                self._held += chunk
        return False


def message(content: bytes, *, is_escaped: bool = True) -> bytes:
    """An entry's message: unescaped, and without the blank line that ends the entry."""
    blank = 2 if content.endswith(b"\n\r\n") else 1 if content.endswith(b"\n\n") else 0
    end = len(content) - blank
    return _unescape(content, 0, end) if is_escaped else content[:end]


def delivery_time(envelope: bytes) -> int | None:
    match = _ASCTIME.search(envelope)
    if match is None:
        return None
    month = _MONTHS.index(match[1].lower()) + 1
    day, hour, minute, second, hours, minutes, year = (int(n or 0) for n in match.groups()[1:])
    offset = hours * 3600 + minutes * (-60 if (match[6] or b"").startswith(b"-") else 60)
    return calendar.timegm((year, month, day, hour, minute, second)) - offset


def read_exported(envelope: bytes, content: bytes) -> Found | None:
    """The message as it was before `exported`, less its folder; None for anyone else's entry."""
    match = _EXPORT.match(content) if envelope.startswith(b"mailstore ") else None
    if match is None:
        return None
    lines, received_at, flags, unterminated, newline = match.groups()
    tags, words, sent_by, start = [], [], "", match.end()
    for _ in range(int(lines) - 1):
        end = content.find(b"\n", start) + 1 or len(content)
        if content.startswith(_TAG, start):
            tags.append(tuple(map(unquote, content[start + len(_TAG) : end].strip().split(b"/"))))
        elif content.startswith(_KEYWORDS, start):
            words = content[start + len(_KEYWORDS) : end].decode(errors="replace").split()
        elif content.startswith(_SENT_BY, start):
            sent_by = unquote(content[start + len(_SENT_BY) : end].strip())
        start = end
    end = len(content)
    if content.endswith(b"\n" + newline):
        end -= len(newline)
    if unterminated and content.endswith(newline, 0, end):
        end -= len(newline)
    marks = Marks(
        tags=tuple(tags),
        seen=b"R" in flags,
        starred=b"F" in flags,
        answered=b"A" in flags,
        draft=b"T" in flags,
        deleted=b"D" in flags,
        keywords=of_keywords(words[len(tags) :]).keywords,
        tag_keywords=tuple(zip(tags, words, strict=False)),
        sent_by=sent_by,
    )
    return Found(_unescape(content, start, end), marks, int(received_at))


def exported(raw: bytes, marks: Marks, received_at: int) -> Iterator[bytes]:
    """The pieces of one entry."""
    seen = "R" * marks.seen
    others = "A" * marks.answered + "F" * marks.starred + "T" * marks.draft + "D" * marks.deleted
    headers = [f"Status: {seen}O"]
    if others:
        headers.append(f"X-Status: {others}")
    if keywords := marks.all_keywords:
        headers.append(_KEYWORDS.decode() + " ".join(keywords))
    headers += (_TAG.decode() + "/".join(quote(name, "") for name in tag) for tag in marks.tags)
    if marks.sent_by:
        headers.append(_SENT_BY.decode() + quote(marks.sent_by, "@+"))
    terminated = raw.endswith(b"\n")
    own = f"X-Mailstore: lines={len(headers) + 1}; received={received_at}; flags={seen}{others}"
    envelope = f"From mailstore {time.asctime(time.gmtime(received_at))}"
    yield "\n".join(
        [envelope, own if terminated else f"{own}; unterminated", *headers, ""]
    ).encode()
    yield from _substitute(_TO_ESCAPE, rb"\n>\1", raw, 0, len(raw))
    yield b"\n" if terminated else b"\n\n"


def _unescape(content: bytes, start: int, end: int) -> bytes:
    if b">From " not in content:
        return content[start:end]
    return b"".join(_substitute(_ESCAPED, rb"\n\1", content, start, end))


def _substitute(
    pattern: re.Pattern[bytes], replacement: bytes, data: bytes, start: int, end: int
) -> Iterator[bytes]:
    """Works on a chunk of whole lines at a time, since `sub` holds an object for each match."""
    while start < end:
        stop = data.find(b"\n", start + CHUNK, end) + 1 or end
        yield pattern.sub(replacement, b"\n" + data[start:stop])[1:]
        start = stop
