"""Accepting mail to send. One commit files it in Sent and writes the task that `outbox` does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from msgspec import Struct, msgpack, structs

from mailstore.accounts import limits
from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import Account
from mailstore.errors import (
    InvalidRequest,
    MailstoreError,
    OutcomeUnknown,
    StoreError,
    TooLarge,
    Unavailable,
)
from mailstore.jobs import drafts, outbox, parcels
from mailstore.jobs.letters import Letter, Written, mail_of, write_out
from mailstore.jobs.progress import Envelope
from mailstore.jobs.repeats import unless_repeated
from mailstore.mailbox import messages
from mailstore.mailbox.deliveries import delivery_of
from mailstore.mailbox.intake import commit_arrival
from mailstore.mailbox.messages import Edit, Stored
from mailstore.mailbox.model import SENT, Filing, Head, Location, Unsent
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.receipts import Once
from mailstore.mailbox.worker import Mailbox
from mailstore.mime.compose import without_bcc
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner


@dataclass(frozen=True, slots=True)
class SendingLimits:
    """In recipients, for each account."""

    per_message: int = 100
    per_day: int = 1000

    @property
    def allowance(self) -> Allowance:
        refusal = f"An account may send to at most {self.per_day:,} recipients a day."
        return Allowance(name="sending", limit=self.per_day, window=86400, refusal=refusal)


class Sent(Struct, frozen=True):
    id: str
    thread_id: str
    message_id: str
    task: str


@dataclass(frozen=True, slots=True)
class _Outgoing:
    mail: Mail
    reply_to_id: str | None
    draft: drafts.Draft | None = None


async def send(
    mailbox: Mailbox,
    account: Account,
    what: Letter | str,
    *,
    versions: list[str] | None = None,
    runner: Runner,
    allowed: SendingLimits,
    once: Once | None = None,
) -> tuple[Sent, Head]:
    """Sends a letter, or the draft with that id if it is one of `versions`."""

    async def write() -> tuple[Sent, Head]:
        outgoing = await _outgoing(mailbox, account, what, versions)
        recipients = _recipients(outgoing.mail, allowed.per_message)
        written = await write_out(mailbox, account, outgoing.mail)
        share = (mailbox.engine, allowed.allowance, account.id, len(recipients))
        try:
            await limits.take(*share)
        except OutcomeUnknown as error:  # of the allowance alone: nothing was sent
            raise Unavailable(str(error)) from error
        counts = True
        try:
            sent, head = await _queue(mailbox, runner, outgoing, written, recipients, once)
            counts = sent.message_id == written.mail.message_id  # else this is a repeat
        except MailstoreError as error:
            counts = isinstance(error, OutcomeUnknown)
            raise
        finally:
            if not counts:
                with suppress(StoreError):
                    await limits.give_back(*share)
        return sent, head

    return await unless_repeated(mailbox, once, write())


async def _outgoing(
    mailbox: Mailbox, account: Account, what: Letter | str, versions: list[str] | None
) -> _Outgoing:
    if isinstance(what, Letter):
        return _Outgoing(await mail_of(mailbox, account, what), what.reply_to_id)
    draft, mail, _ = await drafts.load(mailbox, what, versions)
    return _Outgoing(mail, draft.reply_to_id, draft)


def _recipients(mail: Mail, most: int) -> tuple[str, ...]:
    """Each once, as it was first spelled."""
    distinct: dict[str, str] = {}
    for address in (*mail.to, *mail.cc, *mail.bcc):
        email = wire_address(address.email)
        distinct.setdefault(email.lower(), email)
        if len(distinct) > most:
            raise TooLarge(f"A message may have at most {most:,} recipients.")
    if not distinct:
        raise InvalidRequest("The message has no recipient.")
    return tuple(distinct.values())


async def _queue(
    mailbox: Mailbox,
    runner: Runner,
    outgoing: _Outgoing,
    written: Written,
    recipients: tuple[str, ...],
    once: Once | None,
) -> tuple[Sent, Head]:
    """The task has a copy of its own, since the one in Sent may be destroyed before it is out."""
    raw, mail = without_bcc(written.raw), written.mail
    assert mail.sender
    assert mail.message_id
    envelope = Envelope(
        wire_address(mail.sender.email), recipients, len(raw), mail.subject, mail.message_id
    )
    task = new_task(outbox.KIND, b"")  # the commit fills it in, once the copy has an id
    await parcels.store(mailbox, task.id, raw, ttl=outbox.PARCEL_LIFETIME)
    operation = partial(_file, outgoing, written, task, envelope, mailbox.quota)
    async with parcels.unless_refused(mailbox, task.id), runner.causing(mailbox.account, task):
        sent, head = await commit_arrival(mailbox, written.arrival, operation, once=once)
    if sent.task != task.id:
        mailbox.worker.spawn(parcels.discard(mailbox, task.id))
    return sent, head


async def _file(
    outgoing: _Outgoing,
    written: Written,
    task: Task,
    envelope: Envelope,
    quota: int | None,
    plan: Plan,
    body: Location,
) -> Sent:
    """`plan.mailbox` is that of whoever began the commit, and need not have the quota."""
    ids = plan.ids
    if draft := outgoing.draft:
        await drafts.destroy(plan, draft.id, [ids.message(draft.header.number)])
    if outgoing.reply_to_id:
        await messages.change(plan, [ids.message_number(outgoing.reply_to_id)], Edit(answered=True))
    unsent = [Unsent(email, "pending") for email in envelope.recipients]
    filing = Filing(SENT, seen=True, delivery=delivery_of(len(unsent), unsent))
    header = await messages.add(plan, Stored(written.arrival, body, filing), quota=quota)
    payload = msgpack.encode(structs.replace(envelope, copy=ids.message(header.number)))
    plan.write(put_task(replace(task, payload=payload)))
    thread_id = ids.thread(header.filing.thread)
    return Sent(ids.message(header.number), thread_id, written.mail.message_id or "", task.id)
