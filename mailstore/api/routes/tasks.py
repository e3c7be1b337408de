"""Following work that outlives its request."""

from datetime import datetime
from typing import Annotated, Any

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import (
    Authenticated,
    CanModify,
    CanRead,
    CanSend,
)
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import TaskAccepted
from mailstore.api.routing import router_for
from mailstore.mail.model.summaries import rfc3339
from mailstore.service import tasks
from mailstore.service.tasks import Status, TaskState

router = router_for("tasks")


class Task(BaseModel):
    status: Status
    done: int
    total: int
    error: str | None = Field(description="While it runs, why the last attempt fell short")
    result: dict[str, Any] | None = Field(
        description="For a send, `recipients`: `{email, status: pending | sent | failed, detail}`"
    )


class ListedTask(Task):
    id: str
    kind: str
    created_at: datetime


class Tasks(BaseModel):
    items: list[ListedTask]
    next: str | None = Field(description="A page may be short though more follow")


class CancelledSend(BaseModel):
    id: str | None = Field(description="The message, now in `drafts`; null if it was destroyed")
    draft_id: str | None


@router.get("/v1/tasks", response_model=Tasks)
async def list_tasks(
    access: CanRead,
    kind: str | None = None,
    status: Status | None = None,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9a-f]{28}$")] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Response:
    """The newest comes first. A task is kept for ten days, or for as long as it runs."""
    page, head = await tasks.list_tasks(
        access, kind=kind, status=status, before=cursor, limit=limit
    )
    items = [
        {"id": task.id, "kind": task.kind, "created_at": rfc3339(task.created_at), **_shown(state)}
        for task, state in page.items
    ]
    return answer({"items": items, "next": page.next}, head)


@router.get("/v1/tasks/{id}", response_model=Task)
async def get_task(access: Authenticated, id: str) -> Response:
    """Needs `read`, or a scope that could have started the task."""
    state, head = await tasks.follow(access, id)
    return answer(_shown(state), head)


@router.post("/v1/tasks/{id}/cancel", response_model=CancelledSend)
async def cancel_send(
    access: CanSend, request: Request, id: str, key: KeyHeader = None
) -> Response:
    """Stops a send that has reached nobody. Otherwise the answer is `conflict`."""
    draft, head = await tasks.cancel(access, id, await key_for(request, key))
    return answer({"id": draft and draft.id, "draft_id": draft and draft.draft_id}, head)


@router.post("/v1/tasks/{id}/undo", status_code=202, response_model=TaskAccepted)
async def undo_task(
    access: CanModify,
    request: Request,
    id: str,
    returned: Annotated[
        bool, Query(description="Also move back mail that has left its folder and returned")
    ] = False,
    key: KeyHeader = None,
) -> Response:
    """Takes back a change to a selection, and nothing that was done since."""
    task, head = await tasks.undo(access, id, await key_for(request, key), returned=returned)
    return answer({"task": task}, head, 202)


def _shown(state: TaskState) -> dict[str, Any]:
    return {
        "status": state.status,
        "done": state.done,
        "total": state.total,
        "error": state.error or None,
        "result": orjson.Fragment(state.result) if state.result else None,
    }
