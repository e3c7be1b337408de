"""Following work that outlives its request."""

from msgspec import msgpack

from mailstore.accounts.model import Scope
from mailstore.engines.fallback import falling_back
from mailstore.errors import Conflict, Forbidden, InvalidRequest
from mailstore.mail.model.compositions import ReturnedDraft
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.bulk import emptying, selections, undoing
from mailstore.service.deferred import rows as deferred
from mailstore.service.destroyed import erasing, undeleting
from mailstore.service.messages import right_to
from mailstore.service.operations import reading, writing
from mailstore.service.outgoing import progress, withdrawing
from mailstore.tasks import listing
from mailstore.tasks.rows import Status as Status
from mailstore.tasks.rows import TaskState as TaskState
from mailstore.tasks.rows import look_up, read_task

_UNDOABLE = {selections.KIND}  # the kinds whose commits call `undoing.note`
_STARTED_WITH = {
    progress.KIND: Scope.SEND,
    emptying.KIND: Scope.MODIFY,
    undoing.KIND: Scope.MODIFY,
    undeleting.KIND: Scope.MODIFY,
    erasing.KIND: Scope.DESTROY,
}


@reading(shared=True)
async def follow(access: Access, store: AccountStore, id: str) -> tuple[TaskState, Head]:
    """Needs the right to read, or one that could have started the task."""
    await heads.current(store)  # the task's row is there once its commit is applied
    if deferred.is_deferred_id(id):
        state = await deferred.look_up(store, id)
    else:
        state = await look_up(falling_back(store.engine, store.level), store.account, id)
    if not (access.may(Scope.READ) or any(map(access.may, await _starting_rights(store, id)))):
        raise Forbidden("This needs a token with the scope 'read', or one that starts such a task.")
    return state, await heads.current(store)  # a state that has all the work reported


@reading(Scope.READ, shared=True)
async def list_tasks(
    access: Access,
    store: AccountStore,
    *,
    kind: str | None,
    status: Status | None,
    before: str | None,
    limit: int,
) -> tuple[listing.TaskPage, Head]:
    """Of the kinds that a client can start, and so none of the server's own errands."""
    kinds = {*_STARTED_WITH, *_UNDOABLE}
    if kind is not None and kind not in kinds:
        raise InvalidRequest(f"The kinds of task are {', '.join(sorted(kinds))}.")
    await heads.current(store)
    engine, wanted = falling_back(store.engine, store.level), {kind} if kind else kinds
    page = await listing.page(
        engine, store.account, wanted, status=status, before=before, limit=limit
    )
    return page, await heads.current(store)


@writing(Scope.SEND, shared=True)
async def cancel(
    access: Access, store: AccountStore, id: str, once: IdempotencyKey | None = None
) -> tuple[ReturnedDraft | None, Head]:
    """Stops a send that has reached nobody. No draft is left if its copy was destroyed."""
    await heads.current(store)
    await look_up(store.engine, store.account, id)
    task = await read_task(store.engine, store.account, id)
    copy = None
    if task and task.kind == progress.KIND and task.payload:
        copy = msgpack.decode(task.payload, type=progress.Envelope).copy
    if task is None or copy is None:
        raise Conflict("Only the sending of a message that was written here can be cancelled.")
    result = await withdrawing.withdraw(store, task, copy, giving(ReturnedDraft | None, once))
    access.service.runner.run_soon(store.account, id)
    return result


@writing(Scope.MODIFY, shared=True)
async def undo(
    access: Access,
    store: AccountStore,
    id: str,
    once: IdempotencyKey | None = None,
    *,
    returned: bool = False,
) -> tuple[str, Head]:
    """Starts a task that takes back what another did, and stops that one if it still runs."""
    await heads.current(store)
    await look_up(store.engine, store.account, id)
    task = await read_task(store.engine, store.account, id)
    if task is None or task.kind not in _UNDOABLE:
        raise Conflict("Only a change to a selection can be undone.")
    return await undoing.start(
        store, access.service.runner, id, giving(str, once), returned=returned
    )


async def _starting_rights(store: AccountStore, id: str) -> set[Scope]:
    """Those that start such a task without `read`. Nobody can guess a task's id."""
    if deferred.is_deferred_id(id):  # its outcome does not say which kind of write it was
        return {Scope.INSERT, Scope.MODIFY}
    task = await read_task(falling_back(store.engine, store.level), store.account, id)
    if task is None:
        return set()
    if task.kind == selections.KIND:
        selection = selections.selection_of(task)
        # With a search, its counts say how many messages have those words.
        return set() if selection.q else {right_to(selection.edit)}
    return {_STARTED_WITH[task.kind]} if task.kind in _STARTED_WITH else set()
