"""Destroying what has been in trash or spam for long enough. A periodic job of the hourly sweep."""

import math
import time
from collections.abc import Sequence
from functools import partial

from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import HIDDEN, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import messages
from mailstore.mail.writes.steps import STEP, in_steps
from mailstore.tasks.periodic import PeriodicJob

DAY = 24 * 3600


def periodic_job(worker: Worker, days: float) -> PeriodicJob:
    """It need not follow commits: what they put in the trash expires after the job is next due."""
    return PeriodicJob(f"retention of {days} days", partial(purge, worker, days))


async def purge(worker: Worker, days: float, account: str) -> float:
    """Returns the earliest time at which more can expire."""
    store, now = AccountStore(worker, account), time.time()

    async def expiries(numbers: Sequence[int], snapshot: Snapshot) -> dict[int, float]:
        records = await snapshot.records(numbers)
        return {number: _expiry(record, days) for number, record in records.items()}

    async def destroy(numbers: Sequence[int], plan: Plan) -> None:
        found = await expiries(numbers, plan)  # again, since a message may have been taken out
        await messages.destroy(plan, [n for n, expiry in found.items() if expiry <= now])

    held, _ = await read(store, _trash_and_spam)
    expired, due = BitMap(), now + days * DAY
    for start in range(0, len(held), STEP):
        found, _ = await read(store, partial(expiries, list(held[start : start + STEP])))
        expired.update(number for number, expiry in found.items() if expiry <= now)
        due = min([due, *(expiry for expiry in found.values() if expiry > now)])
    async for _ in in_steps(store, expired, destroy):
        pass
    return due


async def _trash_and_spam(snapshot: Snapshot) -> BitMap:
    return BitMap.union(*[await load_set(snapshot, folder) for folder in HIDDEN])


def _expiry(record: MessageRecord, days: float) -> float:
    """Some people keep mail in the trash, and their last host may never have emptied it."""
    state = record.state
    is_as_imported = record.fixed.fingerprint is not None and not state.was_moved
    if state.folder not in HIDDEN or is_as_imported:
        return math.inf
    return state.entered_at + days * DAY
