"""Keeping submissions, and what they do to their messages, as operations on a plan."""

from collections.abc import Container, Sequence
from contextlib import suppress

from msgspec.structs import replace

from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.submissions import Submission
from mailstore.mail.model.values import Delivery, MessageRecord
from mailstore.mail.storage.rows import pack
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.submissions import load
from mailstore.mail.writes import filing, messages, timers
from mailstore.mail.writes.messages import Stored
from mailstore.schema.tables.submissions import SUBMISSIONS

MAX_KEPT = 400  # past this, or the next, the older half of those that do not wait are forgotten
_MAX_BYTES = 512 << 10


async def waiting(snapshot: Snapshot, every: Sequence[Submission]) -> dict[str, MessageRecord]:
    """By id, the scheduled copy of each that is still to be sent."""
    records = await snapshot.records(each.waits_as for each in every if each.waits_as)
    return {
        each.id: record
        for each in every
        if (record := records.get(each.waits_as)) and timers.is_scheduled(record.state)
    }


async def put(plan: Plan, submission: Submission) -> None:
    every = list(
        ({each.id: each for each in await load(plan)} | {submission.id: submission}).values()
    )
    while len(every) > MAX_KEPT or len(pack(every)) > _MAX_BYTES:
        needed = {submission.id, *await waiting(plan, every)}
        over = [each.id for each in every if each.id not in needed]
        if not over:
            raise TooLarge("Too many messages wait to be sent. Cancel some, or let them go out.")
        dropped = set(over[: (len(over) + 1) // 2])
        every = [each for each in every if each.id not in dropped]
    plan.put(SUBMISSIONS, (pack(every),))


async def forget(plan: Plan, ids: Container[str]) -> None:
    """The envelope of one that waits is needed to send it, so that one is only hidden."""
    every = await load(plan)
    if any(each.id in ids for each in every):
        needed = await waiting(plan, every)
        kept = [
            replace(each, is_forgotten=True) if each.id in ids else each
            for each in every
            if each.id not in ids or each.id in needed
        ]
        plan.put(SUBMISSIONS, (pack(kept),))


async def forget_those_without_mail(plan: Plan) -> None:
    """So that erased mail leaves no recipients here, whatever became of it on the way."""
    every = await load(plan)
    left = await plan.records(number for each in every for number in each.messages)
    await forget(plan, {each.id for each in every if left.keys().isdisjoint(each.messages)})


async def note_sent(plan: Plan, submission: Submission, copy: MessageRecord, start: Stored) -> None:
    """`copy` is what stands for it in Sent, and `start` has the first state of its delivery."""
    if submission.is_forgotten:
        await forget(plan, {submission.id})
    else:
        sent = replace(submission, waits_as=0, send_at=plan.now, filed_as=copy.number)
        await put(plan, replace(sent, delivery=start.state.delivery))


async def note_delivery(plan: Plan, id: str, delivery: Delivery) -> None:
    for each in await load(plan):
        if each.id == id and each.delivery != delivery:
            with suppress(TooLarge):
                await put(plan, replace(each, delivery=delivery))


async def waiting_as(snapshot: Snapshot, copy: int) -> Submission | None:
    return next((each for each in await load(snapshot) if each.waits_as == copy), None)


async def return_to_drafts(plan: Plan, scheduled: MessageRecord) -> None:
    """If it is a submission's copy, it takes the place of the draft that the client has filed."""
    await timers.cancel(plan, [scheduled])
    if (asked := await waiting_as(plan, scheduled.number)) and asked.was_draft:
        for draft in (await plan.records([asked.message])).values():
            if draft.state.delivery is None:
                await messages.destroy(plan, [draft.number])


async def in_place_of_copy(plan: Plan, number: int, copy: Stored) -> MessageRecord | None:
    """The client files its own message, so that takes the delivery state, unless it is gone."""
    record = (await plan.records([number])).get(number)
    if record is None or record.state.deleted:
        return None
    plan.dropped.append(copy.body)
    state = replace(record.state, delivery=copy.state.delivery, sent_by=copy.state.sent_by)
    await filing.refile(plan, {number: state})
    return record
