"""Sending."""

from datetime import datetime
from typing import Annotated

import msgspec
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import (
    CanSend,
)
from mailstore.api.compositions import (
    Id,
    IfMatch,
    NewDraft,
    composition_of,
    versions_of,
)
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RAW_MESSAGE, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.api.times import Delay, Moment, sending_time
from mailstore.errors import InvalidRequest, OverQuota, RateLimited
from mailstore.http.streaming import body_of
from mailstore.service import submitting, writing

router = router_for("writing")


class Sending(NewDraft):
    draft_id: Id | None = Field(None, description="A saved draft, in place of all other fields")
    send_at: Moment | None = Field(None, description="Schedules it for that time")
    delay: Delay | None = Field(None, description="Schedules it for so many seconds from now")


class Sent(TaskAccepted):
    id: str = Field(description="The copy in `sent`")
    thread_id: str
    message_id: str = Field(description="Its Message-ID, without brackets")


class Scheduled(BaseModel):
    id: str = Field(description="The message that waits: see /v1/scheduled")
    thread_id: str
    message_id: str = Field(description="Its Message-ID, which it keeps when it is sent")
    draft_id: str = Field(description="Of the draft that it becomes if it is cancelled")
    send_at: datetime


@router.post("/v1/send", status_code=202, response_model=Sent | Scheduled)
@refuses(OverQuota, RateLimited)
async def send(
    access: CanSend,
    request: Request,
    body: Sending,
    if_match: IfMatch = None,
    key: KeyHeader = None,
) -> Response:
    if body.draft_id and len(body.model_dump(exclude_none=True, exclude={"send_at", "delay"})) > 1:
        raise InvalidRequest("Send a draft's fields or `draft_id`, not both.")
    what, once = body.draft_id or composition_of(body), await key_for(request, key)
    versions = versions_of(if_match)
    if (at := sending_time(body.send_at, body.delay)) is not None:
        scheduled, head = await writing.schedule(access, what, at, versions=versions, once=once)
        return answer(msgspec.json.encode(scheduled), head, 202)
    sent, head = await writing.send(access, what, versions=versions, once=once)
    return answer(msgspec.json.encode(sent), head, 202)


@router.post(
    "/v1/send/raw", status_code=202, response_model=Sent | Scheduled, openapi_extra=RAW_MESSAGE
)
@refuses(OverQuota, RateLimited)
async def send_raw(
    access: CanSend,
    request: Request,
    recipients: Annotated[
        str | None,
        Query(description="Addresses with commas between them, in place of To, Cc and Bcc"),
    ] = None,
    send_at: Moment | None = None,
    delay: Delay | None = None,
    key: KeyHeader = None,
) -> Response:
    """Sends a whole MIME message. Only the sender's copy keeps its Bcc."""
    named = None if recipients is None else recipients.split(",")
    once = await key_for(request, key, raw=True)
    at = sending_time(send_at, delay)
    if at is not None and named is not None:
        raise InvalidRequest("A scheduled message names its recipients in To, Cc and Bcc.")
    async with body_of(request) as message:
        if at is not None:
            scheduled, head = await submitting.schedule_raw(access, message, at, once)
            return answer(msgspec.json.encode(scheduled), head, 202)
        sent, head = await submitting.send_raw(access, message, named, once)
    return answer(msgspec.json.encode(sent), head, 202)
