"""A sender's cancelling of mail that is in the outgoing queue, and has gone out to nobody."""

import asyncio
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from mailstore.engines.port import Level
from mailstore.errors import Conflict
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.compositions import ReturnedDraft
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import DRAFTS, Head
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filing, messages
from mailstore.service.outgoing.intervening import PAUSES
from mailstore.service.outgoing.progress import Progress, progress_of, record
from mailstore.service.outgoing.relay import RecipientOutcome
from mailstore.tasks.lease import Lease, LeaseLost
from mailstore.tasks.rows import RELEASED, Task, read_state
from mailstore.tasks.runner import TERM

_WITHDRAWN = "The sender cancelled it."


async def withdraw(
    store: AccountStore, task: Task, copy: str, once: IdempotencyKey | None
) -> tuple[ReturnedDraft | None, Head]:
    """Stops the message, and then moves its `copy` to Drafts if that is still there.

    It can be repeated, which finishes the second step after a crash.
    """
    for pause in PAUSES:
        await asyncio.sleep(pause)
        state = await read_state(store.engine, store.account, task.id, Level.SERIAL)
        progress = progress_of(task, state)
        if any(one.status == "sent" for one in progress.outcomes):
            raise Conflict("That message has gone out, to at least one of its recipients.")
        if not any(one.detail == _WITHDRAWN for one in progress.failed):
            if state.status != "running" or not progress.pending:
                raise Conflict("That message has failed, and is no longer in the queue.")
            if state.holder and not state.holder.endswith(RELEASED):
                continue  # an attempt is under way, or was killed with its outcome unknown
            lease = await Lease.take(store.engine, store.account, task, state, TERM)
            if not (lease and await _stop(lease, progress)):
                continue
        return await commit(store, partial(_to_drafts, copy), once=once)
    raise Conflict("That message is being handed over now, and may go out. Ask again in a minute.")


async def _stop(lease: Lease, before: Progress) -> bool:
    """The sender needs no notice of this. A server then ends the task."""
    emails, told = tuple(one.email for one in before.pending), before.checkpoint
    told = replace(told, held=False, cancelled=emails, reported=(*told.reported, *emails))
    try:
        await record(lease, [RecipientOutcome(to, "failed", _WITHDRAWN) for to in emails], told)
    except LeaseLost:
        return False
    with suppress(LeaseLost):
        await lease.release(0, "")
    return True


async def _to_drafts(id: str, plan: Plan) -> ReturnedDraft | None:
    number = plan.ids.message_number(id)
    copy = (await plan.records([number])).get(number)
    if copy is None or copy.state.deleted:
        return None
    state = replace(messages.moved(plan, copy.state, DRAFTS), draft=True, delivery=None, sent_by="")
    await filing.refile(plan, {number: state})
    return ReturnedDraft(id, id)
