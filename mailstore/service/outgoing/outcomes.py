"""Putting the outcome of a send into the change log, where the sender's webhooks find it."""

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import FinishedSend
from mailstore.mail.model.webhooks import EventType, bits_of
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.outgoing.progress import Progress


async def announce(store: AccountStore, progress: Progress) -> None:
    """For a send that has no pending recipient left. It may be repeated."""
    if progress.envelope.origin is not None or progress.envelope.is_auto_reply:
        return  # the account's owner did not send it
    if not (await heads.current(store)).webhook_events & bits_of([EventType.SENT]):
        return
    statuses = [one.status for one in progress.unsent]
    finished = FinishedSend(
        task=progress.task.id,
        copy=progress.envelope.copy,
        sent=len(progress.outcomes) - len(statuses),
        failed=statuses.count("failed"),
        cancelled=statuses.count("cancelled"),
        scheduled=progress.envelope.scheduled,
    )

    async def log(plan: Plan) -> None:
        plan.sends += (finished,)

    await commit(store, log, once=IdempotencyKey(f"outcome:{finished.task}", b""))


def announce_return(plan: Plan, number: int) -> None:
    """For a scheduled message that could not leave, in the commit that moves it to Drafts."""
    if plan.head.webhook_events & bits_of([EventType.SENT]):
        plan.sends += (FinishedSend(None, None, 0, 0, 0, plan.ids.message(number)),)
