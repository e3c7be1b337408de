"""The sweep's job of freeing blobs: those of discarded bodies, and those that a crash orphaned."""

import time
from collections.abc import Sequence
from functools import partial

from mailstore.admin.checking.expectations import blocks
from mailstore.admin.checking.orphans import GRACE, named_bodies
from mailstore.errors import BlobsUnavailable, StoreError
from mailstore.mail.storage import bodies, heads, rows
from mailstore.mail.storage.blobs import attachment, holds, reviews
from mailstore.mail.storage.blobs.reviews import Reason, Review
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.mail import HEADERS
from mailstore.tasks.periodic import NEXT_SWEEP, NOTHING_DUE, PeriodicJob

_AT_A_TIME = 20_000  # reviews
_RECENT = 20  # records that are searched for each new body


def periodic_job(worker: Worker) -> PeriodicJob:
    return PeriodicJob("blobs", partial(collect, worker), follows_commits=True)


async def collect(worker: Worker, account: str) -> float:
    """Gives the time at which it is next due."""
    if not await attachment.refresh(worker):
        return NOTHING_DUE
    store, now, due = AccountStore(worker, account), int(time.time()), NOTHING_DUE
    found: dict[Reason, list[Review]] = {reason: [] for reason in Reason}
    async for review in reviews.waiting(store):
        if review.since > now + GRACE:  # found by a clock that was far ahead
            await reviews.ask(store, [review := review._replace(since=now)])
        if review.reason is Reason.SUSPECT and now < review.since + GRACE:
            due = min(due, review.since + GRACE)
        elif len(found[review.reason]) < _AT_A_TIME:
            found[review.reason].append(review)
        else:
            due = NEXT_SWEEP
    if found[Reason.NEW] and await _look_for_records(store, found[Reason.NEW], now):
        due = min(due, now + GRACE)
    await _free(store, found[Reason.DISCARDED])
    if suspects := found[Reason.SUSPECT]:
        named = await named_bodies(store)
        orphans = [each for each in suspects if each.body.part not in named[each.body.pack]]
        await reviews.end(store, set(suspects).difference(orphans))
        await _free(store, orphans)
    return due


async def _look_for_records(store: AccountStore, new: Sequence[Review], now: int) -> bool:
    """Whether any became a suspect. Its wait begins now, so the writer's clock does not count."""
    head, unseen = await heads.current(store), {review.body for review in new}
    start = max(head.next_message - _RECENT * len(new), 0)
    async for _, records in blocks(store, HEADERS, head, rows.record_of, start=start):
        unseen -= {record.fixed.body for record in records}
    await reviews.ask(store, [Review(Reason.SUSPECT, body, now) for body in unseen])
    await reviews.end(store, new)
    return bool(unseen)


async def _free(store: AccountStore, unnamed: Sequence[Review]) -> None:
    """Trouble with one blob holds up no other, unless it is the object store's."""
    failure = None
    for review in unnamed:
        try:
            await bodies.delete(store, [review.body])
            await holds.release(store, review.body)
            await reviews.end(store, [review])
        except BlobsUnavailable:
            raise
        except StoreError as error:
            failure = error
    if failure:
        raise failure
