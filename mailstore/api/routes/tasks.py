"""Following work that outlives its request."""

from typing import Any

import orjson
from fastapi import Response
from pydantic import BaseModel, Field

from mailstore.accounts.tokens import Scope
from mailstore.api.answers import answer
from mailstore.api.auth import Authenticated, Caller
from mailstore.api.routing import router_for
from mailstore.engines.fallback import falling_back
from mailstore.errors import Forbidden
from mailstore.jobs import emptying, outbox, selections
from mailstore.jobs.parking import rows as parking
from mailstore.mailbox import heads
from mailstore.tasks.rows import Status, look_up, read_task

router = router_for("tasks")


class Task(BaseModel):
    status: Status
    done: int
    total: int
    error: str | None = Field(description="While it runs, why the last attempt fell short")
    result: dict[str, Any] | None = Field(
        description="For a send, `recipients`: `{email, status: pending | sent | failed, detail}`"
    )


@router.get("/v1/tasks/{id}", response_model=Task)
async def get_task(caller: Authenticated, id: str) -> Response:
    """Needs `read`, or a scope that could have started the task."""
    mailbox = caller.mailbox
    await heads.current(mailbox)  # the task's row is there once its commit is applied
    if parking.is_parked_id(id):
        state = await parking.look_up(mailbox, id)
    else:
        state = await look_up(falling_back(mailbox.engine, mailbox.level), mailbox.account, id)
    if not (Scope.READ in caller.scopes or caller.scopes & await _starting_scopes(caller, id)):
        raise Forbidden("This needs a token with the scope 'read', or one that starts such a task.")
    task = {
        "status": state.status,
        "done": state.done,
        "total": state.total,
        "error": state.error or None,
        "result": orjson.Fragment(state.result) if state.result else None,
    }
    return answer(task, await heads.current(mailbox))  # a state that has all the work reported


async def _starting_scopes(caller: Caller, id: str) -> set[Scope]:
    """Those that start such a task without `read`. Nobody can guess a task's id."""
    if parking.is_parked_id(id):  # its outcome does not say which kind of write it was
        return {Scope.INSERT, Scope.MODIFY}
    mailbox = caller.mailbox
    task = await read_task(falling_back(mailbox.engine, mailbox.level), mailbox.account, id)
    if task is None:
        return set()
    if task.kind == selections.KIND:
        selection = selections.selection_of(task)
        if selection.q:  # its counts say how many messages have those words
            return set()
        return {Scope.DESTROY if selection.edit is None else Scope.MODIFY}
    return {outbox.KIND: {Scope.SEND}, emptying.KIND: {Scope.MODIFY}}.get(task.kind, set())
