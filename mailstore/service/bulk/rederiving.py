"""Deriving stored mail again, once a release reads mail differently. A periodic job.

It walks the messages by number, and keeps a bookmark below which all are up to date. Each record
has its own version, so losing the bookmark costs only a read of the records. The walk ends at the
newest message, so it also meets the copies that were made of outdated mail meanwhile.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.model import derived
from mailstore.mail.model.derived import Derived
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage import bodies, heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import filing
from mailstore.mail.writes.steps import in_steps
from mailstore.mime.parse import parse
from mailstore.offloading import in_background, offload
from mailstore.tasks import periodic
from mailstore.tasks.periodic import NOTHING_DUE, PeriodicJob

BLOCK = 200  # message numbers; a delivery may have to wait for the commit of so many


def periodic_job(worker: Worker) -> PeriodicJob:
    return PeriodicJob(f"derivation {derived.VERSION}", partial(rederive, worker))


async def rederive(worker: Worker, account: str) -> float:
    store, engine = AccountStore(worker, account), worker.engine
    head = await heads.current(store)
    walk = f"derivation {derived.VERSION} in {head.epoch}"  # a restore may bring old records back
    start = await periodic.read_bookmark(engine, account, walk) or 1
    while True:
        block = range(start, min(start + BLOCK, head.next_message))
        records = (await Snapshot(store, head).records(block)).values()
        with in_background():
            made = await derive_each(store, [r for r in records if derived.is_outdated(r.fixed)])
        async for _ in in_steps(store, BitMap(made), partial(_renew, made)):
            pass
        start, head = block.stop, await heads.current(store)
        await periodic.write_bookmark(engine, account, walk, start)
        if start >= head.next_message:
            return NOTHING_DUE


async def derive_each(store: AccountStore, records: Sequence[MessageRecord]) -> dict[int, Derived]:
    """A message whose body is lost or damaged is left out."""
    made: dict[int, Derived] = {}
    for batch in bodies.batches(records):
        size = sum(record.fixed.size for record in batch)
        async with store.worker.budget.for_search(store.account, size):
            made |= await _derive_batch(store, batch, size)
    return made


async def _derive_batch(
    store: AccountStore, records: Sequence[MessageRecord], size: int
) -> dict[int, Derived]:
    loaded = [each async for each in bodies.load_each(store, records)]
    return await offload(
        store.account,
        size,
        lambda: {record.number: derived.derive_again(record, parse(raw)) for record, raw in loaded},
    )


async def _renew(made: Mapping[int, Derived], numbers: Sequence[int], plan: Plan) -> None:
    links = [link for number in numbers for link in made[number].links.all]
    await preload(plan, messages=numbers, links=links)
    for number in numbers:  # one by one, since a merge changes the records of others
        record = (await plan.records([number])).get(number)
        if record and derived.is_outdated(record.fixed):
            await filing.renew(plan, derived.renewed(record, made[number]), made[number].links)
