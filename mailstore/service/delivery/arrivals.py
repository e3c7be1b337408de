"""A message on its way to one account, and what delivery reads from it."""

import re
import time
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from msgspec import Struct, structs

from mailstore.mail.model.idempotency_keys import IdempotencyKey, short_hash
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.summaries import SUBJECT_CHARACTERS
from mailstore.mail.model.values import INBOX, MAX_MESSAGE_BYTES, SPAM
from mailstore.mime.authentication import is_checked_by
from mailstore.mime.compose_fields import one_line, readable_address
from mailstore.mime.line_ends import for_smtp
from mailstore.mime.message import Mail
from mailstore.mime.parse import parse

_STARTS_WITH_A_FIELD = re.compile(rb"[!-9;-~]{1,200}:|\r?\n|\Z")
_SPAM_FIELDS = ("x-spam", "x-spam-flag", "x-spam-status")
_REDIRECTED_FROM = "X-Sieve-Redirected-From"  # by which Dovecot knows a loop
_YES = re.compile(r"\s*yes\b", re.IGNORECASE)  # SpamAssassin and Rspamd follow it with a score


class Origin(Struct, frozen=True):
    """How a message entered this store. That stays with it while it is forwarded."""

    digest: str = ""  # of its bytes at the time, so that each account takes it once by any way
    authserv_id: str | None = None  # the mail server that it came from, if that is to be believed
    is_sent_here: bool = False


@dataclass(frozen=True, slots=True)
class Arrival:
    raw: bytes
    sender: str  # of the envelope, and empty if nothing may come back
    recipient: str
    origin: Origin
    is_notice: bool = False  # the server's own, which no filter sees
    received_at: int | None = None  # unless that is now


@dataclass(frozen=True, slots=True)
class Incoming:
    """An arrival that has been read."""

    arrival: Arrival
    origin: Origin  # with its digest
    stored: bytes  # the message as a mailbox gets it, with its trace fields
    mail: Mail  # of those bytes
    prepared: PreparedMessage
    message_id: str
    subject: str
    is_spam: bool
    is_checked: bool
    delivered_to: tuple[str, ...]  # before this delivery (RFC 9228), in lower case
    hops: int

    @property
    def folder(self) -> int:
        """Where it goes if no filter says otherwise."""
        return SPAM if self.is_spam else INBOX

    @property
    def way(self) -> bytes:
        """Stands for the accounts that it has passed through."""
        return short_hash(" ".join(self.delivered_to).encode(errors="replace"))

    @property
    def once(self) -> IdempotencyKey:
        return IdempotencyKey(f"delivery:{self.origin.digest}", b"", Any)


def read(arrival: Arrival, *, is_returning: bool = False) -> Incoming:
    """Only computes. What `is_returning` from a failed forward has its `Delivered-To` already."""
    raw, origin = arrival.raw, arrival.origin
    trace = [_field("Return-Path", f"<{one_line(arrival.sender)}>")]
    if not is_returning:
        trace.append(_field("Delivered-To", arrival.recipient))
    # The trace must neither change how the message reads nor take it past the limit.
    if not _STARTS_WITH_A_FIELD.match(raw) or sum(map(len, (*trace, raw))) > MAX_MESSAGE_BYTES:
        trace = []
    mail = parse(stored := b"".join([*trace, raw]))
    earlier = [(name.lower(), value) for name, value in mail.headers[len(trace) :]]
    marks = ("delivered-to", _REDIRECTED_FROM.lower())
    delivered_to = [value.strip("<> ").lower() for name, value in earlier if name in marks]
    return Incoming(
        arrival,
        structs.replace(origin, digest=origin.digest or blake2b(raw, digest_size=16).hexdigest()),
        stored,
        mail,
        prepare(stored, mail, received_at=arrival.received_at or int(time.time())),
        message_id=(mail.message_id or "")[:SUBJECT_CHARACTERS],
        subject=mail.subject[:SUBJECT_CHARACTERS],
        is_spam=_is_spam(mail),
        is_checked=origin.authserv_id is not None and is_checked_by(mail, origin.authserv_id),
        delivered_to=tuple(dict.fromkeys(map(readable_address, delivered_to))),
        hops=sum(name in ("delivered-to", "received") for name, _ in earlier),
    )


def to_forward(arrival: Arrival, *, is_redirected: bool = False) -> bytes:
    """Only computes. No field is changed, so that the sender's DKIM signature holds."""
    raw, trace = for_smtp(arrival.raw), _field("Delivered-To", arrival.recipient)
    if is_redirected:
        trace += _field(_REDIRECTED_FROM, arrival.recipient)
    if not _STARTS_WITH_A_FIELD.match(raw):
        trace += b"\r\n"
    return raw if len(trace) + len(raw) > MAX_MESSAGE_BYTES else trace + raw


def _field(name: str, value: str) -> bytes:
    return f"{name}: {one_line(value)}\r\n".encode(errors="replace")


def _is_spam(mail: Mail) -> bool:
    return any(name.lower() in _SPAM_FIELDS and _YES.match(value) for name, value in mail.headers)
