"""An account's own sent mail that has not gone out."""

import orjson
from fastapi import Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanRead, CanSend
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import Summary
from mailstore.api.routing import router_for
from mailstore.mail.model.summaries import summary_json
from mailstore.service import unsent

router = router_for("tasks")


class OutgoingMessage(BaseModel):
    task: str
    message: Summary = Field(description="The sender's copy, whose `delivery` says how it stands")


class OwnOutbox(BaseModel):
    items: list[OutgoingMessage]


@router.get("/v1/outbox", response_model=OwnOutbox)
async def list_own_outbox(access: CanRead) -> Response:
    """The sent mail that still waits for a recipient, or has failed for one."""
    listed, head = await unsent.list_all(access)
    items = [
        {"task": task, "message": orjson.Fragment(summary_json(access.ids, copy))}
        for task, copy in listed
    ]
    return answer({"items": items}, head)


@router.post("/v1/tasks/{id}/retry", status_code=204)
async def retry_send(access: CanSend, id: str, key: KeyHeader = None) -> None:
    """Tries a delayed send now. If it has ended or is held, the answer is `conflict`."""
    await unsent.retry(access, id)
