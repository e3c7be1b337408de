"""Bringing back any amount of mail.

Each commit takes what it files out of what is kept. So the work needs no checkpoint: begun again,
it finds only what is left.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from functools import partial

from msgspec import msgpack
from pyroaring import BitMap

from mailstore.errors import NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.destroyed import DeletedFolder, origin_of
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import TRASH, Head, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import undeleting
from mailstore.mail.writes.steps import STEP, in_steps
from mailstore.service.bulk import reviving
from mailstore.service.destroyed.choosing import Request, choose
from mailstore.tasks.lease import Lease

KIND = "undelete"


async def one(
    store: AccountStore, number: int, once: IdempotencyKey | None
) -> tuple[MessageRecord, Head]:
    made = await reviving.derive_kept(store, [number])

    async def operation(plan: Plan) -> MessageRecord:
        for record in await undeleting.bring_back(plan, made, {}, quota=store.quota):
            return record
        raise NotFound("That message can no longer be brought back.")

    return await commit(store, operation, once=once)


async def run(worker: Worker, lease: Lease) -> None:
    request, before = msgpack.decode(lease.task.payload, type=Request), lease.state.done
    async for done, left in undelete(AccountStore(worker, lease.account), request):
        await lease.save(done=before + done, total=before + done + left)


async def undelete(store: AccountStore, request: Request) -> AsyncIterator[tuple[int, int]]:
    """Gives how many messages are back and how many are left, at first and as it goes."""
    numbers, superseded, folders = await choose(store, request)
    numbers -= superseded
    trashed = await _trashed_with(store, folders)
    done, left = 0, len(trashed) + len(numbers)
    yield done, left
    async for _, run in in_steps(store, trashed, partial(undeleting.move_back, folders)):
        done, left = done + len(run), left - len(run)
        yield done, left
    async for filed, examined in reviving.bring_back(store, numbers, folders, request.quota):
        done, left = done + filed, left - examined
        yield done, left
    async for _ in in_steps(store, BitMap(folders), undeleting.note_back):
        pass


async def _trashed_with(store: AccountStore, folders: Mapping[int, DeletedFolder]) -> BitMap:
    """The mail that deleting them has put in the trash, or is about to."""
    if not folders:
        return BitMap()

    async def held(snapshot: Snapshot) -> BitMap:
        emptying = [n for n, each in (await snapshot.collections(folders)).items() if each.deleted]
        return BitMap().union(*[await load_set(snapshot, n) for n in (*emptying, TRASH)])

    async def theirs(numbers: Sequence[int], snapshot: Snapshot) -> list[int]:
        records = await snapshot.records(numbers)
        return [n for n, record in records.items() if origin_of(record.state, folders) in folders]

    numbers, _ = await read(store, held)
    found = BitMap()
    for start in range(0, len(numbers), STEP):
        some, _ = await read(store, partial(theirs, list(numbers[start : start + STEP])))
        found.update(some)
    return found
