"""What only a filter does with a new message, as operations on a plan."""

from msgspec.structs import replace

from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import destroyed
from mailstore.mail.writes import filing, keeping, messages
from mailstore.mail.writes.messages import Stored


async def add_copy(plan: Plan, first: MessageRecord, new: Stored, *, quota: int | None) -> None:
    """Files it in a further folder. It shares the body and the thread of `first`."""
    messages.require_room(plan.head, new.prepared.size, quota)
    in_thread = replace(new.state, thread=first.state.thread)
    await filing.insert_copy(plan, messages.numbered(plan, new, in_thread))
    if quota is not None:
        for grown in committer_of(plan.store.worker).growth_hooks:
            await grown(plan, new.prepared.size, quota)


async def discard(plan: Plan, new: Stored, *, quota: int | None) -> bool:
    """Keeps it as destroyed mail, without ever filing it. False if that cannot be done.

    Strangers decide how much is discarded. So it may take only part of the room for destroyed
    mail, and the rest stays for what the owner destroys.
    """
    if not plan.store.worker.undelete_days:
        return False
    totals = await destroyed.totals(plan)
    if totals.full_at or (quota is not None and totals.size + new.prepared.size > quota):
        return False
    await keeping.keep(plan, [messages.numbered(plan, new, new.state)])
    return True
