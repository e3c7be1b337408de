"""Sending."""

import msgspec
from fastapi import Request, Response
from pydantic import Field

from mailstore.api.answers import answer
from mailstore.api.auth import Sender
from mailstore.api.idempotency import IdempotencyKey, once_for
from mailstore.api.letters import Id, IfMatch, NewDraft, letter_of, require_to_send, versions_of
from mailstore.api.models import TaskAccepted
from mailstore.api.routing import router_for
from mailstore.api.state import runner_of
from mailstore.errors import InvalidRequest
from mailstore.jobs import sending

router = router_for("writing")


class Sending(NewDraft):
    draft_id: Id | None = Field(None, description="A saved draft, in place of all other fields")


class Sent(TaskAccepted):
    id: str = Field(description="The copy in `sent`")
    thread_id: str
    message_id: str = Field(description="Its Message-ID, without brackets")


@router.post("/v1/send", status_code=202, response_model=Sent)
async def send(
    caller: Sender,
    request: Request,
    body: Sending,
    if_match: IfMatch = None,
    key: IdempotencyKey = None,
) -> Response:
    if body.draft_id and len(body.model_dump(exclude_none=True)) > 1:
        raise InvalidRequest("Send a draft's fields or `draft_id`, not both.")
    if body.draft_id:
        await require_to_send(caller, body.draft_id)
    sent, head = await sending.send(
        caller.mailbox,
        caller.account,
        body.draft_id or letter_of(body, caller),
        versions=versions_of(if_match),
        runner=runner_of(request),
        allowed=request.app.state.sending_limits,
        once=await once_for(request, key, sending.Sent),
    )
    return answer(msgspec.json.encode(sent), head, 202)
