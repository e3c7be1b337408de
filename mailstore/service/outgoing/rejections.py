"""Telling a sender that a script has refused their message (RFC 5429)."""

import time

from mailstore.accounts.model import Account
from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.mime.auto_replies import is_automatic, is_robot
from mailstore.mime.compose import new_message_id
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.line_ends import for_smtp
from mailstore.mime.message import Address, Mail
from mailstore.mime.rejections import compose_rejection
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.decisions import Decision
from mailstore.service.delivery.verdicts import Verdict
from mailstore.service.outgoing.progress import Envelope
from mailstore.sieve import Reject

_USUAL_REASON = "The recipient's filter refuses this message"
_LONGEST_REPLY = 400  # which leaves room in the 512 bytes of a line (RFC 5321 section 4.5.3.1.5)
_LONGEST_REASON = 10_000
_HEADER_BYTES = 16 << 10


class Rejected(MailstoreError):
    """For whoever handed the message over, by `ereject`. Its text fits an SMTP reply."""

    def __init__(self, reject: Reject | None) -> None:
        reason = " ".join(reject.reason.split()) if reject else ""
        is_fit = reason and reason.isascii() and reason.isprintable()  # RFC 5429 section 2.1.1
        super().__init__(reason[:_LONGEST_REPLY] if is_fit else _USUAL_REASON)


def to_tell(
    account: Account, incoming: Incoming, verdict: Verdict, decision: Decision
) -> Reject | None:
    """The refusal, if its sender is to hear of it. Otherwise the message is only discarded.

    Spam names somebody else as its sender, and a list or a program would take it for a bounce.
    Nor is anybody told that a message was refused which another filter has filed or passed on.
    """
    if verdict.reject is None or not decision.is_discarded or verdict.redirects:
        return None
    sender = incoming.arrival.sender
    if decision.is_spam or account.suspended or is_robot(sender) or is_automatic(incoming.mail):
        return None
    try:
        wire_address(sender)
    except InvalidRequest:  # as a bounce's is, which is empty
        return None
    return verdict.reject


def report(account: Account, incoming: Incoming, reject: Reject) -> tuple[Envelope, bytes]:
    """It names the address that the sender used, and so gives away no other."""
    sender, recipient = wire_address(incoming.arrival.sender), incoming.arrival.recipient
    try:
        domain = wire_address(recipient).rpartition("@")[2]
    except InvalidRequest:
        domain = wire_address(recipient := account.address).rpartition("@")[2]
    author = Address("Postmaster", f"mailer-daemon@{domain}")
    message_id = new_message_id(author.email)
    answered = (incoming.message_id,) if incoming.message_id else ()
    mail = Mail(
        sender=author,
        to=(Address(None, sender),),
        subject=f"Rejected: {incoming.subject}",
        sent_at=int(time.time()),
        message_id=message_id,
        in_reply_to=answered,
        references=answered,
        headers=(("Auto-Submitted", "auto-replied"),),
        text=f"Your message to {recipient} was refused by its filter:\n\n"
        f"{reject.reason[:_LONGEST_REASON]}\n",
    )
    original = for_smtp(incoming.arrival.raw[:_HEADER_BYTES])
    raw = compose_rejection(mail, recipient, original, is_bounce=reject.extended)
    return Envelope("", (sender,), len(raw), "", message_id, is_auto_reply=True), raw
