"""Erasing kept mail for good: on request, or when its time is over."""

import time
from collections.abc import AsyncIterator, Sequence
from functools import partial

from msgspec import msgpack
from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.storage import destroyed, heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import keeping
from mailstore.mail.writes.steps import in_steps
from mailstore.offloading import in_background
from mailstore.schema.tables.undelete import DELETED_FOLDERS
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.service.destroyed.choosing import Request, choose
from mailstore.service.destroyed.scrubbing import scrub
from mailstore.tasks.lease import Lease
from mailstore.tasks.periodic import NOTHING_DUE, PeriodicJob

KIND = "erase"
DAY = 24 * 3600


def periodic_job(worker: Worker) -> PeriodicJob:
    """What a commit keeps expires after the job is next due. With no days, it is due at once."""
    days = worker.undelete_days
    return PeriodicJob(f"undelete for {days} days", partial(expire, worker), not days)


async def expire(worker: Worker, account: str) -> float:
    """Returns the earliest time at which more can expire."""
    store, now, period = AccountStore(worker, account), time.time(), worker.undelete_days * DAY
    snapshot, expired, oldest = Snapshot(store, await heads.current(store)), BitMap(), now
    async for entry in destroyed.oldest_first(snapshot):
        if entry.at + period > now:
            oldest = entry.at
            break
        expired.add(entry.number)
    folders = (await destroyed.deleted_folders(snapshot)).values()
    forgotten = BitMap(folder.number for folder in folders if folder.at + period <= now)
    async for _ in _erase(store, expired, forgotten, snapshot.head.seq):
        pass
    oldest = min([oldest, *(folder.at for folder in folders if folder.number not in forgotten)])
    return oldest + period if period else NOTHING_DUE


async def run(worker: Worker, lease: Lease) -> None:
    request, before = msgpack.decode(lease.task.payload, type=Request), lease.state.done
    async for done, left in erase(AccountStore(worker, lease.account), request):
        await lease.save(done=before + done, total=before + done + left)


async def erase(store: AccountStore, request: Request) -> AsyncIterator[tuple[int, int]]:
    """Gives how many messages are erased and how many are left, at first and as it goes."""
    numbers, _, folders = await choose(store, request)
    async for progress in _erase(store, numbers, BitMap(folders), request.seq):
        yield progress
    with in_background():
        await Upkeep(store, Sizes()).erase_all_dead()


async def _erase(
    store: AccountStore, numbers: BitMap, folders: BitMap, seq: int
) -> AsyncIterator[tuple[int, int]]:
    done, left = 0, len(numbers)
    yield done, left
    async for erased, run in in_steps(store, numbers, keeping.erase):
        done, left = done + erased, left - len(run)
        yield done, left
    async for _ in in_steps(store, folders, partial(_forget, seq)):
        pass
    await scrub(store)


async def _forget(seq: int, folders: Sequence[int], plan: Plan) -> None:
    for number in folders:
        folder = await destroyed.deleted_folder(plan, number)
        if folder and folder.seq <= seq:
            plan.delete(DELETED_FOLDERS, (number,))
