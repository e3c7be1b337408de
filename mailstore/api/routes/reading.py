"""One message in each of its forms, and one thread."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel

from mailstore.api import rendering
from mailstore.api.answers import answer, array_of
from mailstore.api.auth import (
    CanRead,
)
from mailstore.api.downloads import download, framed
from mailstore.api.models import Address, Summary
from mailstore.api.routing import router_for
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageRecord
from mailstore.mime.message import Mail
from mailstore.service import content

router = router_for("messages")

Images = Annotated[
    Literal["remote"] | None, Query(description="Keep images that load from other hosts")
]


class HeaderField(BaseModel):
    name: str
    value: str


class Attachment(BaseModel):
    id: str
    name: str | None
    content_type: str
    size: int
    cid: str | None
    inline: bool


class FullMessage(Summary):
    cc: list[Address]
    bcc: list[Address]
    reply_to: list[Address]
    message_id: str | None
    in_reply_to: list[str]
    references: list[str]
    headers: list[HeaderField]
    text: str
    html: str | None
    has_remote_images: bool
    attachments: list[Attachment]


class WholeThread(BaseModel):
    id: str
    subject: str
    messages: list[FullMessage] | list[Summary]


def _gives(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get("/v1/messages/{id}", response_model=FullMessage)
async def get_message(access: CanRead, id: str, images: Images = None) -> Response:
    render = partial(rendering.full_fields, id=id, remote=images == "remote")
    number = access.ids.message_number(id)
    record, fields, head = await content.rendered(access, number, render, cache_as=f"full {images}")
    return answer(rendering.full_json(summary_json(access.ids, record), fields), head)


@router.get("/v1/messages/{id}/raw", **_gives("message/rfc822"))
async def get_raw_message(access: CanRead, id: str) -> Response:
    raw, head = await content.raw_message(access, access.ids.message_number(id))
    return download(raw, "message/rfc822", f"{id}.eml", head)


@router.get("/v1/messages/{id}/html", **_gives("text/html"))
async def get_message_html(access: CanRead, id: str, images: Images = None) -> Response:
    """For a frame with `allow-same-origin`, and never `allow-scripts`."""
    remote = images == "remote"
    render = partial(rendering.document, id=id, remote=remote)
    _, document, head = await content.rendered(access, access.ids.message_number(id), render)
    return framed(document, head, remote=remote)


@router.get("/v1/messages/{id}/attachments/{attachment_id}", **_gives("*/*"))
async def get_attachment(access: CanRead, id: str, attachment_id: str) -> Response:
    file, head = await content.attachment(access, access.ids.message_number(id), attachment_id)
    return download(file.content, file.content_type, file.name or "attachment", head)


@router.get("/v1/threads/{id}", response_model=WholeThread)
async def get_thread(
    access: CanRead, id: str, view: Literal["summary", "full"] = "summary", images: Images = None
) -> Response:
    ids = access.ids

    def in_full(record: MessageRecord, mail: Mail) -> bytes:
        id = ids.message(record.number)
        fields = rendering.full_fields(mail, id=id, remote=images == "remote")
        return rendering.full_json(summary_json(ids, record), fields)

    render = in_full if view == "full" else None
    (thread, messages), head = await content.thread(access, ids.thread_number(id), render)
    items = [full or summary_json(ids, record) for record, full in messages]
    fields = {"id": ids.thread(thread.number), "subject": thread.subject}
    return answer(fields | {"messages": array_of(items)}, head)
