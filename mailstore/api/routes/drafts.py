"""Saving, reading and deleting drafts."""

from typing import Any

import msgspec
import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.accounts.tokens import Scope
from mailstore.api.answers import answer
from mailstore.api.auth import CanRead, Sender
from mailstore.api.idempotency import IdempotencyKey, once_for
from mailstore.api.letters import (
    IfMatch,
    NewDraft,
    UnfinishedEntry,
    letter_of,
    require_for_other_mail,
    versions_of,
)
from mailstore.api.models import Address, Summary
from mailstore.api.routing import router_for
from mailstore.jobs import drafts
from mailstore.mailbox.model import Head
from mailstore.mime import message
from mailstore.mime.compose_fields import readable_address
from mailstore.mime.forwards import comment_of
from mailstore.mime.unfinished import unfinished_in

router = router_for("writing")


class DraftAttachment(BaseModel):
    source_id: str
    attachment_id: str
    name: str | None
    content_type: str
    size: int
    cid: str | None


class SavedDraft(BaseModel):
    id: str
    message: Summary
    attachments: list[DraftAttachment] = Field(description="Valid until the next save")


class Draft(SavedDraft):
    sender: Address | None = Field(alias="from")
    to: list[Address]
    cc: list[Address]
    bcc: list[Address]
    subject: str
    text: str
    html: str | None = Field(description="As it was saved, and not sanitised")
    comment: str | None = Field(description="Only of a forward whose HTML was filled in")
    reply_to_id: str | None
    forward_id: str | None
    unfinished: list[UnfinishedEntry]


@router.post("/v1/drafts", status_code=201, response_model=SavedDraft)
async def add_draft(
    caller: Sender, request: Request, draft: NewDraft, key: IdempotencyKey = None
) -> Response:
    letter, once = letter_of(draft, caller), await once_for(request, key, drafts.Saved)
    saved, head = await drafts.save(caller.mailbox, caller.account, letter, once=once)
    return _answer(saved, head, 201)


@router.get("/v1/drafts/{id}", response_model=Draft)
async def get_draft(mailbox: CanRead, id: str) -> Response:
    draft, mail, head = await drafts.load(mailbox, id)
    fields = {
        "from": mail.sender and _address(mail.sender),
        "to": [_address(one) for one in mail.to],
        "cc": [_address(one) for one in mail.cc],
        "bcc": [_address(one) for one in mail.bcc],
        "subject": mail.subject,
        "text": mail.text,
        "html": mail.html,
        "comment": comment_of(mail) if draft.forward_id else None,
        "reply_to_id": draft.reply_to_id,
        "forward_id": draft.forward_id,
        "unfinished": unfinished_in(mail),
    }
    return _answer(drafts.describe(mailbox, id, draft.header, mail), head, 200, **fields)


@router.put("/v1/drafts/{id}", response_model=SavedDraft)
async def save_draft(
    caller: Sender,
    request: Request,
    id: str,
    draft: NewDraft,
    if_match: IfMatch = None,
    key: IdempotencyKey = None,
) -> Response:
    require_for_other_mail(caller, id, Scope.READ, Scope.DESTROY)
    saved, head = await drafts.save(
        caller.mailbox,
        caller.account,
        letter_of(draft, caller),
        draft_id=id,
        versions=versions_of(if_match),
        once=await once_for(request, key, drafts.Saved),
    )
    return _answer(saved, head, 200)


@router.delete("/v1/drafts/{id}", status_code=204)
async def delete_draft(
    caller: Sender,
    request: Request,
    id: str,
    if_match: IfMatch = None,
    key: IdempotencyKey = None,
) -> Response:
    require_for_other_mail(caller, id, Scope.DESTROY)
    once = await once_for(request, key, None)
    head = await drafts.delete(caller.mailbox, id, versions=versions_of(if_match), once=once)
    return answer(None, head, 204)


def _answer(saved: drafts.Saved, head: Head, status: int, /, **fields: Any) -> Response:
    described = {
        "id": saved.id,
        "message": orjson.Fragment(saved.summary),
        "attachments": msgspec.to_builtins(saved.attachments),
    }
    response = answer(described | fields, head, status)
    response.headers["ETag"] = f'"{saved.version}"'
    return response


def _address(address: message.Address) -> dict[str, str | None]:
    return {"name": address.name, "email": readable_address(address.email)}
