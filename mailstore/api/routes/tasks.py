"""Following work that outlives its request."""

from typing import Any

import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import (
    Authenticated,
    CanModify,
)
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import TaskAccepted
from mailstore.api.routing import router_for
from mailstore.service import tasks
from mailstore.service.tasks import Status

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
async def get_task(access: Authenticated, id: str) -> Response:
    """Needs `read`, or a scope that could have started the task."""
    state, head = await tasks.follow(access, id)
    task = {
        "status": state.status,
        "done": state.done,
        "total": state.total,
        "error": state.error or None,
        "result": orjson.Fragment(state.result) if state.result else None,
    }
    return answer(task, head)


@router.post("/v1/tasks/{id}/undo", status_code=202, response_model=TaskAccepted)
async def undo_task(
    access: CanModify, request: Request, id: str, key: KeyHeader = None
) -> Response:
    """Takes back a change to a selection, and nothing that was done since."""
    task, head = await tasks.undo(access, id, await key_for(request, key))
    return answer({"task": task}, head, 202)
