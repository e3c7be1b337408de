"""Removing a group, which the command and REST do alike."""

from mailstore.accounts.model import Account
from mailstore.errors import Conflict
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service import removal
from mailstore.service.outgoing import queue


async def remove(worker: Worker, group: Account) -> None:
    """Mail that it has accepted is not lost with it."""
    await heads.current(AccountStore(worker, group.id))  # a task appears with its commit
    if await queue.queued(worker.engine, group.id):
        raise Conflict(
            f"Mail for {group.address} is still on its way to some members. "
            "Wait for it, or cancel it in the outgoing queue."
        )
    await removal.remove(worker, group.id)
