"""Destroying what has been in trash or spam for long enough. A periodic job of the hourly sweep."""

from collections.abc import Sequence
from functools import partial

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import HIDDEN, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import messages
from mailstore.mail.writes.steps import in_steps

DAY = 24 * 3600


async def purge(worker: Worker, days: float, account: str) -> None:
    store = AccountStore(worker, account)

    async def step(numbers: Sequence[int], plan: Plan) -> None:
        cutoff = plan.now - days * DAY
        records = await plan.records(numbers)
        await messages.destroy(plan, [n for n, h in records.items() if _has_expired(h, cutoff)])

    for folder in HIDDEN:
        held, _ = await read(store, partial(load_set, set_number=folder))
        async for _ in in_steps(store, held, step):
            pass


def _has_expired(record: MessageRecord, cutoff: float) -> bool:
    """Some people keep mail in the trash, and their last host may never have emptied it."""
    state = record.state
    is_as_imported = record.fixed.fingerprint is not None and not state.was_moved
    return state.folder in HIDDEN and state.entered_at <= cutoff and not is_as_imported
