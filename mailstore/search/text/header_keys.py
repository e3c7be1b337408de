"""What IMAP sorts, threads and searches a message by, of its header (RFC 5256, RFC 5957)."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

from mailstore.mime.dates import parse_day
from mailstore.mime.encoded_words import decode_words
from mailstore.mime.envelopes import Mailbox, mailboxes_in
from mailstore.mime.message import Mail
from mailstore.mime.parse import MAX_REFERENCES
from mailstore.mime.subjects import standard_base_subject
from mailstore.search.text.collation import casemap

MAX_KEY_BYTES = 1000
CUT = b"\xff"  # ends the text of a field that was longer
ID_BYTES = 8
# The fields that apps search all day, each with the key that holds its text.
KEPT_FIELDS = {
    name: f"{name.replace('-', '_')}_text"
    for name in ("from", "to", "cc", "bcc", "subject", "message-id")
}

_MAX_TEXT_BYTES = 2000
_REMEMBERED_CHARACTERS = 200
_ADDRESS_FIELDS = {"from", "to", "cc", "bcc"}
_READ_FIELDS = {*KEPT_FIELDS, "date", "references", "in-reply-to"}
_SPACES = re.compile(r"[ \t]{2,}|\t")
_NOT_AS_IN_AN_ENVELOPE = re.compile(r'[("]| @|@ ')
_MESSAGE_ID = re.compile(r"<([^<>@]*+@[^<>]*+)>")


class HeaderKeys(Struct, frozen=True, array_like=True, gc=False):
    """Texts are case-mapped UTF-8. Whatever a message lacks is empty, or 0."""

    sent_at: int = 0
    sent_day: int = 0
    base_subject: bytes = b""
    is_reply: int = 0  # or a forward
    from_mailbox: bytes = b""
    from_display: bytes = b""
    to_mailbox: bytes = b""
    to_display: bytes = b""
    cc_mailbox: bytes = b""
    message_id: int = 0  # a digest
    references: bytes = b""  # such digests, end to end
    from_text: bytes = b""
    to_text: bytes = b""
    cc_text: bytes = b""
    bcc_text: bytes = b""
    subject_text: bytes = b""
    message_id_text: bytes = b""


class _AddressKeys(NamedTuple):
    mailbox: bytes = b""  # of the first address, or the name of its group
    display: bytes = b""
    text: bytes = b""


def header_keys(mail: Mail) -> HeaderKeys:
    fields: dict[str, list[str]] = {}
    for name, value in mail.written_headers:
        if (name := name.lower()) in _READ_FIELDS:
            fields.setdefault(name, []).append(value)

    def first(name: str) -> str:
        return fields[name][0] if name in fields else ""

    def addresses(name: str) -> _AddressKeys:
        values = fields.get(name, ())
        is_short = len(values) <= 1 and len(first(name)) <= _REMEMBERED_CHARACTERS
        return (_remembered_keys if is_short else _address_keys)(name, *values)

    day = parse_day(first("date"))
    subject, is_reply = standard_base_subject(casemap(mail.subject))
    references = _ids(first("references")) or _ids(first("in-reply-to"))[:1]
    sender, to, cc, bcc = map(addresses, ("from", "to", "cc", "bcc"))
    return HeaderKeys(
        sent_at=mail.sent_at or 0,
        sent_day=day.toordinal() if day else 0,
        base_subject=subject.encode()[:MAX_KEY_BYTES],
        is_reply=int(is_reply),
        from_mailbox=sender.mailbox,
        from_display=sender.display,
        to_mailbox=to.mailbox,
        to_display=to.display,
        cc_mailbox=cc.mailbox,
        message_id=int.from_bytes(b"".join(_ids(first("message-id"))[:1]), "little", signed=True),
        references=b"".join(references),
        from_text=sender.text,
        to_text=to.text,
        cc_text=cc.text,
        bcc_text=bcc.text,
        subject_text=_field_text("subject", fields.get("subject", ())),
        message_id_text=_field_text("message-id", fields.get("message-id", ())),
    )


def comparable(value: str) -> str:
    """A field's value, or what is looked for in one. How it was folded does not count."""
    return casemap(_SPACES.sub(" ", value) if "  " in value or "\t" in value else value)


def readings(name: str, value: str) -> Iterator[str]:
    """What a search sees of a field as it was written. Addresses count as in an envelope too."""
    yield comparable(decode_words(value))
    if name in _ADDRESS_FIELDS and _NOT_AS_IN_AN_ENVELOPE.search(value):
        named = ((_name(each), _address(each)) for each in mailboxes_in(value.encode()))
        yield comparable(", ".join(f"{who} <{where}>" if who else where for who, where in named))


def _field_text(name: str, values: Sequence[str]) -> bytes:
    text = b""
    for value in values:
        for reading in readings(name, value):
            text += reading.encode() + b"\n"
            if len(text) > _MAX_TEXT_BYTES:
                return text[:_MAX_TEXT_BYTES] + CUT
    return text


def _address_keys(name: str, *values: str) -> _AddressKeys:
    text = _field_text(name, values)
    for each in mailboxes_in(values[0][:_MAX_TEXT_BYTES].encode()) if values else ():
        mailbox = (each.local_part or b"").decode()
        return _AddressKeys(_key(mailbox), _key(_name(each) or _address(each)), text)
    return _AddressKeys(text=text)


_remembered_keys = lru_cache(maxsize=4096)(_address_keys)


def _name(mailbox: Mailbox) -> str:
    return decode_words(mailbox.name.decode()) if mailbox.name else ""


def _address(mailbox: Mailbox) -> str:
    return b"@".join(filter(None, [mailbox.local_part, mailbox.domain])).decode()


def _key(text: str) -> bytes:
    return casemap(text).encode()[:MAX_KEY_BYTES]


def _ids(value: str) -> list[bytes]:
    """Digests of the valid ones, however they were quoted or folded."""
    if not value:
        return []
    ids = _MESSAGE_ID.findall(value.replace('"', "").replace(" ", ""))
    if len(ids) > MAX_REFERENCES:
        ids = ids[:1] + ids[1 - MAX_REFERENCES :]
    return [blake2b(each.encode(), digest_size=ID_BYTES).digest() for each in ids]
