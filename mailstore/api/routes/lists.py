"""Pages of messages and of conversations, and the landmarks along them."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer, array_of, rendering_for, spooled_answer
from mailstore.api.auth import (
    CanRead,
)
from mailstore.api.detailed_rows import MessageQuery, write_rows
from mailstore.api.models import Address, Matches, Snippet, Summary
from mailstore.api.paging import ListQuery, PageFields, PageQuery
from mailstore.api.routes.reading import FullMessage
from mailstore.api.routing import router_for
from mailstore.mail.model import landmarks
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.orders import Order
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageRecord
from mailstore.service import queries
from mailstore.service.access import Access
from mailstore.service.queries import Rows
from mailstore.service.spool import filling

router = router_for("lists")


class Row(Summary):
    """Each of these fields is there only if `fields` names it."""

    cc: list[Address] = Field([])
    bcc: list[Address] = Field([])
    reply_to: list[Address] = Field([])
    message_id: str | None = None
    in_reply_to: list[str] = Field([])
    references: list[str] = Field([])


class MessagePage(PageFields):
    items: list[Row] | list[FullMessage]
    not_found: list[str] = Field([], description="Only with `ids`: those that name no message")


class Conversation(BaseModel):
    id: str
    subject: str
    participants: list[Address]
    count: int
    unread: int
    starred: bool
    has_attachments: bool
    folders: list[str]
    tags: list[str]
    received_at: datetime
    preview: str
    snoozed_until: datetime | None = Field(None, description="Of its newest message in the list")
    woke_at: datetime | None = Field(None, description="Of that message; it places the row")
    send_at: datetime | None = Field(None, description="Of that message")
    snippet: Snippet | None = Field(None, description="Only in search results")
    matches: Matches | None = Field(None, description="Only in search results that have any")


class ConversationPage(PageFields):
    items: list[Conversation]


class Landmark(BaseModel):
    position: int
    label: str = Field(description="A month, a letter or a size, in a form that `seek` takes")


class Landmarks(BaseModel):
    items: list[Landmark]


class LandmarkQuery(ListQuery):
    threads: bool = False


@router.get("/v1/messages", response_model=MessagePage)
async def list_messages(
    access: CanRead, request: Request, query: Annotated[MessageQuery, Query()]
) -> Response:
    ids, order = access.ids, query.order_of(conversations=False)
    if query.fields or query.view == "full":
        return await _detailed_page(access, query, order)
    rendering = rendering_for(request, partial(_messages_json, query, order, ids))
    if query.ids is not None:
        return answer(*await queries.find_messages(access, _numbers(query, ids), rendering))
    window = query.window(ids, order)
    return answer(*await queries.list_messages(access, query.query(ids, order), window, rendering))


@router.get("/v1/threads", response_model=ConversationPage)
async def list_conversations(
    access: CanRead, request: Request, query: Annotated[PageQuery, Query()]
) -> Response:
    ids, order = access.ids, query.order_of(conversations=True)
    rendering = rendering_for(request, partial(_conversations_json, query, ids))
    if query.ids is not None:
        numbers = list(filter(None, map(ids.find_thread, query.id_list())))
        collection = ids.collection_number(query.collection)
        return answer(*await queries.find_conversations(access, numbers, collection, rendering))
    window, listed = query.window(ids, order), query.query(ids, order)
    return answer(*await queries.list_conversations(access, listed, window, rendering))


@router.get("/v1/landmarks", response_model=Landmarks)
async def list_landmarks(
    access: CanRead, request: Request, query: Annotated[LandmarkQuery, Query()]
) -> Response:
    listed = query.query(access.ids, query.order_of(conversations=query.threads))
    rendering = rendering_for(request, _landmarks_json)
    return answer(*await queries.list_landmarks(access, listed, rendering))


async def _detailed_page(access: Access, query: MessageQuery, order: Order) -> Response:
    ids = access.ids
    if query.ids is None:
        rows = await queries.list_records(access, query.query(ids, order), query.window(ids, order))
    else:
        rows = await queries.find_records(access, _numbers(query, ids))
    with filling() as json:
        await json.write(b'{"items":[')
        written = await write_rows(access, query, rows.items, _found_in(rows, ids), json)
        fields = _page_fields(query, order, ids, rows) | _missing(query, ids, written)
        await json.write(b"]," + orjson.dumps(fields)[1:])
        return await spooled_answer(json, rows.head)


def _numbers(query: PageQuery, ids: Ids) -> list[int]:
    return list(filter(None, map(ids.find_message, query.id_list())))


def _missing(query: PageQuery, ids: Ids, found: Iterable[int]) -> dict[str, list[str]]:
    if query.ids is None:
        return {}
    numbers = set(found)
    return {"not_found": [id for id in query.id_list() if ids.find_message(id) not in numbers]}


def _messages_json(query: PageQuery, order: Order, ids: Ids, rows: Rows[MessageRecord]) -> bytes:
    items = [summary_json(ids, record) for record in rows.items]
    if found := _found_in(rows, ids):
        items = [
            b"%b,%b" % (item[:-1], orjson.dumps(each)[1:])
            for item, each in zip(items, found, strict=True)
        ]
    missing = _missing(query, ids, (record.number for record in rows.items))
    return orjson.dumps(
        _page_fields(query, order, ids, rows) | missing | {"items": array_of(items)}
    )


def _conversations_json(query: PageQuery, ids: Ids, rows: Rows[queries.Conversation]) -> bytes:
    items = rows.items
    if found := _found_in(rows, ids):
        items = [row | each for row, each in zip(items, found, strict=True)]
    return orjson.dumps(_page_fields(query, Order.CONVERSATION, ids, rows) | {"items": items})


def _landmarks_json(marks: list[landmarks.Landmark]) -> bytes:
    return orjson.dumps({"items": [mark._asdict() for mark in marks]})


def _found_in(rows: Rows[Any], ids: Ids) -> list[dict[str, Any]]:
    """The fields that a search adds to each row."""
    added: list[dict[str, Any]] = []
    for snippet, marks in (rows.search and rows.search.snippets) or ():
        added.append({"snippet": snippet})
        if marks:
            added[-1]["matches"] = {
                "message_id": ids.message(marks.message),
                "subject": marks.subject,
                "from_name": marks.from_name,
                "from_email": marks.from_email,
                "files": marks.files,
            }
    return added


def _page_fields(query: PageQuery, order: Order, ids: Ids, rows: Rows[Any]) -> dict[str, Any]:
    fields = query.envelope(rows.page, rows.head, ids, order)
    if search := rows.search:
        fields |= {"total_exact": not search.cut_short, "cut_short": search.cut_short}
        if search.warnings:
            fields["warnings"] = search.warnings
        if search.files_pending:
            fields["files_pending"] = True
        if search.as_of:
            fields["as_of"] = search.as_of
    return fields
