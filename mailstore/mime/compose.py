"""A `Mail` to bytes: the opposite of `parse`.

The result has CRLF line ends and short lines. It is ASCII, but for addresses whose local part is
not (RFC 6532), so any relay can carry it unchanged.
"""

import binascii
import re
import secrets
from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import format_datetime

from mailstore.mime.compose_fields import (
    address_field,
    id_field,
    literal_field,
    media_type,
    parameter,
    text_field,
    wire_address,
)
from mailstore.mime.file_types import download_name
from mailstore.mime.message import Attachment, Mail

Part = list[bytes]  # pieces, so that a large attachment is copied only once

_BCC = re.compile(rb"Bcc:.*\n(?: .*\n)*")
_METHOD = re.compile(rb"^METHOD:([a-z-]++)", re.IGNORECASE | re.MULTILINE)
_METHOD_NAME = re.compile(r"[A-Za-z-]{1,40}")
_CHARSET_NAME = re.compile(r"[A-Za-z0-9._-]{1,40}")
_BLOCK = 57 * 4096  # whole lines of base64
_QUOTED_HEADER = 32 << 10


def compose(mail: Mail) -> bytes:
    """The sender's own copy, which names the Bcc recipients. `mail.headers` are added to it."""
    return b"".join([_header(mail), *_body(mail)])


def compose_bounce(mail: Mail, failed: str, original: bytes) -> bytes:
    """`mail` as a report (RFC 3464) that `original` did not reach the address `failed`."""
    address = wire_address(failed)
    status = (
        "Content-Type: message/delivery-status\r\n\r\n"
        f"Reporting-MTA: dns; {address.rpartition('@')[2]}\r\n\r\n"
        f"Final-Recipient: rfc822; {address}\r\nAction: failed\r\nStatus: 5.2.4\r\n"
    )
    header = original[:_QUOTED_HEADER].partition(b"\r\n\r\n")[0].decode(errors="replace")
    parts = [_text("plain", mail.text), [status.encode()], _text("rfc822-headers", f"{header}\n")]
    return b"".join([_header(mail), *multipart("report; report-type=delivery-status", parts)])


def compose_itip(mail: Mail, method: str, calendar: str) -> bytes:
    """`mail` with a calendar as its other form, which is where calendar programs look for it."""
    parts = [_text("plain", mail.text), _text(f"calendar; method={method}", calendar)]
    return b"".join([_header(mail), *multipart("alternative", parts)])


def _header(mail: Mail) -> bytes:
    fields = [
        address_field("Bcc", mail.bcc),  # first, where `without_bcc` looks for it
        address_field("From", [mail.sender] if mail.sender else []),
        address_field("To", mail.to),
        address_field("Cc", mail.cc),
        address_field("Reply-To", mail.reply_to),
        text_field("Subject", mail.subject),
        f"Date: {date_field(mail.sent_at)}\r\n" if mail.sent_at is not None else "",
        id_field("Message-ID", [mail.message_id or ""]),
        id_field("In-Reply-To", mail.in_reply_to),
        id_field("References", mail.references),
        *(literal_field(name, value) for name, value in mail.headers),
        "MIME-Version: 1.0\r\n",
    ]
    return "".join(fields).encode()


def without_bcc(composed: bytes) -> bytes:
    """The copy that recipients get."""
    field = _BCC.match(composed)
    return composed[field.end() :] if field else composed


def new_message_id(sender: str) -> str:
    return f"{secrets.token_hex(16)}@{wire_address(sender).rpartition('@')[2]}"


def date_field(moment: int) -> str:
    return format_datetime(datetime.fromtimestamp(moment, UTC))


def _body(mail: Mail) -> Part:
    shown = [one for one in mail.attachments if one.inline and mail.html is not None]
    attached = [one for one in mail.attachments if not (one.inline and mail.html is not None)]
    body = _text("plain", mail.text)
    if mail.html is not None:
        html = _text("html", mail.html)
        if shown:
            images = (_attachment(one, "inline") for one in shown)
            html = multipart('related; type="text/html"', [html, *images])
        body = multipart("alternative", [body, html]) if mail.text else html
    if attached:
        body = multipart("mixed", [body, *(_attachment(one, "attachment") for one in attached)])
    return body


def multipart(subtype: str, parts: Sequence[Part]) -> Part:
    boundary = f"=_{secrets.token_hex(12)}"
    pieces = [f'Content-Type: multipart/{subtype};\r\n boundary="{boundary}"\r\n'.encode()]
    for part in parts:
        pieces += [f"\r\n--{boundary}\r\n".encode(), *part]
    return [*pieces, f"\r\n--{boundary}--\r\n".encode()]


def encoded_text(text: str) -> tuple[str, Part]:
    """In UTF-8, with its transfer encoding."""
    data = _with_line_feeds(text.encode().replace(b"\0", b""))
    encoding = "7bit"
    if not _is_7bit(data) or data[-1:] not in (b"", b"\n"):
        encoding = "quoted-printable"
        # SMTP ends the last line whether we do or not; a soft break keeps the text as typed.
        data = binascii.b2a_qp(data) + (b"" if data.endswith(b"\n") else b"=\n")
    return encoding, [data.replace(b"\n", b"\r\n")]


def encoded_file(
    kind: str, content: bytes, charset: str | None, method: str | None
) -> tuple[str, str, Part]:
    """With the type that it goes under, and its transfer encoding."""
    # RFC 2046 forbids base64 for message and multipart, so what needs it goes as a plain file.
    if kind == "message/rfc822" and _is_7bit(lines := _with_line_feeds(content)):
        return kind, "7bit", [lines.replace(b"\n", b"\r\n")]
    if kind.startswith(("message/", "multipart/")):
        kind = "application/octet-stream"
    elif kind.startswith("text/"):
        kind += _charset(content, charset)
    if kind.startswith("text/calendar"):
        kind += _method(content, method)
    return kind, "base64", _base64(content)


def _text(subtype: str, text: str) -> Part:
    encoding, body = encoded_text(text)
    head = (
        f"Content-Type: text/{subtype}; charset=utf-8\r\n"
        f"Content-Transfer-Encoding: {encoding}\r\n\r\n"
    )
    return [head.encode(), *body]


def _attachment(attachment: Attachment, disposition: str) -> Part:
    kind, described = media_type(attachment.content_type), (attachment.charset, attachment.method)
    content_type, encoding, body = encoded_file(kind, attachment.content, *described)
    name = attachment.name if content_type.startswith(kind) else _telling_name(attachment)
    filename = parameter("filename", name[-255:]) if name else ""
    head = (
        f"Content-Type: {content_type}\r\n"
        f"Content-Disposition: {disposition}{filename}\r\n"
        f"{id_field('Content-ID', [attachment.cid or ''])}"
        f"Content-Transfer-Encoding: {encoding}\r\n\r\n"
    )
    return [head.encode(), *body]


def _telling_name(file: Attachment) -> str:
    """Of a file that goes without its type, so that a mail app still knows how to open it."""
    name = download_name(file)
    is_message = media_type(file.content_type) in ("message/rfc822", "message/global")
    return f"{name}.eml" if is_message and not name.lower().endswith(".eml") else name


def _charset(content: bytes, given: str | None) -> str:
    """ASCII bytes do not show it: ISO-2022-JP has no others."""
    declared = given if _CHARSET_NAME.fullmatch(given or "") else None
    is_utf8 = not (declared and content.isascii()) and _is_utf8(content)
    charset = "utf-8" if is_utf8 else declared
    return f"; charset={charset}" if charset else ""


def _method(calendar: bytes, given: str | None) -> str:
    """Mail apps offer to answer an invitation only if its type says so (RFC 6047 section 2.4)."""
    stated = _METHOD.search(calendar, 0, _BLOCK)
    method = stated[1].decode() if stated else given or ""
    return f";\r\n method={method.upper()}" if _METHOD_NAME.fullmatch(method) else ""


def _base64(content: bytes) -> Part:
    """In blocks, between which other threads get their turn."""
    pieces = []
    for start in range(0, len(content), _BLOCK):
        block = b64encode(content[start : start + _BLOCK])
        pieces += [b"\r\n".join([block[at : at + 76] for at in range(0, len(block), 76)]), b"\r\n"]
    return pieces


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _is_7bit(data: bytes) -> bool:
    """RFC 2045 section 2.7: ASCII without NUL, in lines of at most 998 bytes."""
    if not data.isascii() or b"\0" in data:
        return False
    start = 0
    while len(data) - start > 998:
        start = data.rfind(b"\n", start, start + 999) + 1
        if not start:
            return False
    return True


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
