"""What IMAP sorts, threads and searches a message by, of its header (RFC 5256, RFC 5957)."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b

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


def header_keys(mail: Mail) -> HeaderKeys:
    fields: dict[str, list[str]] = {}
    for name, value in mail.written_headers:
        if name.lower() in _READ_FIELDS:
            fields.setdefault(name.lower(), []).append(value)

    def first(name: str) -> str:
        return fields[name][0] if name in fields else ""

    day = parse_day(first("date"))
    subject, is_reply = standard_base_subject(casemap(mail.subject))
    references = _ids(first("references")) or _ids(first("in-reply-to"))[:1]
    return HeaderKeys(
        mail.sent_at or 0,
        day.toordinal() if day else 0,
        subject.encode()[:MAX_KEY_BYTES],
        int(is_reply),
        *_address_keys(first("from")),
        *_address_keys(first("to")),
        _address_keys(first("cc"))[0],
        int.from_bytes(b"".join(_ids(first("message-id"))[:1]), "little", signed=True),
        b"".join(references),
        *(_field_text(name, fields.get(name, ())) for name in KEPT_FIELDS),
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


def _field_text(name: str, values: Iterable[str]) -> bytes:
    text = b""
    for value in values:
        for reading in readings(name, value):
            text += reading.encode() + b"\n"
            if len(text) > _MAX_TEXT_BYTES:
                return text[:_MAX_TEXT_BYTES] + CUT
    return text


def _address_keys(value: str) -> tuple[bytes, bytes]:
    """The first address's mailbox, which may be a group's name, and how it is displayed."""
    for each in mailboxes_in(value[:_MAX_TEXT_BYTES].encode()):
        return _key((each.local_part or b"").decode()), _key(_name(each) or _address(each))
    return b"", b""


def _name(mailbox: Mailbox) -> str:
    return decode_words(mailbox.name.decode()) if mailbox.name else ""


def _address(mailbox: Mailbox) -> str:
    return b"@".join(filter(None, [mailbox.local_part, mailbox.domain])).decode()


def _key(text: str) -> bytes:
    return casemap(text).encode()[:MAX_KEY_BYTES]


def _ids(value: str) -> list[bytes]:
    """Digests of the valid ones, however they were quoted or folded."""
    ids = _MESSAGE_ID.findall(value.replace('"', "").replace(" ", ""))
    if len(ids) > MAX_REFERENCES:
        ids = ids[:1] + ids[1 - MAX_REFERENCES :]
    return [blake2b(each.encode(), digest_size=ID_BYTES).digest() for each in ids]
