"""Accepting mail to send. One commit files it in Sent and writes the task that `outbox` does."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from msgspec import msgpack, structs

from mailstore.accounts.limits import Allowance
from mailstore.accounts.model import Account
from mailstore.errors import (
    InvalidRequest,
    TooLarge,
)
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.compositions import Composition, SentMessage
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import SENT, BodyRef, Head, MessageRecord, MessageState, Unsent
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mail.writes.deliveries import delivery_of
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mime.compose import without_bcc
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.service.composing import drafts, temporary_blobs
from mailstore.service.composing.composer import mail_of, write_out
from mailstore.service.composing.repeats import unless_repeated
from mailstore.service.outgoing import dispatched
from mailstore.service.outgoing.charges import charged
from mailstore.service.outgoing.progress import BLOB_LIFETIME, KIND, Envelope
from mailstore.tasks.rows import new_task, put_task
from mailstore.tasks.runner import Runner


class NoRecipients(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("The message has no recipient.")


class InvalidRecipients(InvalidRequest):
    def __init__(self, message: str, emails: list[str]) -> None:
        super().__init__(message)
        self.emails = emails


class TooManyRecipients(TooLarge):
    def __init__(self, most: int) -> None:
        super().__init__(f"A message may have at most {most:,} recipients.")
        self.most = most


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
    delegate: Account | None,
    versions: list[str] | None = None,
    runner: Runner,
    allowed: SendingLimits,
    once: IdempotencyKey | None = None,
) -> tuple[SentMessage, Head]:
    """Sends a composition, or the draft with that id if it is one of `versions`."""

    async def write() -> tuple[SentMessage, Head]:
        outgoing = await _outgoing(store, account, what, versions)
        named = (*outgoing.mail.to, *outgoing.mail.cc, *outgoing.mail.bcc)
        recipients = distinct_recipients((one.email for one in named), allowed.per_message)
        written = await write_out(store, account, outgoing.mail)
        raw, mail = without_bcc(written.raw), written.mail
        assert mail.sender
        assert mail.message_id
        envelope = Envelope(
            wire_address(mail.sender.email), recipients, len(raw), mail.subject, mail.message_id
        )
        file = partial(_file, outgoing, store.quota)
        copy = written.prepared
        return await enqueue(store, runner, allowed, envelope, raw, copy, file, once, delegate)

    return await unless_repeated(store, once, write())


async def enqueue(
    store: AccountStore,
    runner: Runner,
    allowed: SendingLimits,
    envelope: Envelope,
    raw: bytes,
    copy: PreparedMessage,
    file: Callable[[Plan, Stored], Awaitable[MessageRecord]],
    once: IdempotencyKey | None,
    delegate: Account | None,
) -> tuple[SentMessage, Head]:
    """Takes from the sender's allowances and queues `raw`. `file` puts its `copy` in Sent.

    The task has the bytes to itself, since the copy may be destroyed before they are out.
    `delegate` is who sends it, unless that is the owner.
    """
    task = new_task(KIND, b"")  # the commit fills it in, once the copy has an id

    async def operation(plan: Plan, body: BodyRef) -> SentMessage:
        unsent = [Unsent(email, "pending") for email in envelope.recipients]
        delivery, sent_by = delivery_of(len(unsent), unsent), delegate.address if delegate else ""
        state = MessageState(SENT, seen=True, delivery=delivery, sent_by=sent_by)
        record = await file(plan, Stored(copy, body, state))
        id, thread_id = plan.ids.message(record.number), plan.ids.thread(record.state.thread)
        payload = msgpack.encode(structs.replace(envelope, copy=id))
        plan.write(put_task(replace(task, payload=payload)))
        sent = SentMessage(id, thread_id, envelope.message_id, task.id)
        if envelope.scheduled:
            dispatched.note(plan, envelope.scheduled, sent)
        return sent

    async with charged(store, allowed.allowance, len(envelope.recipients)) as charge:
        await temporary_blobs.save(store, task.id, raw, ttl=BLOB_LIFETIME)
        async with (
            temporary_blobs.unless_refused(store, task.id),
            runner.causing(store.account, task),
        ):
            sent, head = await commit_new_message(store, copy, operation, folder=SENT, once=once)
        if sent.task != task.id:  # this is a repeat
            charge.counts = False
            store.worker.spawn(temporary_blobs.discard(store, task.id))
    return sent, head


def distinct_recipients(emails: Iterable[str], most: int) -> tuple[str, ...]:
    """Each once, as it was first spelled."""
    distinct: dict[str, str] = {}
    faults: dict[str, str] = {}
    for given in emails:
        try:
            distinct.setdefault((email := wire_address(given)).lower(), email)
        except InvalidRequest as error:
            faults[given] = str(error)
        if len(distinct) + len(faults) > most:
            break
    if faults:
        raise InvalidRecipients(next(iter(faults.values())), list(faults))
    if len(distinct) > most:
        raise TooManyRecipients(most)
    if not distinct:
        raise NoRecipients
    return tuple(distinct.values())


async def _outgoing(
    store: AccountStore, account: Account, what: Composition | str, versions: list[str] | None
) -> _Outgoing:
    if isinstance(what, Composition):
        return _Outgoing(await mail_of(store, account, what), what.reply_to_id)
    draft, mail, _ = await drafts.load(store, what, versions)
    return _Outgoing(mail, draft.reply_to_id, draft)


async def _file(outgoing: _Outgoing, quota: int | None, plan: Plan, copy: Stored) -> MessageRecord:
    """`plan.store` is that of whoever began the commit, and need not have the quota."""
    ids = plan.ids
    if draft := outgoing.draft:
        await drafts.drop(plan, draft.id, [ids.message(draft.record.number)])
    if outgoing.reply_to_id:
        await messages.change(plan, [ids.message_number(outgoing.reply_to_id)], Edit(answered=True))
    return await messages.add(plan, copy, quota=quota)
