"""A line in the log for each step that a message takes. None has its subject or its content."""

import logging

from mailstore.accounts.model import Account
from mailstore.mail.model.values import INBOX, SPAM
from mailstore.service.delivery.arrivals import Incoming
from mailstore.service.delivery.decisions import Decision

log = logging.getLogger(__name__)

_LONGEST = 300
_FOLDERS: dict[int | None, str] = {INBOX: "inbox", SPAM: "spam"}


def delivered(
    account: Account, incoming: Incoming, decision: Decision, task: str | None = None
) -> None:
    arrival = incoming.arrival
    write(
        "Delivered",
        is_trouble=decision.withheld == "loop",
        account=account.address,
        recipient=arrival.recipient,
        sender=arrival.sender,
        message_id=incoming.message_id,
        size=len(arrival.raw),
        folder=_FOLDERS.get(decision.folder),
        task=task,
        withheld=decision.withheld or None,
    )


def write(message: str, *, is_trouble: bool, **fields: str | int | None) -> None:
    shown = {name: _shown(value) for name, value in fields.items() if value is not None}
    log.log(logging.WARNING if is_trouble else logging.INFO, "%s", message, extra={"fields": shown})


def _shown(value: str | int) -> str | int:
    """Strangers write these, and a terminal may show them."""
    if isinstance(value, int):
        return value
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in value[:_LONGEST])
