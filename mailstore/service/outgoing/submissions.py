"""Accepting a finished message from a mail app (RFC 6409), or from a program."""

import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b

from msgspec import msgpack

from mailstore.accounts.model import Account
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.compositions import SentMessage
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.likenesses import Likeness, likeness_of
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.summaries import SUBJECT_CHARACTERS
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import sent_copies
from mailstore.mail.writes.messages import Stored
from mailstore.mime.addresses import parse_addresses
from mailstore.mime.compose import date_field, new_message_id
from mailstore.mime.compose_fields import address_field, readable_address, wire_address
from mailstore.mime.message import Address, Mail
from mailstore.mime.parse import parse
from mailstore.mime.submitted import Submitted, read_submitted, recipients_in, senders_in
from mailstore.offloading import offload
from mailstore.service.composing.own_addresses import require_senders
from mailstore.service.composing.repeats import unless_repeated
from mailstore.service.outgoing import sending
from mailstore.service.outgoing.progress import Envelope
from mailstore.tasks.runner import Runner

Step = Callable[[Plan], Awaitable[None]]

_BLIND = ("bcc", "resent-bcc")
_NAMING = ("to", "cc", "bcc", "resent-to", "resent-cc", "resent-bcc")


@dataclass(frozen=True, slots=True)
class Completed:
    senders: list[str]
    envelope: Envelope
    outgoing: bytes
    copy: PreparedMessage
    likeness: Likeness
    heading: Mail


async def submit(
    store: AccountStore,
    account: Account,
    raw: bytes,
    sender: str,
    recipients: Iterable[str],
    *,
    delegate: Account | None,
    runner: Runner,
    allowed: sending.SendingLimits,
    by_name: bool,
) -> tuple[SentMessage, Mail]:
    """Also gives the message's subject and what it replies to. `by_name` is for `sent_copies`."""
    distinct = sending.distinct_recipients(recipients, allowed.per_message)

    def read() -> tuple[Completed, IdempotencyKey | None]:
        message = read_submitted(raw)
        return complete(message, sender, distinct), _key_of(message, sender, distinct)

    ready, once = await offload(account.id, len(raw), read)
    sent, _ = await _queue(store, account, delegate, ready, runner, allowed, by_name, once)
    return sent, ready.heading


async def send_raw(
    store: AccountStore,
    account: Account,
    raw: bytes,
    recipients: Iterable[str] | None,
    *,
    delegate: Account | None,
    runner: Runner,
    allowed: sending.SendingLimits,
    by_name: bool,
    once: IdempotencyKey | None,
    with_it: Step | None = None,
) -> tuple[SentMessage, Mail, Head]:
    """As `submit`, with the envelope from the header. The digest of `raw` completes `once`.

    `with_it` is done in the same commit. If it raises, nothing is sent.
    """

    def read() -> tuple[Completed, bytes]:
        message = read_submitted(raw)
        sender = wire_address(senders_in(message)[0])
        named = recipients_in(message) if recipients is None else recipients
        distinct = sending.distinct_recipients(named, allowed.per_message)
        return complete(message, sender, distinct), blake2b(raw).digest()

    ready, digest = await offload(account.id, len(raw), read)
    once = once and IdempotencyKey(once.key, once.request + digest, SentMessage)
    sent, head = await _queue(
        store, account, delegate, ready, runner, allowed, by_name, once, with_it
    )
    return sent, ready.heading, head


async def _queue(
    store: AccountStore,
    account: Account,
    delegate: Account | None,
    ready: Completed,
    runner: Runner,
    allowed: sending.SendingLimits,
    by_name: bool,
    once: IdempotencyKey | None,
    with_it: Step | None = None,
) -> tuple[SentMessage, Head]:
    await require_senders(store.engine, account, delegate, [*ready.senders, ready.envelope.sender])

    async def file(plan: Plan, copy: Stored) -> MessageRecord:
        if with_it:
            await with_it(plan)
        return await sent_copies.add_submitted(
            plan, copy, ready.likeness, by_name=by_name, quota=store.quota
        )

    queueing = sending.enqueue(
        store, runner, allowed, ready.envelope, ready.outgoing, ready.copy, file, once, delegate
    )
    return await unless_repeated(store, once, queueing)


def complete(message: Submitted, sender: str, recipients: tuple[str, ...]) -> Completed:
    """With the fields that it lacks (RFC 6409 section 8), and without those that are blind."""
    senders, new_id, now = senders_in(message), None, int(time.time())
    added: dict[str, str] = {}
    if not message.has("date"):
        added["date"] = f"Date: {date_field(now)}\r\n"
    if not message.has("message-id"):
        new_id = new_message_id(senders[0])
        added["message-id"] = f"Message-ID: <{new_id}>\r\n"
    shown = message.header(without=(*_BLIND, *added)) + "".join(added.values()).encode()
    copy = b"".join([_blind_fields(message, recipients), shown, message.body])
    mail = parse(copy)
    as_given = replace(
        mail,
        message_id=None if new_id else mail.message_id,
        sent_at=None if "date" in added else mail.sent_at,
    )
    subject, size = mail.subject[:SUBJECT_CHARACTERS], len(shown) + len(message.body)
    return Completed(
        senders,
        Envelope(sender, recipients, size, subject, (mail.message_id or "")[:SUBJECT_CHARACTERS]),
        b"".join([shown, message.body]),
        prepare(copy, mail, received_at=now),
        likeness_of(as_given, now),
        Mail(subject=mail.subject, in_reply_to=mail.in_reply_to),
    )


def _blind_fields(message: Submitted, recipients: Sequence[str]) -> bytes:
    """For the sender's copy. Bcc gains the recipients whom only the envelope names."""
    named = [
        (field.name, address)
        for field in message.fields
        if field.name in _NAMING
        for address in parse_addresses(field.value)
    ]
    known = {readable_address(address.email.lower()) for _, address in named}
    unnamed = [Address(None, r) for r in recipients if readable_address(r.lower()) not in known]
    blind = [field for field in message.fields if field.name in _BLIND and field.value]
    lines = [field.lines for field in blind]
    if unnamed:
        more = address_field("Bcc", unnamed).encode()
        first = next((at for at, field in enumerate(blind) if field.name == "bcc"), None)
        if first is None:
            lines.append(more)
        else:  # a message may have only one
            lines[first] = lines[first].rstrip(b"\r\n\t ,") + b",\r\n" + more.removeprefix(b"Bcc:")
    return b"".join(lines)


def _key_of(message: Submitted, sender: str, recipients: Sequence[str]) -> IdempotencyKey | None:
    """What a retry shares with its first try, whose reply was lost.

    With neither a Message-ID nor a Date, the same bytes are as likely the next alarm of a monitor,
    which must not be lost. Beside a Message-ID, an app may give each try a new Date.
    """
    if not (message.has("message-id") or message.has("date")):
        return None
    header = message.header(without=("date",) if message.has("message-id") else ())
    digest = blake2b(msgpack.encode([sender, sorted(recipients), header]), digest_size=16)
    digest.update(message.body)
    return IdempotencyKey(f"submission:{digest.hexdigest()}", b"", SentMessage)
