"""Automatic replies (RFC 3834): which mail must not get one, and how one is written."""

import re
from dataclasses import replace

from mailstore.errors import InvalidRequest, TooLarge
from mailstore.mime.addresses import parse_addresses
from mailstore.mime.compose import compose
from mailstore.mime.compose_fields import mailbox_field, readable_address
from mailstore.mime.message import Address, Mail
from mailstore.mime.replies import prefixed, references
from mailstore.mime.submitted import read_submitted

_LONGEST_SUBJECT = 256
_LONGEST_NAME = 100

# The fields that mark a message, each with the values that do so.
_ANY = re.compile("")
_MARKS = {
    "auto-submitted": re.compile(r"^(?!\s*(?:\([^()]*\)\s*)*no\s*(?:[;(]|$))"),
    "precedence": re.compile(r"\b(?:bulk|list|junk|auto_reply)\b"),
    "content-type": re.compile(r"^\s*multipart/report\b"),  # a bounce, or a read receipt
    "x-auto-response-suppress": re.compile(r"\b(?:all|oof|autoreply)\b"),  # Exchange's
    **dict.fromkeys(("x-autoreply", "x-autorespond", "x-failed-recipients", "mailing-list"), _ANY),
}
# RFC 5230 section 4.6, and the names that senders of notifications use.
_ROBOT = re.compile(
    r"(?:mailer-daemon|postmaster|listserv|majordomo|owner-.*|.*-(?:request|owner))(?:\+.*)?"
    r"|(?:.*[-_.+])?(?:bounces?|no[-_.]?reply|do[-_.]?not[-_.]?reply)(?:[-_.+=].*)?"
)
_RESENT = ("resent-to", "resent-cc", "resent-bcc")
_MOST_RESENT = 6
_ENTITY_FIELDS = ("content-type", "content-transfer-encoding")


def is_automatic(mail: Mail) -> bool:
    """Whether a list or a program sent it, or it asks not to be answered."""
    fields = ((name.lower(), value) for name, value in mail.headers)
    return any(
        name.startswith("list-") or (name in _MARKS and _MARKS[name].search(value.lower()))
        for name, value in fields
    )


def is_robot(address: str) -> bool:
    return _ROBOT.fullmatch(address.rpartition("@")[0][:254].strip('"').lower()) is not None


def addressees(mail: Mail) -> list[str]:
    """Those whom the message itself names (RFC 5230 section 4.5)."""
    resent = [value for name, value in mail.written_headers if name.lower() in _RESENT]
    further = [one for value in resent[:_MOST_RESENT] for one in parse_addresses(value)]
    return [one.email for one in (*mail.to, *mail.cc, *mail.bcc, *further)]


def compose_reply(reply: Mail, original: Mail, *, is_entity: bool = False) -> bytes:
    """With `is_entity`, the reply's text is a MIME entity, which has a header of its own."""
    usual_subject = prefixed("Auto:", original.subject) if original.subject else "Automated reply"
    if len(usual_subject) > _LONGEST_SUBJECT:  # or a forger could have us carry any text
        usual_subject = usual_subject[:_LONGEST_SUBJECT] + "…"
    reply = replace(
        reply,
        subject=reply.subject or usual_subject,
        in_reply_to=(original.message_id,) if original.message_id else (),
        references=references(original),
        headers=(("Auto-Submitted", "auto-replied"), ("X-Auto-Response-Suppress", "All")),
    )
    to = "".join(mailbox_field("To", _as_named_in(original, one)) for one in reply.to).encode()
    if is_entity and (entity := _entity(reply.text)):
        written = read_submitted(compose(replace(reply, text="")))
        return to + written.header(without=("to", *_ENTITY_FIELDS)) + entity
    written = read_submitted(compose(reply))
    return to + written.header(without=("to",)) + written.body


def _as_named_in(original: Mail, address: Address) -> Address:
    """With the name that `Sender` or `From` gives that address, if either does."""
    field = next((text for name, text in original.written_headers if name.lower() == "sender"), "")
    for one in filter(None, (*parse_addresses(field), original.sender)):
        is_same = readable_address(one.email.lower()) == readable_address(address.email.lower())
        if is_same and one.name and len(one.name) <= _LONGEST_NAME:
            return Address(one.name, address.email)
    return address


def _entity(text: str) -> bytes | None:
    """With only its Content fields, so that it cannot name a sender. None if it is malformed."""
    try:
        entity = read_submitted(text.replace("\0", "").encode())
    except (InvalidRequest, TooLarge):
        return None
    fields = [field.lines for field in entity.fields if field.name.startswith("content-")]
    if not all(map(bytes.isascii, fields)):  # RFC 5230 section 5
        return None
    body = bytes(entity.body) or b"\r\n"
    if not entity.has("content-type"):
        fields.append(b"Content-Type: text/plain; charset=utf-8\r\n")
    if not (body.isascii() or entity.has("content-transfer-encoding")):
        fields.append(b"Content-Transfer-Encoding: 8bit\r\n")
    return b"".join([*fields, body])
