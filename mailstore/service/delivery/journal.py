"""A line in the log for each step that a message takes. None has its subject or its content."""

import logging
from collections.abc import Sequence

from mailstore.accounts.model import Account
from mailstore.mail.model.values import BUILT_IN
from mailstore.service.delivery.arrivals import Incoming

log = logging.getLogger(__name__)

_LONGEST = 300


def delivered(
    account: Account,
    incoming: Incoming,
    folders: Sequence[int],
    *,
    task: str | None = None,
    withheld: str = "",
    filters: Sequence[str] = (),
) -> None:
    """A folder of the account's own goes by its number: a script may name it after the mail."""
    names = [BUILT_IN[each].name.lower() if each in BUILT_IN else f"#{each}" for each in folders]
    arrival = incoming.arrival
    write(
        "Delivered",
        is_trouble=withheld == "loop",
        account=account.address,
        recipient=arrival.recipient,
        sender=arrival.sender,
        message_id=incoming.message_id,
        size=len(arrival.raw),
        folder=",".join(names) or None,
        task=task,
        withheld=withheld or None,
        filters=",".join(filters) or None,
    )


def write(message: str, *, is_trouble: bool, **fields: str | int | None) -> None:
    shown = {name: _shown(value) for name, value in fields.items() if value is not None}
    log.log(logging.WARNING if is_trouble else logging.INFO, "%s", message, extra={"fields": shown})


def _shown(value: str | int) -> str | int:
    """Strangers write these, and a terminal may show them."""
    if isinstance(value, int):
        return value
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value[:_LONGEST])
