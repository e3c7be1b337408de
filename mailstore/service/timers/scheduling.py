"""Accepting mail to send later. It waits as a draft with a timer, in a folder of its own.

So it needs no task, no temporary blob and no place in the outgoing queue until its time, and to
cancel it is to move it to Drafts.
"""

import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import blake2b

from msgspec.structs import replace

from mailstore.accounts.model import Account
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.compositions import Composition, ScheduledMessage
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.summaries import rfc3339, with_draft_id
from mailstore.mail.model.values import (
    ALL,
    DRAFTS,
    BodyRef,
    Head,
    Kind,
    MessageRecord,
    MessageState,
    Timer,
)
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections, messages, timers
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.offloading import offload
from mailstore.schema.tables import writing
from mailstore.service.composing import drafts
from mailstore.service.composing.composer import mail_of, write_out
from mailstore.service.composing.own_addresses import require_senders
from mailstore.service.composing.repeats import unless_repeated
from mailstore.service.outgoing.charges import charged
from mailstore.service.outgoing.sending import SendingLimits, distinct_recipients
from mailstore.service.timers.dating import dated
from mailstore.tasks.runner import Runner

_NEAR = 3600  # seconds, within which today's allowance says whether a message can go


@dataclass(frozen=True, slots=True)
class Waiting:
    prepared: PreparedMessage
    message_id: str
    recipients: int
    reply_to_id: str | None = None
    forward_id: str | None = None
    replaces: drafts.Draft | None = None


async def schedule(
    store: AccountStore,
    account: Account,
    what: Composition | str,
    at: int,
    *,
    delegate: Account | None,
    answers: str | None,
    versions: list[str] | None,
    runner: Runner,
    allowed: SendingLimits,
    once: IdempotencyKey | None,
) -> tuple[ScheduledMessage, Head]:
    """Refuses at once whatever sending now would refuse.

    `answers` is the message that In-Reply-To names, for a draft that has no `reply_to_id`.
    """

    async def write() -> tuple[ScheduledMessage, Head]:
        source: Composition | drafts.Draft
        if isinstance(what, Composition):
            source, draft, mail = what, None, await mail_of(store, account, what)
        else:
            draft, mail, _ = await drafts.load(store, what, versions)
            source = draft
        named = (one.email for one in (*mail.to, *mail.cc, *mail.bcc))
        recipients = len(distinct_recipients(named, allowed.per_message))
        written = await write_out(store, account, mail)
        assert written.mail.message_id
        links = (source.reply_to_id or answers, source.forward_id)
        waiting = Waiting(written.prepared, written.mail.message_id, recipients, *links, draft)
        return await set_aside(store, waiting, timer_for(at, delegate), runner, allowed, once)

    return await unless_repeated(store, once, write())


async def schedule_raw(
    store: AccountStore,
    account: Account,
    raw: bytes,
    at: int,
    *,
    delegate: Account | None,
    answers: str | None,
    runner: Runner,
    allowed: SendingLimits,
    once: IdempotencyKey | None,
) -> tuple[ScheduledMessage, Head]:
    """For those whom its header names. The digest of `raw` completes `once`."""
    ready, digest = await offload(
        account.id, len(raw), lambda: (dated(raw, allowed.per_message), blake2b(raw).digest())
    )
    once = once and IdempotencyKey(once.key, once.request + digest, ScheduledMessage)

    async def write() -> tuple[ScheduledMessage, Head]:
        await require_senders(store.engine, account, delegate, ready.senders)
        envelope = ready.envelope
        waiting = Waiting(ready.copy, envelope.message_id, len(envelope.recipients), answers)
        return await set_aside(store, waiting, timer_for(at, delegate), runner, allowed, once)

    return await unless_repeated(store, once, write())


def timer_for(at: int, delegate: Account | None) -> Timer:
    return Timer("send", at, DRAFTS, delegate=delegate.id if delegate else "")


async def set_aside(
    store: AccountStore,
    waiting: Waiting,
    timer: Timer,
    runner: Runner,
    allowed: SendingLimits,
    once: IdempotencyKey | None,
    with_it: Callable[[Plan, MessageRecord], Awaitable[None]] | None = None,
) -> tuple[ScheduledMessage, Head]:
    """`with_it` is done in the same commit."""
    at = timer.at
    timers.check_time(at, time.time())
    await read(store, lambda snapshot: timers.require_room(snapshot, 1))
    if at <= time.time() + _NEAR:
        await _require_allowance(store, allowed, waiting.recipients)
    old = waiting.replaces
    draft_id = old.id if old else f"d{secrets.token_hex(12)}"
    prepared = replace(waiting.prepared, summary=with_draft_id(waiting.prepared.summary, draft_id))

    async def operation(plan: Plan, body: BodyRef) -> ScheduledMessage:
        ids, folder = plan.ids, await collections.ensure(plan, Kind.FOLDER, [timers.SCHEDULED])
        state = MessageState(folder, seen=True, draft=True, timer=timer)
        if old:
            latest = (await drafts.find(plan, old.id, [ids.message(old.record.number)])).record
            await messages.drop(plan, [latest.number])
            state = replace(state, tags=latest.state.tags, starred=latest.state.starred)
        record = await messages.add(plan, Stored(prepared, body, state), quota=store.quota)
        if with_it:
            await with_it(plan, record)
        links = (waiting.reply_to_id or "", waiting.forward_id or "")
        plan.put(writing.DRAFTS, (draft_id, record.number, *links))
        id, thread_id = ids.message(record.number), ids.thread(record.state.thread)
        return ScheduledMessage(id, thread_id, waiting.message_id, draft_id, rfc3339(at))

    async with runner.alarms.setting(store.account, at):
        return await commit_new_message(store, prepared, operation, folder=ALL, once=once)


async def _require_allowance(store: AccountStore, allowed: SendingLimits, recipients: int) -> None:
    """It is taken for good only when the message is sent."""
    async with charged(store, allowed.allowance, recipients) as charge:
        charge.counts = False
