"""Following work that outlives its request."""

from mailstore.accounts.model import Scope
from mailstore.engines.fallback import falling_back
from mailstore.errors import Forbidden
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.bulk import emptying, selections
from mailstore.service.deferred import rows as deferred
from mailstore.service.messages import right_to
from mailstore.service.operations import reading
from mailstore.service.outgoing import outbox
from mailstore.tasks.rows import Status as Status
from mailstore.tasks.rows import TaskState, look_up, read_task


@reading()
async def follow(access: Access, store: AccountStore, id: str) -> tuple[TaskState, Head]:
    """Needs the right to read, or one that could have started the task."""
    await heads.current(store)  # the task's row is there once its commit is applied
    if deferred.is_deferred_id(id):
        state = await deferred.look_up(store, id)
    else:
        state = await look_up(falling_back(store.engine, store.level), store.account, id)
    if not (access.may(Scope.READ) or access.rights & await _starting_rights(store, id)):
        raise Forbidden("This needs a token with the scope 'read', or one that starts such a task.")
    return state, await heads.current(store)  # a state that has all the work reported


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
    return {outbox.KIND: {Scope.SEND}, emptying.KIND: {Scope.MODIFY}}.get(task.kind, set())
