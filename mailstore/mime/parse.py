"""Reading a message. Any bytes are one: what cannot be read is left out, and nothing is raised."""

import re
from functools import partial

from mailstore.mime.addresses import parse_addresses
from mailstore.mime.body import Body, read_body
from mailstore.mime.dates import parse_date
from mailstore.mime.encoded_words import decode_words
from mailstore.mime.fields import decode_raw, read_fields
from mailstore.mime.message import Address, Mail
from mailstore.mime.structure import MAX_PART_HEADER_BYTES, TooComplex, Usage, by_name, read_tree
from mailstore.mime.unpacking import unpack

MAX_REFERENCES = 100
MAX_DECODED_BYTES = 1024 * 1024  # of all fields together; further encoded words stay as written

# What saving to a file may put in front: a byte order mark, blank lines, an mbox separator.
_BEFORE_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*+(?:>?From (?! *:).*+\n)?")
_BRACKETED_ID = re.compile(r"<([^<>]*+)>")
_ENCODED_IDS = re.compile(r"(?:^|[ >,])=\?")

_Fields = tuple[tuple[str, str], ...]


def parse(raw: bytes) -> Mail:
    return _read(Usage(), raw, "")


def header_start(raw: bytes) -> int:
    before = _BEFORE_HEADER.match(raw)
    return before.end() if before else 0


def _read(usage: Usage, raw: bytes, prefix: str) -> Mail:
    """`prefix` begins the ids of its attachments, and is empty unless it is inside a message."""
    if prefix and usage.header_bytes > MAX_PART_HEADER_BYTES:
        return Mail()
    if b"\n" not in raw:  # the line ends of classic Mac OS
        raw = raw.replace(b"\r", b"\n")
    fields, body_start = read_fields(raw, header_start(raw), len(raw))
    first = by_name(fields)
    usage.header_bytes += body_start if prefix else 0
    try:
        body = read_body(read_tree(raw, first, body_start, usage), usage, prefix)
    except TooComplex:
        body = Body()

    def value(name: str) -> str:
        return decode_raw(first[name], body.charset) if name in first else ""

    def addresses(name: str) -> tuple[Address, ...]:
        return parse_addresses(value(name)) if name in first else ()

    def ids(name: str) -> str:
        """RFC 2047 forbids encoded words here, but some programs encode every long field."""
        text = value(name)
        return decode_words(text) if "=?" in text and _ENCODED_IDS.search(text) else text

    message_id = ids("message-id")
    written_headers, headers = _as_text(fields, body.charset)
    mail = Mail(
        subject=" ".join(decode_words(value("subject")).split()),
        sender=next(iter(addresses("from") or addresses("sender")), None),
        to=addresses("to"),
        cc=addresses("cc"),
        bcc=addresses("bcc"),
        reply_to=addresses("reply-to"),
        message_id=next(iter(message_ids(message_id) or message_id.strip("<>").split()), None),
        in_reply_to=message_ids(ids("in-reply-to")),
        references=message_ids(ids("references")),
        thread_index=value("thread-index"),
        sent_at=parse_date(value("date")),
        received_at=_received_at(fields),
        headers=headers,
        written_headers=written_headers,
        text=body.text,
        html=body.html,
        attachments=body.attachments,
        has_attachments=any(not attachment.inline for attachment in body.attachments),
        has_two_versions=body.has_two_versions,
    )
    return unpack(mail, body.places, usage, prefix, partial(_read, usage))


def _as_text(fields: list[tuple[str, str]], charset: str | None) -> tuple[_Fields, _Fields]:
    """As they were written, and with their encoded words decoded."""
    values = "".join([value for _, value in fields])
    has_words = "?" in values and "=?" in values  # one character is far quicker to look for
    if values.isascii() and not has_words and "\x1b" not in values:
        return (plain := tuple(fields)), plain
    written, decoded, size = [], [], 0
    for name, value in fields:
        size += len(value)
        text = decode_raw(value, charset)
        written.append((name, text))
        decoded.append((name, decode_words(text) if size <= MAX_DECODED_BYTES else text))
    return tuple(written), tuple(decoded)


def message_ids(value: str) -> tuple[str, ...]:
    """Message ids are opaque. Of too many, the thread's root and the latest are kept."""
    if not value:
        return ()
    found = _BRACKETED_ID.findall(value) or [word for word in value.split() if "@" in word]
    # Some programs fold a header in the middle of an id.
    ids = tuple(dict.fromkeys(filter(None, [each.replace(" ", "") for each in found])))
    return ids if len(ids) <= MAX_REFERENCES else ids[:1] + ids[1 - MAX_REFERENCES :]


def _received_at(fields: list[tuple[str, str]]) -> int | None:
    """Each server puts its Received on top, so the first that has a date is the newest."""
    for name, value in fields:
        if name.lower() == "received" and (moment := parse_date(value.rpartition(";")[2])):
            return moment
    return None
