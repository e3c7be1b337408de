"""The task that hands a scheduled message to the outgoing queue, or back to its author.

Either is one commit, which stands only if the message's timer still names this task. Until then
the message can be cancelled or given another time.
"""

import logging
import time
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from mailstore.accounts import directory, shares
from mailstore.accounts.model import Account
from mailstore.errors import Conflict, Forbidden, MailstoreError, NotFound, RateLimited, TryLater
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.edits import Edit
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.summaries import rfc3339, summary_of
from mailstore.mail.model.values import INBOX, BodyRef, MessageRecord, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import messages, submissions, timers
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mime.compose import compose
from mailstore.offloading import offload
from mailstore.schema.tables.writing import DRAFTS
from mailstore.service.composing.own_addresses import require_senders
from mailstore.service.delivery.own_notices import notice_to
from mailstore.service.outgoing import outcomes, sending
from mailstore.service.timers.dating import dated
from mailstore.tasks.lease import Lease
from mailstore.tasks.runner import Runner

log = logging.getLogger(__name__)

KIND = "dispatch"  # its payload is the message's number

_RESTORED = (
    "Your mailbox was restored from a backup, and the message may have been sent or cancelled "
    "after that backup was made. Check before you send it again."
)


@dataclass(frozen=True)
class Dispatcher:
    """The handler."""

    worker: Worker
    runner: Runner
    allowed: sending.SendingLimits

    async def __call__(self, lease: Lease) -> None:
        account = await directory.get(self.worker.engine, lease.account)
        if account is None:
            raise NotFound("The account was removed.")
        store, number = AccountStore(self.worker, account.id), int(lease.task.payload)
        records, head = await read(store, lambda snapshot: snapshot.records([number]))
        record, id = records.get(number), Ids(account.id, head.epoch).message(number)
        if not (record and record.state.timer and record.state.timer.task == lease.task.id):
            return
        try:
            async with self.worker.budget.for_mail(account.id, record.fixed.size):
                await self._send(store, account, record, id)
        except MailstoreError as error:
            # Mail that went out hours late, once a limit allowed it, would surprise its author.
            if isinstance(error, TryLater) and not isinstance(error, RateLimited):
                raise
            await _give_back(store, account, record, str(error))
        except Exception:  # the runner would fail the task in the end, and tell nobody
            log.exception("Task %s (%s) crashed", lease.task.id, KIND)
            await _give_back(store, account, record, "The server met an error of its own.")

    async def _send(
        self, store: AccountStore, account: Account, record: MessageRecord, id: str
    ) -> None:
        if account.suspended:
            raise Forbidden("The account was suspended.")
        delegate = await _delegate_of(store, record)
        raw = await bodies.load(store, record.fixed.body)
        asked, _ = await read(store, lambda now: submissions.waiting_as(now, record.number))
        date = partial(dated, raw, self.allowed.per_message, asked)
        ready = await offload(account.id, len(raw), date)
        senders = [*ready.senders, ready.envelope.sender]
        await require_senders(store.engine, account, delegate, senders)
        file = partial(_replace_by_copy, record)
        envelope = replace(ready.envelope, scheduled=id, submission=asked.id if asked else None)
        outgoing, copy = ready.outgoing, ready.copy
        await sending.enqueue(
            store, self.runner, self.allowed, envelope, outgoing, copy, file, None, delegate
        )


async def give_back_all(store: AccountStore, account: Account) -> None:
    """After a restore, when nobody can tell which of them have been sent or cancelled."""
    for record, timer in (await read(store, timers.timed))[0]:
        if timer.action == "send":
            await _give_back(store, account, record, _RESTORED)


async def _delegate_of(store: AccountStore, scheduled: MessageRecord) -> Account | None:
    """The one who scheduled it, unless that was the owner. They must still have the right."""
    assert scheduled.state.timer
    if not (id := scheduled.state.timer.delegate):
        return None
    delegate = await directory.get(store.engine, id)
    if delegate is None or delegate.suspended:
        raise Forbidden("The account that scheduled it was removed or suspended.")
    mailbox = await shares.mailbox_of(store.engine, shares.Delegation(store.account, id))
    if mailbox is None or mailbox.rights is not shares.Rights.SEND:
        raise Forbidden(f"{delegate.address} scheduled it, and may no longer send from here.")
    return delegate


async def _replace_by_copy(scheduled: MessageRecord, plan: Plan, copy: Stored) -> MessageRecord:
    old = await _unchanged(plan, scheduled)
    if old is None or old.state.deleted:
        raise Conflict("It was deleted.")
    row = await plan.row(DRAFTS, (summary_of(old.summary).draft_id or "",))
    if row and (original := plan.ids.find_message(row[2])):
        await messages.change(plan, [original], Edit(answered=True))
    await messages.drop(plan, [old.number])
    if (asked := await submissions.waiting_as(plan, old.number)) is None:
        return await _add_copy(plan, old, copy)
    sent = await submissions.in_place_of_copy(plan, asked.message, copy)
    sent = sent or await _add_copy(plan, old, copy)
    await submissions.note_sent(plan, asked, sent, copy)
    return sent


async def _add_copy(plan: Plan, old: MessageRecord, copy: Stored) -> MessageRecord:
    """No quota applies, since the copy takes only the room that it frees."""
    state = replace(copy.state, tags=old.state.tags, starred=old.state.starred)
    standing = {n for n, tag in (await plan.collections(state.tags)).items() if not tag.deleted}
    state = replace(state, tags=tuple(sorted(standing)))
    return await messages.add(plan, Stored(copy.prepared, copy.body, state), quota=None)


async def _give_back(
    store: AccountStore, account: Account, scheduled: MessageRecord, why: str
) -> None:
    """The commit that moves it to Drafts also puts a notice in the inbox, full or not."""
    notice = prepare_raw(_notice(account, scheduled, why), received_at=int(time.time()))

    async def operation(plan: Plan, body: BodyRef) -> None:
        record = await _unchanged(plan, scheduled)
        if record and not record.state.deleted:
            await submissions.return_to_drafts(plan, record)
            new = Stored(notice, body, MessageState(INBOX))
            await messages.add(plan, new, quota=None, delivered=True)
            outcomes.announce_return(plan, record.number)
            return
        plan.dropped.append(body)
        if record:
            await timers.set_timer(plan, record, None)

    await commit_new_message(store, notice, operation, folder=INBOX)


async def _unchanged(plan: Plan, scheduled: MessageRecord) -> MessageRecord | None:
    record = (await plan.records([scheduled.number])).get(scheduled.number)
    return record if record and record.state.timer == scheduled.state.timer else None


def _notice(account: Account, scheduled: MessageRecord, why: str) -> bytes:
    assert scheduled.state.timer
    when = rfc3339(scheduled.state.timer.at)[:16].replace("T", " ")
    subject = f"Back in Drafts: {summary_of(scheduled.summary).subject}"
    text = (
        f"Your message for {when} UTC is back in Drafts, and will not go out by itself.\n\n{why}\n"
    )
    return compose(notice_to(account, subject, text))
