"""Copying any number of messages to a folder, all or none (RFC 9051 section 6.4.7).

The first commit decides: it checks the quota for all of them, and writes a task. The request then
makes the other commits, and so does the task, in case the request's worker dies. Each commit
happens once, under a key made of the task's id and its place in the work, so the two never copy a
message twice. Keys expire, so each commit also notes in the task how far the work has come.

Going on is safe where going back is not: someone may already rely on a copy.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from msgspec import Struct, msgpack
from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.errors import NotFound, OutcomeUnknown, StoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import TRASH
from mailstore.mail.reads import folders
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.redo import PlanTooLarge
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import by_uid, messages
from mailstore.mail.writes.by_uid import Pairs
from mailstore.mail.writes.steps import STEP, fitted
from mailstore.schema.tables.tasks import TASKS
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "copying"


class _Payload(Struct, frozen=True):
    folder: int
    uids: bytes  # a bitmap
    target: int
    done: int = 0


async def copy(
    store: AccountStore, runner: Runner, folder: int, uids: BitMap, target: int
) -> Pairs:
    # An app that deletes by copying to the trash must be able to do so in a full mailbox.
    quota = store.quota and store.quota * (2 if target == TRASH else 1)

    async def at_once(plan: Plan) -> Pairs:
        pairs = await by_uid.copy(folder, target, list(uids), plan)
        messages.require_room(plan.head, 0, quota if pairs else None)
        return pairs

    if len(uids) <= STEP:
        with suppress(PlanTooLarge):
            pairs, _ = await commit(store, at_once, bulk=True)
            return pairs

    size = 0 if quota is None else await size_of(store, folder, uids)
    uids.run_optimize()
    task = new_task(KIND, msgpack.encode(_Payload(folder, uids.serialize(), target)))

    async def decide(plan: Plan) -> None:
        await folders.find_folder(plan, target)
        messages.require_room(plan.head, size, quota)
        plan.write(put_task(task))

    async with runner.causing(store.account, task):
        await commit(store, decide)
        try:
            return [pair async for _, step in _steps(store, task) for pair in step]
        except StoreError as error:
            raise OutcomeUnknown(f"The copy will be finished later. {error}") from error


async def run(worker: Worker, lease: Lease) -> None:
    store = AccountStore(worker, lease.account)
    with suppress(NotFound):  # the target was deleted
        async for done, _ in _steps(store, lease.task):
            await lease.save(done=done)


async def _steps(store: AccountStore, task: Task) -> AsyncIterator[tuple[int, Pairs]]:
    """After each commit, how many of the UIDs have been dealt with, and that commit's copies."""
    payload, size = msgpack.decode(task.payload, type=_Payload), STEP
    uids, done = BitMap.deserialize(payload.uids), payload.done

    async def step(start: int, size: int, plan: Plan) -> tuple[int, Pairs]:
        row = await plan.row(TASKS, (task.id,))
        reached = msgpack.decode(row[-1], type=_Payload).done if row else len(uids)
        if reached > start:
            return reached, []
        run = list(uids[start : start + size])
        plan.put(TASKS, (task.id, KIND, msgpack.encode(replace(payload, done=start + len(run)))))
        return start + len(run), await by_uid.copy(payload.folder, payload.target, run, plan)

    async def attempt(size: int) -> tuple[int, Pairs]:
        once = IdempotencyKey(f"copying:{task.id}:{done}", b"", tuple[int, Pairs])
        result, _ = await commit(store, partial(step, done, size), once=once, bulk=True)
        return result

    while done < len(uids):
        (done, pairs), size = await fitted(attempt, size)
        yield done, pairs


async def size_of(store: AccountStore, folder: int, uids: BitMap) -> int:
    entries, head = await read(store, lambda snapshot: folders.entries(snapshot, folder, uids))
    return await folders.size_of(store, head, entries)
