"""Whether two messages are copies of one that was sent.

An app's own copy may differ from what it submitted: in Bcc, in fields that it keeps for itself, in
its encodings and boundaries, and by a Date or a Message-ID that only one of them has.
"""

from hashlib import blake2b

from msgspec import Struct, msgpack

from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mime.message import Mail

_DATES_APART = 600  # seconds; some apps write the message anew for their copy
_UNDATED_APART = 86400


class Likeness(Struct, frozen=True, array_like=True):
    content: bytes  # a digest of all that a reader sees
    name: bytes | None  # a digest of its Message-ID, with its sender and its subject
    moment: int
    is_dated: bool  # or else `moment` is when it was received

    def may_be(self, other: "Likeness") -> bool:
        """For two that share their content or their name: whether nothing tells them apart."""
        if self.name and other.name and self.name != other.name:
            return False
        apart = _DATES_APART if self.is_dated and other.is_dated else _UNDATED_APART
        return abs(self.moment - other.moment) <= apart


def likeness_of(mail: Mail, received_at: int) -> Likeness:
    heading = [mail.sender and mail.sender.email.lower(), mail.subject]
    recipients = sorted(one.email.lower() for one in (*mail.to, *mail.cc))
    content = blake2b(msgpack.encode([*heading, recipients]), digest_size=16)
    for text in (mail.text, mail.html or ""):
        content.update(short_hash(text.rstrip().encode().replace(b"\r", b"")))
    for attachment in mail.attachments:
        content.update(short_hash(attachment.content))
    return Likeness(
        content.digest(),
        short_hash(msgpack.encode([*heading, mail.message_id])) if mail.message_id else None,
        received_at if mail.sent_at is None else mail.sent_at,
        mail.sent_at is not None,
    )
