"""What an admin can do to a message in the outgoing queue: have it tried now, or cancel it.

Neither takes the lease from a server that is trying the message. The relay might accept it a moment
later, and it would then be sent twice, or be called cancelled when it has gone out.
"""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from mailstore.engines.port import Level
from mailstore.errors import Conflict
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.outgoing import queue
from mailstore.service.outgoing.progress import Progress, progress_of, record, show
from mailstore.service.outgoing.relay import RecipientOutcome
from mailstore.tasks.lease import Lease, LeaseLost
from mailstore.tasks.rows import Task, TaskState, read_state
from mailstore.tasks.runner import TERM

_CANCELLED = "An admin cancelled it."
PAUSES = (0, 0.05, 0.2, 0.5, 1, 2)  # most attempts are over within these


async def retry(store: AccountStore, task: Task) -> bool:
    """Ends the wait for the next attempt. False if the message does not wait, or is held."""
    state = await _state_in_queue(store, task)
    if state is None or progress_of(task, state).checkpoint.held:
        return False
    # If a server has the lease, or gets it first, the message is being tried as it was asked.
    if lease := await _free_lease(store, task, state):
        with suppress(LeaseLost):
            await lease.release(0, state.error)
    return True


async def cancel(store: AccountStore, task: Task) -> bool:
    """A server then tells the sender, and ends the task. False if the message has left."""
    for pause in PAUSES:
        await asyncio.sleep(pause)
        state = await _state_in_queue(store, task)
        if state is None:
            return False
        if progress_of(task, state).checkpoint.held and await queue.cancel(store, task):
            return True
        if lease := await _free_lease(store, task, state):
            with suppress(LeaseLost):
                await _give_up(store, lease)
                return True
    raise Conflict("The message is being handed over now. Ask again in a minute.")


def detail_of(progress: Progress) -> str:
    """For the record of what admins did. The Message-ID finds it in the relay's log."""
    return f"Message-ID {progress.envelope.message_id}"


async def _state_in_queue(store: AccountStore, task: Task) -> TaskState | None:
    state = await read_state(store.engine, store.account, task.id, Level.SERIAL)
    return state if state.status == "running" and progress_of(task, state).pending else None


async def _free_lease(store: AccountStore, task: Task, state: TaskState) -> Lease | None:
    if state.is_leased:
        return None
    return await Lease.take(store.engine, store.account, task, state, TERM)


async def _give_up(store: AccountStore, lease: Lease) -> None:
    before = progress_of(lease.task, lease.state)
    emails = tuple(one.email for one in before.pending)
    news = [RecipientOutcome(email, "failed", _CANCELLED) for email in emails]
    await show(store, await record(lease, news, replace(before.checkpoint, cancelled=emails)))
    with suppress(LeaseLost):  # a server has taken over, and goes on from the record
        await lease.release(0, "")
