"""Saving, reading and deleting drafts."""

from typing import Any

import msgspec
import orjson
from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer, spooled_answer
from mailstore.api.auth import (
    CanRead,
    CanSend,
)
from mailstore.api.compositions import (
    IfMatch,
    NewDraft,
    NewHeader,
    Text,
    UnfinishedEntry,
    composition_of,
    versions_of,
)
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import Address, RequestModel, Summary
from mailstore.api.routing import router_for
from mailstore.errors import OverQuota
from mailstore.mail.model.compositions import DraftVersion
from mailstore.mail.model.values import Head
from mailstore.mime import message
from mailstore.mime.compose_fields import readable_address
from mailstore.mime.custom_headers import custom_in
from mailstore.mime.forwards import comment_of
from mailstore.mime.unfinished import unfinished_in, with_non_addresses_apart
from mailstore.service import writing

router = router_for("writing")


class DraftAttachment(BaseModel):
    source_id: str
    attachment_id: str
    name: str | None
    content_type: str
    size: int
    cid: str | None
    digest: str = Field(description="SHA-256 of its content, in hex")


class SavedDraft(BaseModel):
    id: str
    message: Summary
    attachments: list[DraftAttachment] = Field(description="Valid until the next save")


class Draft(SavedDraft):
    sender: Address | None = Field(alias="from")
    to: list[Address]
    cc: list[Address]
    bcc: list[Address]
    reply_to: list[Address]
    headers: list[NewHeader]
    subject: str
    text: str
    html: str | None = Field(description="As it was saved, and not sanitised")
    comment: str | None = Field(description="Only of a forward whose HTML was filled in")
    reply_to_id: str | None
    forward_id: str | None
    unfinished: list[UnfinishedEntry]


class DraftToSave(NewDraft):
    id: str | None = Field(None, description="Ignored, so that what was read can be saved")
    message: dict[str, Any] | None = Field(None, description="Ignored too")


class Markup(RequestModel):
    html: Text


class PlainText(BaseModel):
    text: str


@router.post("/v1/plain-text")
async def plain_text(access: CanSend, markup: Markup) -> PlainText:
    return PlainText(text=await writing.plain_text(access, markup.html))


@router.post("/v1/drafts", status_code=201, response_model=SavedDraft)
@refuses(OverQuota)
async def add_draft(
    access: CanSend, request: Request, draft: DraftToSave, key: KeyHeader = None
) -> Response:
    once = await key_for(request, key)
    saved, head = await writing.save_draft(access, composition_of(draft), once=once)
    return _answer(saved, head, 201)


@router.get("/v1/drafts/{id}", response_model=Draft)
async def get_draft(access: CanRead, id: str) -> Response:
    saved, json, head = await writing.open_draft(access, id, _in_full)
    return _with_version(await spooled_answer(json, head), saved)


@router.put("/v1/drafts/{id}", response_model=SavedDraft)
@refuses(OverQuota)
async def save_draft(
    access: CanSend,
    request: Request,
    id: str,
    draft: DraftToSave,
    if_match: IfMatch = None,
    key: KeyHeader = None,
) -> Response:
    versions, once = versions_of(if_match), await key_for(request, key)
    saved, head = await writing.save_draft(
        access, composition_of(draft), id=id, versions=versions, once=once
    )
    return _answer(saved, head, 200)


@router.delete("/v1/drafts/{id}", status_code=204)
async def delete_draft(
    access: CanSend, request: Request, id: str, if_match: IfMatch = None, key: KeyHeader = None
) -> Response:
    versions, once = versions_of(if_match), await key_for(request, key)
    return answer(None, await writing.delete_draft(access, id, versions=versions, once=once), 204)


def _answer(saved: DraftVersion, head: Head, status: int) -> Response:
    return _with_version(answer(_described(saved), head, status), saved)


def _with_version(response: Response, saved: DraftVersion) -> Response:
    response.headers["ETag"] = f'"{saved.version}"'
    return response


def _described(saved: DraftVersion) -> dict[str, Any]:
    return {
        "id": saved.id,
        "message": orjson.Fragment(saved.summary),
        "attachments": msgspec.to_builtins(saved.attachments),
    }


def _in_full(draft: writing.OpenDraft) -> bytes:
    saved, mail, reply_to_id, forward_id = draft
    mail = with_non_addresses_apart(mail)
    fields = {
        "from": mail.sender and _address(mail.sender),
        "to": [_address(one) for one in mail.to],
        "cc": [_address(one) for one in mail.cc],
        "bcc": [_address(one) for one in mail.bcc],
        "reply_to": [_address(one) for one in mail.reply_to],
        "headers": [{"name": name, "value": value} for name, value in custom_in(mail)],
        "subject": mail.subject,
        "text": mail.text,
        "html": mail.html,
        "comment": comment_of(mail) if forward_id else None,
        "reply_to_id": reply_to_id,
        "forward_id": forward_id,
        "unfinished": unfinished_in(mail),
    }
    return orjson.dumps(_described(saved) | fields)


def _address(address: message.Address) -> dict[str, str | None]:
    return {"name": address.name, "email": readable_address(address.email)}
