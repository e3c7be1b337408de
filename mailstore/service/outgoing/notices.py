"""The messages that tell a sender of delayed and undelivered mail.

A notice has the same bytes at every attempt to deliver it, and so is stored once.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mailstore.accounts.model import Account
from mailstore.mail.model.summaries import rfc3339
from mailstore.mime.compose import compose, compose_bounce
from mailstore.mime.message import Address, Mail
from mailstore.service.delivery.own_notices import notice_to
from mailstore.service.outgoing.progress import Progress
from mailstore.service.outgoing.relay import RecipientOutcome


class Bounce(NamedTuple):
    raw: bytes
    message_id: str


def of_failure(account: Account, progress: Progress, failed: Sequence[RecipientOutcome]) -> bytes:
    """Names `failed` alone: other recipients may have the message, or may yet get it."""
    title, opening = "Not delivered", "Your message could not be delivered to:"
    if all(one.email in progress.checkpoint.cancelled for one in failed):
        title, opening = "Cancelled", "Your message may not have been delivered to:"
    text = f"{opening}\n\n{_listed(failed)}It will not be tried again for these addresses."
    name = f"failed{len(progress.checkpoint.reported)}"
    return _notice(account, progress, name, title, text, len(failed))


def of_delay(account: Account, progress: Progress, gives_up_at: int) -> bytes:
    outlook = (
        "It waits until the operator releases or cancels it."
        if progress.checkpoint.held
        else f"You need not send it again: it will be tried until {_spelled(gives_up_at)}, "
        "and you will be told if that fails."
    )
    text = f"Your message is still waiting to go out to:\n\n{_listed(progress.pending)}{outlook}"
    name = f"delayed{progress.waiting_since}"
    return _notice(account, progress, name, "Delayed", text, len(progress.pending))


def of_failed_forward(
    account: Account, progress: Progress, failed: Sequence[RecipientOutcome]
) -> bytes:
    text = (
        f"A message to you could not be forwarded to:\n\n{_listed(failed)}It has been kept here.\n"
    )
    name = f"failed{len(progress.checkpoint.reported)}"
    return compose(_mail(account, progress, name, "Not forwarded", text))


def bounce(
    group: Account, progress: Progress, failed: Sequence[RecipientOutcome], raw: bytes
) -> Bounce:
    """For whoever wrote to a group. It does not tell a stranger who the members are."""
    everyone = len(progress.failed) == len(progress.outcomes)
    whom = "any member" if everyone else f"{len(failed)} of the members"
    text = f"Your message could not be delivered to {whom} of {group.address}.\n"
    name = f"failed{len(progress.checkpoint.reported)}"
    mail = replace(
        _mail(group, progress, name, "Not delivered", text),
        to=(Address(None, progress.envelope.sender),),
    )
    assert mail.message_id
    return Bounce(compose_bounce(mail, group.address, raw), mail.message_id)


def _notice(
    account: Account, progress: Progress, name: str, title: str, text: str, named: int
) -> bytes:
    if named < len(progress.envelope.recipients):
        text += "\nThis notice is not about the message's other recipients."
    return compose(_mail(account, progress, name, title, f"{text}\nYour copy is in Sent.\n"))


def _mail(account: Account, progress: Progress, name: str, title: str, text: str) -> Mail:
    envelope, task = progress.envelope, progress.task
    subject = f"{title}: {envelope.subject}"
    return replace(
        notice_to(account, subject, text, name=f"{task.id}.{name}", at=task.created_at),
        in_reply_to=(envelope.message_id,),
        references=(envelope.message_id,),
        headers=(("Auto-Submitted", "auto-replied"),),
    )


def _listed(outcomes: Sequence[RecipientOutcome]) -> str:
    return "".join(f"{one.email}\n    {one.detail}\n\n" for one in outcomes)


def _spelled(moment: int) -> str:
    return rfc3339(moment)[:16].replace("T", " ") + " UTC"
