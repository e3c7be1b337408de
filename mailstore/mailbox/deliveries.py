"""The delivery state of a sent message. As part of the filing, it goes when the message does."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from mailstore.mailbox import filing
from mailstore.mailbox.model import Delivery, DeliveryStatus, Unsent
from mailstore.mailbox.plan import Plan

# Every list reads the filing and every move writes it, so it must stay small.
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
    if number and (header := (await plan.headers([number])).get(number)):
        await filing.refile(plan, {number: replace(header.filing, delivery=delivery)})
