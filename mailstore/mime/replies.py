"""What a reply takes from its original. The browser client's `responses.js` has the same rules."""

from collections.abc import Set

from mailstore.mime.compose_fields import is_id
from mailstore.mime.message import Address, Mail

_REFERENCES = 20  # the first, which names the conversation, and the latest
_SUBJECT_CHARACTERS = 1000


def reply_to(original: Mail, own: Set[str], *, in_sent: bool) -> Mail:
    """`own` holds those of the original's addresses that are the account's, as it spells them.

    Answering one's own message writes to its recipients again.
    """
    if _is_own(original, own, in_sent):
        to = original.to
    else:
        to = original.reply_to or ((original.sender,) if original.sender else ())
    return Mail(
        subject=prefixed("Re:", original.subject),
        sender=sender_for(original, own, in_sent=in_sent),
        to=tuple(one for one in to if one.email not in own) or to,
        in_reply_to=(original.message_id,) if original.message_id else (),
        references=references(original),
    )


def sender_for(original: Mail, own: Set[str], *, in_sent: bool) -> Address | None:
    """The address by which the other side knows the account."""
    author = [original.sender.email] if original.sender and _is_own(original, own, in_sent) else []
    known = (email for email in (*author, *recipients(original)) if email in own)
    return next((Address(None, email) for email in known), None)


def recipients(mail: Mail) -> list[str]:
    """With the one that it was delivered to, which a Bcc or a mailing list leaves unnamed."""
    delivered = [value.strip() for name, value in mail.headers if name.lower() == "delivered-to"]
    return [*(one.email for one in (*mail.to, *mail.cc)), *delivered[:1]]


def prefixed(prefix: str, subject: str) -> str:
    subject = subject[:_SUBJECT_CHARACTERS]
    return subject if subject.lower().startswith(prefix.lower()) else f"{prefix} {subject}"


def references(original: Mail) -> tuple[str, ...]:
    """RFC 5322 section 3.6.4."""
    earlier = original.references or original.in_reply_to[:1]
    ids = [one for one in dict.fromkeys([*earlier, original.message_id or ""]) if is_id(one)]
    return (*ids[:1], *ids[1:][1 - _REFERENCES :])


def _is_own(mail: Mail, own: Set[str], in_sent: bool) -> bool:
    """A contact form writes from one's own address too, and names its visitor in Reply-To."""
    if mail.sender is None or mail.sender.email not in own:
        return False
    went_to_others = in_sent and not any(one.email in own for one in mail.to)
    return went_to_others or all(one.email in own for one in mail.reply_to)
