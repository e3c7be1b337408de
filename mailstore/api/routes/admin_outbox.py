"""What `mailstore outbox` does, for admins."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field

from mailstore.api.auth import AnAdmin
from mailstore.api.idempotency import KeyHeader
from mailstore.api.routes.admin import Reference
from mailstore.api.routing import router_for
from mailstore.service.admin import outbox
from mailstore.service.admin.outbox import Queued

router = router_for("admin", prefix="/v1/admin")


class WaitingRecipient(BaseModel):
    email: str
    detail: str | None = Field(description="Why the last attempt did not succeed.")


class QueuedMessage(BaseModel):
    id: str
    status: Literal["waiting", "held"]
    queued_at: datetime
    account: str
    account_id: str
    is_forward: bool = Field(description="The account or group passes it on, and did not write it.")
    message_id: str
    size: int
    recipients: list[WaitingRecipient] = Field(description="Those that it has not gone out to.")


class QueuedMessages(BaseModel):
    total: int
    items: list[QueuedMessage]
    next: str | None = Field(description="The `after` of the next page.")


@router.get("/outbox")
async def list_outbox(
    admin: AnAdmin,
    domain: str | None = None,
    after: str = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> QueuedMessages:
    """The mail that waits or is held, oldest first."""
    page = await outbox.page(admin, domain, after, limit)
    return QueuedMessages(total=page.total, items=list(map(_shown, page.items)), next=page.next)


@router.post("/accounts/{account}/outbox/{id}/retry", status_code=204)
async def retry_outgoing(
    admin: AnAdmin, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    """Tries a waiting message now, and not at its next turn."""
    await outbox.change(admin, "retry", reference, id, key=key)


@router.post("/accounts/{account}/outbox/{id}/release", status_code=204)
async def release_outgoing(
    admin: AnAdmin, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    """Lets a held message go out."""
    await outbox.change(admin, "release", reference, id, key=key)


@router.post("/accounts/{account}/outbox/{id}/cancel", status_code=204)
async def cancel_outgoing(
    admin: AnAdmin, reference: Reference, id: str, key: KeyHeader = None
) -> None:
    """While the message is being handed to the relay, the answer is `conflict`."""
    await outbox.change(admin, "cancel", reference, id, key=key)


def _shown(queued: Queued) -> QueuedMessage:
    account, progress = queued
    return QueuedMessage(
        id=progress.task.id,
        status="held" if progress.checkpoint.held else "waiting",
        queued_at=datetime.fromtimestamp(progress.task.created_at, UTC),
        account=account.address,
        account_id=account.id,
        is_forward=progress.envelope.origin is not None,
        message_id=progress.envelope.message_id,
        size=progress.envelope.size,
        recipients=[WaitingRecipient(email=o.email, detail=o.detail) for o in progress.pending],
    )
