"""The delivery state of a sent message. As part of the state, it goes when the message does."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import Delivery, DeliveryStatus, Unsent
from mailstore.mail.writes import filing

# Every list reads the state and every move writes it, so it must stay small.
NAMED = 20
DETAIL_CHARACTERS = 300

_BEST_FIRST = get_args(DeliveryStatus)


def delivery_of(recipients: int, unsent: Sequence[Unsent]) -> Delivery:
    worst = sorted(unsent, key=lambda one: -_BEST_FIRST.index(one.status))[:NAMED]
    named = [replace(one, detail=one.detail and one.detail[:DETAIL_CHARACTERS]) for one in worst]
    return Delivery(recipients, recipients - len(unsent), tuple(named))


async def set_delivery(plan: Plan, id: str, delivery: Delivery) -> None:
    """Does nothing if the message has been destroyed."""
    number = plan.ids.find_message(id)
    if number and (record := (await plan.records([number])).get(number)):
        await filing.refile(plan, {number: replace(record.state, delivery=delivery)})
