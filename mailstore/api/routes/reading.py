"""One message in each of its forms, and one thread."""

from functools import partial
from typing import Annotated, Any, Literal

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api import rendering
from mailstore.api.answers import answer, array_of, spooled_answer
from mailstore.api.auth import (
    CanRead,
)
from mailstore.api.downloads import download, framed, previewed, zip_download
from mailstore.api.models import Address, Summary
from mailstore.api.ranges import part_wanted
from mailstore.api.routing import router_for
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageRecord
from mailstore.mime.authentication import Authentication
from mailstore.mime.invitations import Invitation
from mailstore.mime.message import Mail
from mailstore.mime.previewing import Kind
from mailstore.mime.unsubscribing import Unsubscribe
from mailstore.mime.zipping import zipped
from mailstore.service import content, previews
from mailstore.service.spool import filling

router = router_for("messages")

Images = Annotated[
    Literal["remote"] | None, Query(description="Keep images that load from other hosts")
]
Attached = Annotated[str | None, Query(description="Show this attached message instead")]


class HeaderField(BaseModel):
    name: str
    value: str


class Attachment(BaseModel):
    id: str
    name: str | None
    download_name: str = Field(description="`name`, or one that is made for a nameless part")
    content_type: str
    size: int
    cid: str | None
    inline: bool
    preview: Kind | None = Field(description="What the file is, if it has a preview")
    message: "AttachedMessage | None" = Field(description="If the file is itself a message")


class AttachedMessage(BaseModel):
    subject: str
    sender: Address | None = Field(alias="from")
    to: list[Address]
    cc: list[Address]
    sent_at: str | None
    text: str
    has_html: bool = Field(description="The route for HTML gives it, by `attachment_id`")
    attachments: list[Attachment]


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
    is_encrypted: bool
    invitation: Invitation | None
    unsubscribe: Unsubscribe | None
    authentication: Authentication | None
    attachments: list[Attachment]


class WholeThread(BaseModel):
    id: str
    subject: str
    messages: list[FullMessage] | list[Summary]


def _gives(*media_types: str, ranges: bool = False) -> dict[str, Any]:
    content = {each: {"schema": {"type": "string", "format": "binary"}} for each in media_types}
    responses: dict[int, Any] = {200: {"content": content}}
    if ranges:
        responses[206] = {"content": content, "description": "The bytes that `Range` asked for"}
    return {"response_class": Response, "responses": responses}


@router.get("/v1/messages/{id}", response_model=FullMessage)
async def get_message(access: CanRead, id: str, images: Images = None) -> Response:
    json, head = await content.rendered(
        access,
        access.ids.message_number(id),
        partial(
            rendering.full_fields, url=rendering.file_url(access, id), remote=images == "remote"
        ),
        cache_as=f"{'shared' if access.share else 'full'} {images}",
        complete=lambda record, fields: rendering.full_json(
            summary_json(access.ids, record), fields
        ),
    )
    return await spooled_answer(json, head)


@router.get("/v1/messages/{id}/raw", **_gives("message/rfc822", ranges=True))
async def get_raw_message(access: CanRead, request: Request, id: str) -> Response:
    number, etag = access.ids.message_number(id), f'"{id}"'
    excerpt, head = await content.raw_message(access, number, part_wanted(request, etag))
    return await download(request, content.File(f"{id}.eml", "message/rfc822", excerpt), etag, head)


@router.get("/v1/messages/{id}/html", **_gives("text/html"))
async def get_message_html(
    access: CanRead, id: str, images: Images = None, attachment_id: Attached = None
) -> Response:
    """For a frame with `allow-same-origin`, and never `allow-scripts`."""
    url, remote = rendering.file_url(access, id), images == "remote"
    document, head = await content.rendered(
        access,
        access.ids.message_number(id),
        lambda _, mail: rendering.document(
            mail, url=url, remote=remote, attachment_id=attachment_id
        ),
    )
    return await framed(document, head, remote=remote)


@router.get("/v1/messages/{id}/attachments/{attachment_id}", **_gives("*/*", ranges=True))
async def get_attachment(
    access: CanRead, request: Request, id: str, attachment_id: str
) -> Response:
    number, etag = access.ids.message_number(id), f'"{id}/{attachment_id}"'
    file, head = await content.attachment(access, number, attachment_id, part_wanted(request, etag))
    return await download(request, file, etag, head)


@router.get(
    "/v1/messages/{id}/attachments/{attachment_id}/preview", **_gives("image/webp", "text/plain")
)
async def get_preview(
    access: CanRead,
    id: str,
    attachment_id: str,
    page: Annotated[int, Query(ge=1, le=1_000_000)] = 1,
    size: previews.Size = "full",
) -> Response:
    """One page, as a picture or as text. The header `Mailstore-Pages` says how many there are."""
    number = access.ids.message_number(id)
    return await previewed(*await previews.page_of(access, number, attachment_id, page, size))


@router.get("/v1/messages/{id}/attachments.zip", **_gives("application/zip"))
async def get_attachments(
    access: CanRead,
    id: str,
    attachment_id: Attached = None,
    inline: Annotated[bool, Query(description="The images of the body instead")] = False,
) -> Response:
    def archive(record: MessageRecord, mail: Mail) -> bytes:
        files = rendering.message_in(mail, attachment_id).attachments
        return zipped([file for file in files if file.inline == inline], record.fixed.received_at)

    number = access.ids.message_number(id)
    return await zip_download(*await content.rendered(access, number, archive))


@router.get("/v1/threads/{id}", response_model=WholeThread)
async def get_thread(
    access: CanRead, id: str, view: Literal["summary", "full"] = "summary", images: Images = None
) -> Response:
    ids = access.ids

    def in_full(record: MessageRecord, mail: Mail) -> bytes:
        url = rendering.file_url(access, ids.message(record.number))
        fields = rendering.full_fields(record, mail, url=url, remote=images == "remote")
        return rendering.full_json(summary_json(ids, record), fields)

    (thread, records), head = await content.thread(access, ids.thread_number(id))
    fields = {"id": ids.thread(thread.number), "subject": thread.subject}
    if view == "summary":
        summaries = array_of([summary_json(ids, record) for record in records])
        return answer(fields | {"messages": summaries}, head)
    with filling() as json:
        await json.write(orjson.dumps(fields)[:-1] + b',"messages":[')
        await content.render_each(access, records, in_full, json, separator=b",")
        await json.write(b"]}")
        return await spooled_answer(json, head)
