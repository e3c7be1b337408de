"""The fields of a header that IMAP calls its envelope (RFC 9051 section 7.5.2).

Unlike `addresses`, this keeps groups and routes, and decodes nothing: mail apps do that.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice

from msgspec import Struct

_MAX_TOKENS = 40_000  # of one field, which is some thousands of addresses

_TOKEN = re.compile(
    rb"""
      (?P<text>(?>[^"(<>,;:\[]++|\[[^\[\]<>,"]*+\]|\[)++)
    | <\s*+(?P<route>@[^<>:]*+):
    | (?P<mark>[<>,;:])
    | "(?P<quoted>(?>[^"\\]++|\\.?)*+)"?
    | \((?P<comment>(?>[^()\\]++|\\.?|\([^()]*+\))*+)\)?
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED_PAIR = re.compile(rb"\\(.)", re.DOTALL)


class Mailbox(Struct, frozen=True, array_like=True, gc=False):
    """With no `domain` it begins the group named `local_part`, or with neither ends one."""

    name: bytes | None = None
    route: bytes | None = None
    local_part: bytes | None = None
    domain: bytes | None = None


class Envelope(Struct, frozen=True, array_like=True, gc=False):
    date: bytes | None
    subject: bytes | None
    from_: tuple[Mailbox, ...]
    sender: tuple[Mailbox, ...]
    reply_to: tuple[Mailbox, ...]
    to: tuple[Mailbox, ...]
    cc: tuple[Mailbox, ...]
    bcc: tuple[Mailbox, ...]
    in_reply_to: bytes | None
    message_id: bytes | None


def envelope_of(fields: Mapping[bytes, Sequence[bytes]]) -> Envelope:
    """`fields` has the unfolded values of each lower-case name."""

    def first(name: bytes) -> bytes | None:
        return fields[name][0] if name in fields else None

    def mailboxes(name: bytes) -> tuple[Mailbox, ...]:
        if name not in fields:
            return ()
        return mailboxes_in(b",".join(fields[name]))  # RFC 5322 section 4.5.3

    subject = first(b"subject")
    return Envelope(
        date=first(b"date"),
        subject=subject and _one_line(subject),
        from_=mailboxes(b"from"),
        sender=mailboxes(b"sender"),
        reply_to=mailboxes(b"reply-to"),
        to=mailboxes(b"to"),
        cc=mailboxes(b"cc"),
        bcc=mailboxes(b"bcc"),
        in_reply_to=first(b"in-reply-to"),
        message_id=first(b"message-id"),
    )


def mailboxes_in(value: bytes) -> tuple[Mailbox, ...]:
    return _remembered(value) if len(value) < 200 else _mailboxes(value)


def _mailboxes(value: bytes) -> tuple[Mailbox, ...]:
    reader = _ListReader()
    for token in islice(_TOKEN.finditer(value), _MAX_TOKENS):
        kind = token.lastgroup or ""
        reader.take(kind, token[kind])
    reader.take("mark", b";")
    return tuple(reader.found)


_remembered = lru_cache(maxsize=4096)(_mailboxes)


class _ListReader:
    """One broken entry never costs the others."""

    def __init__(self) -> None:
        self.found: list[Mailbox] = []
        self._in_group = False
        self._words: list[bytes] = []  # the phrase or the brackets, whichever is being read
        self._begin_entry()

    def take(self, kind: str, text: bytes) -> None:
        if kind == "text":
            self._words.append(text)
        elif kind == "quoted":
            self._words.append(_unescaped(text))
        elif kind == "comment":
            self._comment = _unescaped(text)
        elif kind == "route":
            self._open_brackets(b"".join(text.split()))
        elif text == b"<":
            self._open_brackets(None)
        elif text == b">":
            self._words = []  # what follows is no part of the address
        elif text == b":":
            self._colon()
        else:
            self._end_entry()
            if text == b";" and self._in_group:
                self.found.append(Mailbox())
                self._in_group = False

    def _begin_entry(self) -> None:
        self._phrase: list[bytes] = []
        self._bracketed: list[bytes] | None = None
        self._route: bytes | None = None
        self._comment = b""
        self._words = self._phrase

    def _open_brackets(self, route: bytes | None) -> None:
        if self._bracketed:  # a comma is missing
            between = [] if self._words is self._bracketed else self._words
            self._end_entry()
            self._phrase = between
        self._words = self._bracketed = []
        self._route = route

    def _colon(self) -> None:
        is_address = self._bracketed is not None or b"@" in b"".join(self._phrase[:1])
        if self._in_group or is_address:
            self._words.append(b":")
        else:
            self.found.append(Mailbox(local_part=_one_line(b"".join(self._phrase))))
            self._in_group = True
            self._begin_entry()

    def _end_entry(self) -> None:
        phrase = b"".join(self._phrase)
        if self._bracketed is None:
            name, address = self._comment, phrase.strip()
        else:
            name, address = phrase, b"".join(self._bracketed).strip()
        if address or phrase.strip():
            local, _, domain = address.rpartition(b"@") if b"@" in address else (address, b"", b"")
            mailbox = Mailbox(_one_line(name) or None, self._route, local.strip(), domain.strip())
            self.found.append(mailbox)
        self._begin_entry()


def _unescaped(text: bytes) -> bytes:
    return _QUOTED_PAIR.sub(rb"\1", text) if b"\\" in text else text


def _one_line(text: bytes) -> bytes:
    return b" ".join(text.split())
