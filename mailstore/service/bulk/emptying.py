"""Deleting a collection: a folder's mail goes to trash, and a tag's loses the tag."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.errors import NotFound, StoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import Operation, commit
from mailstore.mail.model.destroyed import subtree
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import BUILT_IN, NO_PARENT, TRASH, Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.bitmaps import load_set
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import collections, filing, messages
from mailstore.mail.writes.steps import in_steps
from mailstore.schema.tables.mail import RECEIPTS
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import new_task, put_task
from mailstore.tasks.runner import Runner

KIND = "emptying"
AT_ONCE = 1000  # a collection of up to this many messages is emptied before the answer


async def delete_collection(
    store: AccountStore,
    runner: Runner,
    number: int,
    once: IdempotencyKey | None,
    check: Operation[None] | None = None,
) -> tuple[str | None, Head]:
    """Gives the id of the task that goes on emptying it, if any. `check` may refuse."""
    task = new_task(KIND, number.to_bytes(4))

    async def operation(plan: Plan) -> tuple[str, bool]:
        if check:
            await check(plan)
        await collections.retire(plan, number)
        plan.write(put_task(task))
        return task.id, len(await load_set(plan, number)) <= AT_ONCE

    async with runner.causing(store.account, task):
        (task_id, is_small), head = await commit(store, operation, once=once, bulk=True)
        if is_small:
            with suppress(StoreError):
                async for _ in _empty(store, number):
                    pass
                return None, await _erase(store, number)
    return task_id, head


async def delete_those_inside(
    store: AccountStore, runner: Runner, number: int, once: IdempotencyKey | None
) -> None:
    """Deletes all that is inside a collection, the innermost first, unless this is a repeat."""

    async def inside(snapshot: Snapshot) -> list[int]:
        if number in BUILT_IN or (once and await snapshot.row(RECEIPTS, once.row_key)):
            return []
        return subtree(await all_collections(snapshot), number)[1:]

    found, _ = await read(store, inside)
    for each in reversed(found):
        with suppress(NotFound):  # another request has deleted it
            await delete_collection(store, runner, each, None)


async def destroy_mail(store: AccountStore, number: int, *, only_in_trash: bool = False) -> None:
    """Before a folder is deleted. `only_in_trash` stops unless the folder is inside the trash."""

    async def may(snapshot: Snapshot) -> bool:
        return not only_in_trash or await _is_in_trash(snapshot, number)

    async def doomed(snapshot: Snapshot) -> BitMap:
        return await load_set(snapshot, number) if await may(snapshot) else BitMap()

    async def destroy(numbers: Sequence[int], plan: Plan) -> None:
        if await may(plan):
            await collections.require_deletable(plan, number)
            records = await plan.records(numbers)
            await messages.destroy(plan, [n for n in records if records[n].state.folder == number])

    held, _ = await read(store, doomed)
    async for _ in in_steps(store, held, destroy):
        pass


async def run(worker: Worker, lease: Lease) -> None:
    store, number = AccountStore(worker, lease.account), int.from_bytes(lease.task.payload)
    async for left in _empty(store, number):
        total = max(lease.state.total, left)
        await lease.save(done=total - left, total=total)
    await _erase(store, number)


async def _is_in_trash(snapshot: Snapshot, folder: int) -> bool:
    while (folder := (await snapshot.collection(folder)).parent) not in (NO_PARENT, TRASH):
        pass
    return folder == TRASH


async def _empty(store: AccountStore, number: int) -> AsyncIterator[int]:
    """Gives how many are left, at first and after each commit. No more can come in."""
    held: BitMap
    held, _ = await read(store, partial(load_set, set_number=number))
    left = len(held)
    yield left
    async for _, examined in in_steps(store, held, partial(_take_out, number)):
        left -= len(examined)
        yield left


async def _take_out(collection: int, numbers: Sequence[int], plan: Plan) -> None:
    if await collections.stands(plan, collection):  # it has been brought back
        return
    states = {}
    for number, record in (await plan.records(numbers)).items():
        old = record.state
        if old.folder == collection:
            states[number] = messages.moved(plan, old, TRASH)
        else:
            states[number] = replace(old, tags=tuple(t for t in old.tags if t != collection))
    await filing.refile(plan, states)


async def _erase(store: AccountStore, number: int) -> Head:
    _, head = await commit(store, partial(collections.erase, number=number), bulk=True)
    return head
