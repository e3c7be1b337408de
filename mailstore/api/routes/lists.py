"""Pages of messages and of conversations, and the landmarks along them."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer, array_of, rendering_for
from mailstore.api.auth import (
    CanRead,
)
from mailstore.api.models import Address, Matches, Snippet, Summary
from mailstore.api.paging import ListQuery, PageFields, PageQuery
from mailstore.api.routing import router_for
from mailstore.mail.model import landmarks
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.orders import Order
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageRecord
from mailstore.service import queries
from mailstore.service.queries import Rows

router = router_for("lists")


class MessagePage(PageFields):
    items: list[Summary]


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
    access: CanRead, request: Request, query: Annotated[PageQuery, Query()]
) -> Response:
    ids, order = access.ids, query.order_of(conversations=False)
    rendering = rendering_for(request, partial(_messages_json, query, order, ids))
    if query.ids is not None:
        numbers = list(filter(None, map(ids.find_message, query.id_list())))
        return answer(*await queries.find_messages(access, numbers, rendering))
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


def _messages_json(query: PageQuery, order: Order, ids: Ids, rows: Rows[MessageRecord]) -> bytes:
    items = [summary_json(ids, record) for record in rows.items]
    if found := _found_in(rows, ids):
        items = [
            b"%b,%b" % (item[:-1], orjson.dumps(each)[1:])
            for item, each in zip(items, found, strict=True)
        ]
    return _page_json(query, order, ids, rows, array_of(items))


def _conversations_json(query: PageQuery, ids: Ids, rows: Rows[queries.Conversation]) -> bytes:
    items = rows.items
    if found := _found_in(rows, ids):
        items = [row | each for row, each in zip(items, found, strict=True)]
    return _page_json(query, Order.CONVERSATION, ids, rows, items)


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


def _page_json(query: PageQuery, order: Order, ids: Ids, rows: Rows[Any], items: object) -> bytes:
    fields = query.envelope(rows.page, rows.head, ids, order)
    if search := rows.search:
        fields |= {"total_exact": not search.cut_short, "cut_short": search.cut_short}
        if search.warnings:
            fields["warnings"] = search.warnings
        if search.files_pending:
            fields["files_pending"] = True
        if search.as_of:
            fields["as_of"] = search.as_of
    return orjson.dumps(fields | {"items": items})
