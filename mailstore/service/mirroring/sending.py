"""Sending a stored message, now or later, and what has become of each such request."""

import secrets
import time
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, Forbidden
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.ids import missing
from mailstore.mail.model.submissions import Status, Submission, Tracked
from mailstore.mail.model.values import DRAFTS, Delivery, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.submissions import load
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages, submissions, timers
from mailstore.mail.writes.messages import Stored
from mailstore.mail.writes.timers import FURTHEST as FURTHEST
from mailstore.mime.compose_fields import wire_address
from mailstore.mime.message import Mail
from mailstore.mime.submitted import read_submitted, recipients_in, senders_in
from mailstore.offloading import offload
from mailstore.service import answering, content
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import require_senders
from mailstore.service.operations import reading, writing
from mailstore.service.outgoing import sending
from mailstore.service.outgoing.relay import ANSWERED as ANSWERED
from mailstore.service.outgoing.sending import InvalidRecipients as InvalidRecipients
from mailstore.service.outgoing.sending import NoRecipients as NoRecipients
from mailstore.service.outgoing.sending import TooManyRecipients as TooManyRecipients
from mailstore.service.outgoing.submissions import complete
from mailstore.service.timers import scheduling


class ForeignAuthor(Forbidden):
    """The header names a sender who is not the account."""


class ForeignSender(Forbidden):
    """The envelope does."""


async def submit(
    access: Access,
    record: MessageRecord,
    identity: str,
    envelope: tuple[str, Sequence[str]] | None,
    at: int | None,
) -> Submission:
    """Without an envelope of sender and recipients, the header gives them."""
    async with access.room_for(record.fixed.size):
        heading = await content.from_mail(access, record, Mail.without_body)
        is_held = at is not None and at > time.time()
        answers = await answering.original_of(access, heading) if is_held else None
        submission = await _submit(access, record, identity, envelope, at, answers)
    if not submission.waits_as:
        await answering.mark_originals(access, heading)
    return submission


@writing(Scope.READ, Scope.SEND, shared=True)
async def _submit(
    access: Access,
    store: AccountStore,
    record: MessageRecord,
    identity: str,
    envelope: tuple[str, Sequence[str]] | None,
    at: int | None,
    answers: str | None,
) -> Submission:
    service, now = access.service, int(time.time())
    raw = await bodies.load(store, record.fixed.body)
    message = await offload(store.account, len(raw), partial(read_submitted, raw))
    senders = senders_in(message)
    sender, named = envelope or (senders[0], recipients_in(message))
    recipients = sending.distinct_recipients(named, service.sending_limits.per_message)
    for refusal, more in ((ForeignAuthor, []), (ForeignSender, [sender])):
        try:
            await require_senders(store.engine, access.account, access.delegate, senders + more)
        except Forbidden as error:
            raise refusal(str(error)) from None
    work = partial(complete, message, sender and wire_address(sender), recipients)
    ready = await offload(store.account, len(raw), work)
    submission = Submission(
        id=f"s{secrets.token_hex(12)}",
        identity=identity,
        message=record.number,
        thread=record.state.thread,
        sender=ready.envelope.sender,
        recipients=recipients,
        send_at=max(at or now, now),
        was_draft=record.state.draft or record.state.folder == DRAFTS,
    )

    async def hold(plan: Plan, copy: MessageRecord) -> None:
        nonlocal submission
        await submissions.put(plan, submission := replace(submission, waits_as=copy.number))

    async def file(plan: Plan, copy: Stored) -> MessageRecord:
        if (sent := await submissions.in_place_of_copy(plan, record.number, copy)) is None:
            raise missing("message", plan.ids.message(record.number))
        await submissions.note_sent(plan, submission, sent, copy)
        return sent

    runner, allowed, delegate = service.runner, service.sending_limits, access.delegate
    if submission.send_at > now:
        waiting = scheduling.Waiting(
            ready.copy, ready.envelope.message_id, len(recipients), answers
        )
        timer = scheduling.timer_for(submission.send_at, delegate)
        await scheduling.set_aside(store, waiting, timer, runner, allowed, None, hold)
    else:
        addressed = replace(ready.envelope, submission=submission.id)
        await sending.enqueue(
            store, runner, allowed, addressed, ready.outgoing, ready.copy, file, None, delegate
        )
    return submission


@reading(Scope.READ, shared=True)
async def tracked(access: Access, store: AccountStore) -> list[Tracked]:
    """Oldest first."""
    return await tracked_in(store)


async def tracked_in(store: AccountStore) -> list[Tracked]:
    found, _ = await read(store, _tracked)
    return found


@writing(Scope.SEND, shared=True)
async def cancel(access: Access, store: AccountStore, id: str) -> None:
    """If the client has destroyed its message meanwhile, the copy that waited becomes a draft."""

    async def operation(plan: Plan) -> None:
        asked = [each for each in await load(plan) if each.id == id]
        if copy := (await submissions.waiting(plan, asked)).get(id):
            own = (await plan.records([asked[0].message])).values()
            if any(not each.state.deleted for each in own):
                await messages.drop(plan, [copy.number])
            else:
                await timers.cancel(plan, [copy])
        elif not (asked and asked[0].waits_as):
            raise Conflict("That message has been handed over for delivery.")

    await commit(store, operation, bulk=True)


@writing(Scope.SEND, shared=True)
async def forget(access: Access, store: AccountStore, id: str) -> None:
    """It is sent all the same."""
    await commit(store, lambda plan: submissions.forget(plan, {id}))


async def _tracked(snapshot: Snapshot) -> list[Tracked]:
    """Each with the thread that its message is in now."""
    every = [each for each in await load(snapshot) if not each.is_forgotten]
    waiting, found = await submissions.waiting(snapshot, every), []
    records = await snapshot.records(each.message for each in every)
    for each in every:
        status: Status = "canceled" if each.waits_as or _is_withdrawn(each.delivery) else "final"
        if (copy := waiting.get(each.id)) and copy.state.timer:
            each, status = replace(each, send_at=copy.state.timer.at), "pending"
        if record := records.get(each.message):
            each = replace(each, thread=record.state.thread)
        found.append(Tracked(each, status))
    return found


def _is_withdrawn(delivery: Delivery | None) -> bool:
    if delivery is None or delivery.sent:
        return False
    return all(each.status == "cancelled" for each in delivery.unsent)
