"""Adding, changing and destroying one message."""

import time
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import AwareDatetime

from mailstore.accounts.tokens import Scope
from mailstore.api.answers import answer, parked
from mailstore.api.auth import CanDestroy, CanInsert, Modifier
from mailstore.api.edits import Change, edit_of
from mailstore.api.idempotency import IdempotencyKey, once_for
from mailstore.api.models import Filed, Summary, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.jobs.parking import accepting, writes
from mailstore.mailbox import messages
from mailstore.mailbox.arrivals import arrival_of
from mailstore.mailbox.commit import commit
from mailstore.mailbox.model import Filing, Header
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.summaries import summary_json

router = router_for("messages")

_RAW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"message/rfc822": {"schema": {"type": "string", "format": "binary"}}},
    }
}
_MAY_BE_PARKED: dict[int | str, dict[str, Any]] = {
    202: {"model": TaskAccepted, "description": "Below a quorum: parked until there is one"}
}


@router.post(
    "/v1/messages",
    status_code=201,
    response_model=Summary,
    responses=_MAY_BE_PARKED,
    openapi_extra=_RAW_BODY,
)
async def add_message(
    mailbox: CanInsert,
    request: Request,
    folder: str = "inbox",
    seen: bool = False,
    received_at: Annotated[AwareDatetime | None, Query(description="By default now")] = None,
    key: IdempotencyKey = None,
) -> Response:
    filing = Filing(mailbox.ids.collection_number(folder), seen=seen)
    moment = received_at.timestamp() if received_at else time.time()
    arrival = await arrival_of(await request.body(), received_at=int(moment // 1))
    once = await once_for(request, key, Header, digest=arrival.digest)
    made = await accepting.add(mailbox, arrival, filing, once)
    if isinstance(made, str):
        return parked(made)
    header, head = made
    assert header is not None
    return answer(summary_json(mailbox.ids, header), head, 201)


@router.patch("/v1/messages/{id}", response_model=Summary | Filed, responses=_MAY_BE_PARKED)
async def change_message(
    caller: Modifier, request: Request, id: str, change: Change, key: IdempotencyKey = None
) -> Response:
    """Without the scope `read`, the answer has nothing of what the message says."""
    mailbox = caller.mailbox
    write = writes.Change(mailbox.ids.message_number(id), edit_of(change, mailbox.ids))
    made = await accepting.change(mailbox, write, await once_for(request, key, Header))
    if isinstance(made, str):
        return parked(made)
    header, head = made
    summary = summary_json(mailbox.ids, header)
    if Scope.READ in caller.scopes:
        return answer(summary, head)
    return answer(Filed.model_validate_json(summary).model_dump(), head)


@router.delete("/v1/messages/{id}", status_code=204)
async def destroy_message(
    mailbox: CanDestroy, request: Request, id: str, key: IdempotencyKey = None
) -> Response:
    number = mailbox.ids.message_number(id)

    async def operation(plan: Plan) -> None:
        await plan.header(number)
        await messages.destroy(plan, [number])

    once = await once_for(request, key, None)
    _, head = await commit(mailbox, operation, once=once, messages=[number])
    return answer(None, head, 204)
