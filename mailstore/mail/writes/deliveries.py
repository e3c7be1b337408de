"""The delivery state of a sent message. As part of the state, it goes when the message does."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from mailstore.engines.port import Key, Put
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.values import DRAFTS, Delivery, DeliveryStatus, MessageRecord, Unsent
from mailstore.mail.writes import filing
from mailstore.schema.tables.mail import RECEIPTS

LONGEST_WAIT = 90 * 86400  # seconds in the queue; only held mail lasts that long

# Every list reads the state and every move writes it, so it must stay small.
NAMED = 20
DETAIL_CHARACTERS = 300

_BEST_FIRST = get_args(DeliveryStatus)


def delivery_of(recipients: int, unsent: Sequence[Unsent]) -> Delivery:
    worst = sorted(unsent, key=lambda one: -_BEST_FIRST.index(one.status))[:NAMED]
    named = [replace(one, detail=one.detail and one.detail[:DETAIL_CHARACTERS]) for one in worst]
    return Delivery(recipients, recipients - len(unsent), tuple(named))


async def set_delivery(plan: Plan, id: str, delivery: Delivery) -> None:
    """Does nothing if the message has been destroyed, unless another took its place."""
    record = await _record(plan, id)
    if record is None and (row := await plan.row(RECEIPTS, _successor_key(id))):
        record = await _record(plan, row[-1].decode())
    # One that its sender has cancelled is a draft again.
    if record and (record.state.delivery or record.state.folder != DRAFTS):
        await filing.refile(plan, {record.number: replace(record.state, delivery=delivery)})


def hand_over(plan: Plan, old: MessageRecord, new: MessageRecord) -> None:
    """The task knows only the id of `old`. From the next commit on, what it tells goes to `new`."""
    if old.state.delivery and old.state.delivery.unsent:
        key, id = _successor_key(plan.ids.message(old.number)), plan.ids.message(new.number)
        plan.write(Put(RECEIPTS, [(*key, b"", plan.seq, id.encode())], ttl=LONGEST_WAIT))


async def _record(plan: Plan, id: str) -> MessageRecord | None:
    number = plan.ids.find_message(id)
    return (await plan.records([number])).get(number) if number else None


def _successor_key(id: str) -> Key:
    return (short_hash(f"successor:{id}".encode()),)
