"""A finished message, made ready to leave now. Nothing changes in it but its Date."""

import time
from dataclasses import dataclass

from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.submissions import Submission
from mailstore.mail.model.summaries import SUBJECT_CHARACTERS
from mailstore.mime.compose import date_field, new_message_id
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.parse import parse
from mailstore.mime.submitted import read_submitted, recipients_in, senders_in
from mailstore.service.outgoing.progress import Envelope
from mailstore.service.outgoing.sending import distinct_recipients


@dataclass(frozen=True, slots=True)
class Dated:
    senders: list[str]
    envelope: Envelope
    outgoing: bytes
    copy: PreparedMessage  # the sender's, which keeps its Bcc


def dated(raw: bytes, most_recipients: int, asked: Submission | None = None) -> Dated:
    """The envelope is that of the submission, or else comes from the header."""
    message, now = read_submitted(raw), int(time.time())
    senders = senders_in(message)
    named = asked.recipients if asked else recipients_in(message)
    recipients = distinct_recipients(named, most_recipients)
    added = {"date": f"Date: {date_field(now)}\r\n"}  # RFC 5322 section 3.6.1
    if not message.has("message-id"):
        added["message-id"] = f"Message-ID: <{new_message_id(senders[0])}>\r\n"

    def without(*names: str) -> bytes:
        header = message.header(without=(*names, *added))
        return b"".join([header, "".join(added.values()).encode(), message.body])

    copy, outgoing = without(), without("bcc", "resent-bcc")
    mail = parse(copy)
    subject, id = (text[:SUBJECT_CHARACTERS] for text in (mail.subject, mail.message_id or ""))
    sender = asked.sender if asked else wire_address(senders[0])
    envelope = Envelope(sender, recipients, len(outgoing), subject, id)
    return Dated(senders, envelope, outgoing, prepare(copy, mail, received_at=now))
