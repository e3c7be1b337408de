"""Snoozed and scheduled mail. `send` schedules it."""

import time
from datetime import datetime
from typing import Annotated, Literal, Self

import msgspec
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field, model_validator

from mailstore.api.answers import answer, array_of
from mailstore.api.auth import CanModify, CanRead, CanSend
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import IdList, RequestModel, Summary
from mailstore.api.routes.send import Sent
from mailstore.api.routing import router_for
from mailstore.api.times import Moment, seconds_of
from mailstore.mail.model.summaries import rfc3339, summary_json
from mailstore.mail.model.values import Timer
from mailstore.service import later
from mailstore.service.access import Access

router = router_for("later")

Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,12}-[0-9]{1,11}$")]
Limit = Annotated[int, Query(ge=1, le=500)]


class Waiting(BaseModel):
    items: list[Summary]
    total: int
    next: str | None


class SnoozeTargets(RequestModel):
    ids: IdList | None = None
    thread_ids: IdList | None = Field(None, description="Their mail in the inbox, or snoozed")

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if bool(self.ids) == bool(self.thread_ids):
            raise ValueError("Give either `ids` or `thread_ids`")
        return self

    @property
    def targets(self) -> later.Targets:
        return later.Targets(self.ids or (), self.thread_ids or ())


class Snoozing(SnoozeTargets):
    until: Moment


class Snoozed(BaseModel):
    ids: list[str]
    until: datetime


class Unsnoozed(BaseModel):
    ids: list[str] = Field(description="Those that were still snoozed")


class Rescheduling(RequestModel):
    send_at: Moment


class Rescheduled(BaseModel):
    id: str
    send_at: datetime


class ScheduledOrSent(BaseModel):
    id: str
    send_at: datetime | None = Field(description="Null once it has been sent")
    sent: Sent | None = Field(description="What a send without a time would have answered")


class ReturnedDraft(BaseModel):
    id: str = Field(description="The message, which is now in `drafts`")
    draft_id: str


@router.get("/v1/snoozed", response_model=Waiting)
async def list_snoozed(access: CanRead, cursor: Cursor = None, limit: Limit = 50) -> Response:
    """The first to wake comes first."""
    return await _listed(access, "wake", cursor, limit)


@router.post("/v1/snoozed", response_model=Snoozed)
async def snooze(
    access: CanModify, request: Request, body: Snoozing, key: KeyHeader = None
) -> Response:
    """Mail that is snoozed already gets the new time."""
    at = seconds_of(body.until)
    ids, head = await later.snooze(access, body.targets, at, await key_for(request, key))
    return answer({"ids": ids, "until": rfc3339(at)}, head)


@router.post("/v1/snoozed/wake", response_model=Unsnoozed)
async def wake(
    access: CanModify, request: Request, body: SnoozeTargets, key: KeyHeader = None
) -> Response:
    """Puts the mail at the top of the inbox now, unread."""
    ids, head = await later.wake(access, body.targets, await key_for(request, key))
    return answer({"ids": ids}, head)


@router.post("/v1/snoozed/cancel", response_model=Unsnoozed)
async def cancel_snooze(
    access: CanModify, request: Request, body: SnoozeTargets, key: KeyHeader = None
) -> Response:
    """Puts the mail back where it was."""
    ids, head = await later.cancel_snooze(access, body.targets, await key_for(request, key))
    return answer({"ids": ids}, head)


@router.get("/v1/scheduled", response_model=Waiting)
async def list_scheduled(access: CanRead, cursor: Cursor = None, limit: Limit = 50) -> Response:
    """The first to be sent comes first."""
    return await _listed(access, "send", cursor, limit)


@router.get("/v1/scheduled/{id}", response_model=ScheduledOrSent)
async def get_scheduled(access: CanRead, id: str) -> Response:
    """One that was cancelled or deleted, or was sent over ten days ago, is `not_found`."""
    found, head = await later.describe_scheduled(access, id)
    send_at, sent = (rfc3339(found.at), None) if isinstance(found, Timer) else (None, found)
    return answer(msgspec.json.encode({"id": id, "send_at": send_at, "sent": sent}), head)


@router.patch("/v1/scheduled/{id}", response_model=Rescheduled)
async def reschedule(
    access: CanSend, request: Request, id: str, body: Rescheduling, key: KeyHeader = None
) -> Response:
    once = await key_for(request, key)
    at, head = await later.reschedule(access, id, seconds_of(body.send_at), once)
    return answer({"id": id, "send_at": rfc3339(at)}, head)


@router.post("/v1/scheduled/{id}/send", response_model=Rescheduled)
async def send_now(access: CanSend, request: Request, id: str, key: KeyHeader = None) -> Response:
    at, head = await later.reschedule(access, id, int(time.time()), await key_for(request, key))
    return answer({"id": id, "send_at": rfc3339(at)}, head)


@router.post("/v1/scheduled/{id}/cancel", response_model=ReturnedDraft)
async def cancel_scheduled(
    access: CanSend, request: Request, id: str, key: KeyHeader = None
) -> Response:
    """If the message has been sent, the answer is `conflict`."""
    draft, head = await later.cancel_scheduled(access, id, await key_for(request, key))
    return answer(msgspec.json.encode(draft), head)


async def _listed(
    access: Access, action: Literal["wake", "send"], cursor: str | None, limit: int
) -> Response:
    at, _, number = (cursor or "").partition("-")
    after = (int(at), int(number)) if cursor else None
    page, head = await later.list_waiting(access, action, after, limit)
    listed = {
        "items": array_of([summary_json(access.ids, record) for record in page.items]),
        "total": page.total,
        "next": page.next and "-".join(map(str, page.next)),
    }
    return answer(listed, head)
