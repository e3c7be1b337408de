"""A message that a mail app hands in to be sent (RFC 6409 section 8).

Mail that arrives is read leniently. This is read strictly, because other programs will read it
after us, and none of them may find a sender in it whom we did not.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mime import unfinished
from mailstore.mime.addresses import parse_addresses
from mailstore.mime.fields import MAX_FIELDS
from mailstore.mime.line_ends import for_smtp

MAX_HEADER_BYTES = 256 << 10
MAX_SENDERS = 20

_FIELD = re.compile(rb"([!-9;-~]++)[ \t]*+:.*+\n(?>[ \t].*+\n)*+")
_SENDER_FIELDS = ("from", "sender", "resent-from", "resent-sender")

_ATOM = r'[^\x00-\x20\x7f()<>\[\]:;@\\,"]++'  # with its dots, and all of Unicode (RFC 6532)
_ADDRESS = rf"{_ATOM}@{_ATOM}"
_QUOTED = r'"(?>[^\x00-\x1f"\\]|\\[ -~])*+"'
_COMMENT = r'\([^\x00-\x1f()<>@\\"]*+\)'
# An address that stands where a name should is taken for the sender by some, so it counts too.
_MAILBOX = re.compile(
    rf" *+(?:({_ADDRESS}) *+(?:<({_ADDRESS})>)?|(?>{_ATOM}|{_QUOTED}|{_COMMENT}| )*+<({_ADDRESS})>)"
    rf"(?>{_COMMENT}| )*+(?:,(?!\Z)|\Z)"
)
# Only the marks that stand for a reply in no language.
_FORWARD = re.compile(
    r"\[?(?:fwd?|wg|doorst|vb|vl|fs|tr|rv|enc|i|pd|továbbítás|[iİ]lt|πρθ|пересл|הועבר|إعادة توجيه"
    r"|转发|轉寄|轉發|転送|전달) ?[:：]",
    re.IGNORECASE,
)


class Field(NamedTuple):
    name: str  # in lower case
    lines: bytes

    @property
    def value(self) -> str:
        unfolded = self.lines.partition(b":")[2].replace(b"\r\n", b"").replace(b"\t", b" ")
        return unfolded.decode(errors="replace").strip(" ")


@dataclass(frozen=True, slots=True)
class Submitted:
    fields: tuple[Field, ...]
    body: memoryview  # with the empty line before it

    def has(self, name: str) -> bool:
        return any(field.name == name and field.value for field in self.fields)

    def header(self, *, without: tuple[str, ...] = ()) -> bytes:
        return b"".join(field.lines for field in self.fields if field.name not in without)


def read_submitted(raw: bytes) -> Submitted:
    """Each bare CR or LF becomes CRLF, so that all who read it later see the same lines."""
    raw = for_smtp(raw)
    if len(raw) > MAX_HEADER_BYTES and raw.find(b"\r\n\r\n", 0, MAX_HEADER_BYTES) < 0:
        raise TooLarge(f"A header may have {MAX_HEADER_BYTES >> 10} KiB.")
    fields: list[Field] = []
    position = 0
    while position < len(raw) and not raw.startswith(b"\r\n", position):
        field = _FIELD.match(raw, position)
        if field is None:
            line = raw.count(b"\n", 0, position) + 1
            raise InvalidRequest(f"Line {line} is no header field, and follows no empty line.")
        position = field.end()
        if len(fields) >= MAX_FIELDS:
            raise TooLarge(f"A header may have {MAX_FIELDS:,} fields.")
        fields.append(Field(field[1].decode().lower(), field[0]))
        if fields[-1].name in unfinished.FIELD_NAMES:
            raise InvalidRequest(f"The message is unfinished, as its {field[1].decode()} says.")
    return Submitted(tuple(fields), memoryview(raw)[position:])


def senders_in(message: Submitted) -> list[str]:
    """Every address that the header gives as an author or a sender, once, and From's first."""
    names = [field.name for field in message.fields]
    if names.count("from") != 1 or names.count("sender") > 1:  # RFC 5322 section 3.6
        raise InvalidRequest("A message needs exactly one From field, and at most one Sender.")
    found = dict.fromkeys(
        address
        for name in _SENDER_FIELDS
        for field in message.fields
        if field.name == name
        for address in _addresses(field)
    )
    if len(found) > MAX_SENDERS:
        raise TooLarge(f"A message may name at most {MAX_SENDERS} senders.")
    return list(found)


def recipients_in(message: Submitted) -> list[str]:
    """For a message that comes without an envelope. An entry that is no address is kept too."""
    if any(map(message.has, ("resent-to", "resent-cc", "resent-bcc"))):
        raise InvalidRequest("A message that is resent needs its recipients named beside it.")
    return [
        address.email or address.name or ""
        for field in message.fields
        if field.name in ("to", "cc", "bcc")
        for address in parse_addresses(field.value)
    ]


def is_forward(subject: str) -> bool:
    """Some apps give a forward an In-Reply-To too."""
    return _FORWARD.match(subject) is not None


def _addresses(field: Field) -> Iterator[str]:
    value, position = field.value, 0
    while position == 0 or position < len(value):
        mailbox = _MAILBOX.match(value, position)
        if mailbox is None:
            raise InvalidRequest(f"{field.name.title()} must have the form Name <address>.")
        yield from filter(None, mailbox.groups())
        position = mailbox.end()
