"""Which kept messages and deleted folders a request means."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, msgpack
from pyroaring import BitMap

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.destroyed import Choice, DeletedFolder, origin_of, subtree
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import TRASH, Head, Kind
from mailstore.mail.storage import destroyed, heads
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes.steps import STEP
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner


class Request(Struct, frozen=True):
    """A task's payload."""

    choice: Choice
    seq: int  # what is destroyed after this commit is not meant
    quota: int | None


class Chosen(NamedTuple):
    numbers: BitMap
    superseded: BitMap  # among them
    folders: dict[int, DeletedFolder]


async def start(
    kind: str, store: AccountStore, runner: Runner, choice: Choice, once: IdempotencyKey | None
) -> tuple[str, Head]:
    """Gives the id of a task of that kind."""
    task = new_task(kind, b"")

    async def operation(plan: Plan) -> str:
        if choice.folder and not await destroyed.deleted_folder(plan, choice.folder):
            await require_kind(plan, Kind.FOLDER, [choice.folder])
        payload = msgpack.encode(Request(choice, plan.seq, store.quota))
        plan.write(put_task(Task(task.id, kind, payload)))
        return task.id

    async with runner.causing(store.account, task):
        return await commit(store, operation, once=once)


async def choose(store: AccountStore, request: Request) -> Chosen:
    """It need not see one state: what is kept never changes, and each commit looks again."""
    choice, since = request.choice, request.choice.since or 0
    snapshot = Snapshot(store, await heads.current(store))
    if choice.numbers is not None:
        return Chosen(BitMap(choice.numbers), BitMap(), {})
    deleted = await destroyed.deleted_folders(snapshot)
    tree = await destroyed.tree(snapshot, deleted)
    within = set(subtree(tree.values(), choice.folder)) if choice.folder else None
    folders = {
        number: folder
        for number, folder in deleted.items()
        if folder.at >= since and folder.seq <= request.seq and not folder.is_back
        if within is None or number in within
    }
    numbers, superseded, of_trash = BitMap(), BitMap(), BitMap()
    async for entry in destroyed.newest_first(snapshot):
        if entry.at >= since and entry.seq <= request.seq:
            if within is None or entry.folder in within:
                numbers.add(entry.number)
            elif entry.folder == TRASH and folders:
                of_trash.add(entry.number)
            if entry.is_superseded:
                superseded.add(entry.number)
    numbers |= await _trashed_with(snapshot, folders, of_trash)
    return Chosen(numbers, superseded & numbers, folders)


async def _trashed_with(
    at: Snapshot, folders: Mapping[int, DeletedFolder], numbers: BitMap
) -> BitMap:
    found = BitMap()
    for start in range(0, len(numbers), STEP):
        some = await destroyed.kept(Snapshot(at.store, at.head), numbers[start : start + STEP])
        found.update(n for n, kept in some.items() if origin_of(kept.state, folders) in folders)
    return found
