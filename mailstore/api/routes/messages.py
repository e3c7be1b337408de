"""Adding, changing and destroying one message."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import AwareDatetime

from mailstore.api.answers import answer, deferred
from mailstore.api.auth import (
    CanDestroy,
    CanInsert,
    CanModify,
)
from mailstore.api.edits import Change, edit_of
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RAW_MESSAGE, Filed, Summary, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.errors import OverQuota
from mailstore.http.streaming import body_of
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageState
from mailstore.service import messages

router = router_for("messages")

_MAY_BE_DEFERRED: dict[int | str, dict[str, Any]] = {
    202: {"model": TaskAccepted, "description": "Below a quorum: deferred until there is one"}
}


@router.post(
    "/v1/messages",
    status_code=201,
    response_model=Summary,
    responses=_MAY_BE_DEFERRED,
    openapi_extra=RAW_MESSAGE,
)
@refuses(OverQuota)
async def add_message(
    access: CanInsert,
    request: Request,
    folder: str = "inbox",
    seen: bool = False,
    received_at: Annotated[
        AwareDatetime | None,
        Query(description="By default now, or without `delivered` the message's own date"),
    ] = None,
    delivered: Annotated[
        bool, Query(description="False for old mail, which sets off nothing that new mail does")
    ] = True,
    key: KeyHeader = None,
) -> Response:
    state = MessageState(access.ids.collection_number(folder), seen=seen)
    moment = int(received_at.timestamp() // 1) if received_at else None
    once = await key_for(request, key, raw=True)
    async with body_of(request) as message:
        made = await messages.add(
            access, message, state, received_at=moment, is_delivery=delivered, once=once
        )
    if isinstance(made, str):
        return deferred(made)
    record, head = made
    return answer(summary_json(access.ids, record), head, 201)


@router.patch("/v1/messages/{id}", response_model=Summary | Filed, responses=_MAY_BE_DEFERRED)
async def change_message(
    access: CanModify, request: Request, id: str, change: Change, key: KeyHeader = None
) -> Response:
    """Without the scope `read`, the answer has nothing of what the message says."""
    number, edit = access.ids.message_number(id), edit_of(change, access.ids)
    made = await messages.change(access, number, edit, await key_for(request, key))
    if isinstance(made, str):
        return deferred(made)
    record, head = made
    return answer(summary_json(access.ids, record), head)


@router.delete("/v1/messages/{id}", status_code=204)
async def destroy_message(
    access: CanDestroy, request: Request, id: str, key: KeyHeader = None
) -> Response:
    number = access.ids.message_number(id)
    return answer(None, await messages.destroy(access, number, await key_for(request, key)), 204)
