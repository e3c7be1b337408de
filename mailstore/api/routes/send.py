"""Sending."""

from typing import Annotated

import msgspec
from fastapi import Query, Request, Response
from pydantic import Field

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
from mailstore.api.models import TaskAccepted
from mailstore.api.routing import router_for
from mailstore.api.streaming import RAW_MESSAGE, body_of
from mailstore.errors import InvalidRequest, OverQuota, RateLimited
from mailstore.service import submitting, writing

router = router_for("writing")


class Sending(NewDraft):
    draft_id: Id | None = Field(None, description="A saved draft, in place of all other fields")


class Sent(TaskAccepted):
    id: str = Field(description="The copy in `sent`")
    thread_id: str
    message_id: str = Field(description="Its Message-ID, without brackets")


@router.post("/v1/send", status_code=202, response_model=Sent)
@refuses(OverQuota, RateLimited)
async def send(
    access: CanSend,
    request: Request,
    body: Sending,
    if_match: IfMatch = None,
    key: KeyHeader = None,
) -> Response:
    if body.draft_id and len(body.model_dump(exclude_none=True)) > 1:
        raise InvalidRequest("Send a draft's fields or `draft_id`, not both.")
    what, once = body.draft_id or composition_of(body), await key_for(request, key)
    sent, head = await writing.send(access, what, versions=versions_of(if_match), once=once)
    return answer(msgspec.json.encode(sent), head, 202)


@router.post("/v1/send/raw", status_code=202, response_model=Sent, openapi_extra=RAW_MESSAGE)
@refuses(OverQuota, RateLimited)
async def send_raw(
    access: CanSend,
    request: Request,
    recipients: Annotated[
        str | None,
        Query(description="Addresses with commas between them, in place of To, Cc and Bcc"),
    ] = None,
    key: KeyHeader = None,
) -> Response:
    """Sends a whole MIME message. Only the sender's copy keeps its Bcc."""
    named = None if recipients is None else recipients.split(",")
    once = await key_for(request, key, raw=True)
    async with body_of(request) as message:
        sent, head = await submitting.send_raw(access, message, named, once)
    return answer(msgspec.json.encode(sent), head, 202)
