"""Destroying what has been in trash or spam for long enough. A chore of the hourly round."""

from collections.abc import Sequence
from functools import partial

from mailstore.jobs.steps import in_steps
from mailstore.mailbox import messages
from mailstore.mailbox.members import load_set
from mailstore.mailbox.model import HIDDEN, Header
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.reading import read
from mailstore.mailbox.worker import Mailbox, Worker

DAY = 24 * 3600


async def purge(worker: Worker, days: float, account: str) -> None:
    mailbox = Mailbox(worker, account)

    async def step(numbers: Sequence[int], plan: Plan) -> None:
        cutoff = plan.now - days * DAY
        headers = await plan.headers(numbers)
        await messages.destroy(plan, [n for n, h in headers.items() if _has_expired(h, cutoff)])

    for folder in HIDDEN:
        held, _ = await read(mailbox, partial(load_set, set_number=folder))
        async for _ in in_steps(mailbox, held, step):
            pass


def _has_expired(header: Header, cutoff: float) -> bool:
    """Some people keep mail in the trash, and their last host may never have emptied it."""
    filing = header.filing
    is_as_imported = header.traits.fingerprint is not None and not filing.was_moved
    return filing.folder in HIDDEN and filing.entered_at <= cutoff and not is_as_imported
