"""Accepting mail to send. One commit files it in Sent and writes the task that `outbox` does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from msgspec import msgpack, structs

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
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.compositions import Composition, SentMessage
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import SENT, BodyRef, Head, MessageState, Unsent
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mail.writes.deliveries import delivery_of
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mime.compose import without_bcc
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.service.composing import drafts, temporary_blobs
from mailstore.service.composing.composer import Written, mail_of, write_out
from mailstore.service.composing.repeats import unless_repeated
from mailstore.service.outgoing import outbox
from mailstore.service.outgoing.progress import Envelope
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


@dataclass(frozen=True, slots=True)
class _Outgoing:
    mail: Mail
    reply_to_id: str | None
    draft: drafts.Draft | None = None


async def send(
    store: AccountStore,
    account: Account,
    what: Composition | str,
    *,
    versions: list[str] | None = None,
    runner: Runner,
    allowed: SendingLimits,
    once: IdempotencyKey | None = None,
) -> tuple[SentMessage, Head]:
    """Sends a composition, or the draft with that id if it is one of `versions`."""

    async def write() -> tuple[SentMessage, Head]:
        outgoing = await _outgoing(store, account, what, versions)
        recipients = _recipients(outgoing.mail, allowed.per_message)
        written = await write_out(store, account, outgoing.mail)
        share = (store.engine, allowed.allowance, account.id, len(recipients))
        try:
            await limits.take(*share)
        except OutcomeUnknown as error:  # of the allowance alone: nothing was sent
            raise Unavailable(str(error)) from error
        counts = True
        try:
            sent, head = await _queue(store, runner, outgoing, written, recipients, once)
            counts = sent.message_id == written.mail.message_id  # else this is a repeat
        except MailstoreError as error:
            counts = isinstance(error, OutcomeUnknown)
            raise
        finally:
            if not counts:
                with suppress(StoreError):
                    await limits.give_back(*share)
        return sent, head

    return await unless_repeated(store, once, write())


async def _outgoing(
    store: AccountStore, account: Account, what: Composition | str, versions: list[str] | None
) -> _Outgoing:
    if isinstance(what, Composition):
        return _Outgoing(await mail_of(store, account, what), what.reply_to_id)
    draft, mail, _ = await drafts.load(store, what, versions)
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
    store: AccountStore,
    runner: Runner,
    outgoing: _Outgoing,
    written: Written,
    recipients: tuple[str, ...],
    once: IdempotencyKey | None,
) -> tuple[SentMessage, Head]:
    """The task has a copy of its own, since the one in Sent may be destroyed before it is out."""
    raw, mail = without_bcc(written.raw), written.mail
    assert mail.sender
    assert mail.message_id
    envelope = Envelope(
        wire_address(mail.sender.email), recipients, len(raw), mail.subject, mail.message_id
    )
    task = new_task(outbox.KIND, b"")  # the commit fills it in, once the copy has an id
    await temporary_blobs.save(store, task.id, raw, ttl=outbox.BLOB_LIFETIME)
    operation = partial(_file, outgoing, written, task, envelope, store.quota)
    async with temporary_blobs.unless_refused(store, task.id), runner.causing(store.account, task):
        sent, head = await commit_new_message(
            store, written.prepared, operation, folder=SENT, once=once
        )
    if sent.task != task.id:
        store.worker.spawn(temporary_blobs.discard(store, task.id))
    return sent, head


async def _file(
    outgoing: _Outgoing,
    written: Written,
    task: Task,
    envelope: Envelope,
    quota: int | None,
    plan: Plan,
    body: BodyRef,
) -> SentMessage:
    """`plan.store` is that of whoever began the commit, and need not have the quota."""
    ids = plan.ids
    if draft := outgoing.draft:
        await drafts.destroy(plan, draft.id, [ids.message(draft.record.number)])
    if outgoing.reply_to_id:
        await messages.change(plan, [ids.message_number(outgoing.reply_to_id)], Edit(answered=True))
    unsent = [Unsent(email, "pending") for email in envelope.recipients]
    state = MessageState(SENT, seen=True, delivery=delivery_of(len(unsent), unsent))
    record = await messages.add(plan, Stored(written.prepared, body, state), quota=quota)
    payload = msgpack.encode(structs.replace(envelope, copy=ids.message(record.number)))
    plan.write(put_task(replace(task, payload=payload)))
    thread_id = ids.thread(record.state.thread)
    return SentMessage(
        ids.message(record.number), thread_id, written.mail.message_id or "", task.id
    )
