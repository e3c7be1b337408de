"""Pages of messages and of conversations, and the landmarks along them."""

from datetime import datetime
from typing import Annotated, Any

import orjson
from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import array_of, cached_answer
from mailstore.api.auth import CanRead
from mailstore.api.models import Address, Snippet, Summary
from mailstore.api.paging import ListQuery, PageFields, PageQuery, zone_of
from mailstore.api.routing import router_for
from mailstore.api.state import indexer_of
from mailstore.mailbox import pages
from mailstore.mailbox.landmarks import landmarks_of
from mailstore.mailbox.listings import Listing, open_view
from mailstore.mailbox.orders import Order
from mailstore.mailbox.pages import Page
from mailstore.mailbox.snapshot import Snapshot
from mailstore.mailbox.summaries import summary_json
from mailstore.search import language
from mailstore.search.results import Results, search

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
    mailbox: CanRead, request: Request, query: Annotated[PageQuery, Query()]
) -> Response:
    ids, order = mailbox.ids, query.order_of(conversations=False)

    async def look(snapshot: Snapshot) -> bytes:
        if query.ids is None:
            page, results = await _page(request, snapshot, query, order)
            headers = await pages.headers_at(snapshot, page.keys, order)
        else:
            found = await snapshot.headers(filter(None, map(ids.find_message, query.id_list())))
            headers, page, results = list(found.values()), Page([], len(found), 0, None, None), None
        items = [summary_json(ids, header) for header in headers]
        if results and query.snippets:
            snippets = await _snippets(results, [header.number for header in headers])
            items = [
                b'%b,"snippet":%b}' % (item[:-1], orjson.dumps(snippet))
                for item, snippet in zip(items, snippets, strict=True)
            ]
        return _page_json(snapshot, query, order, page, results, array_of(items))

    return await cached_answer(mailbox, request, look)


@router.get("/v1/threads", response_model=ConversationPage)
async def list_conversations(
    mailbox: CanRead, request: Request, query: Annotated[PageQuery, Query()]
) -> Response:
    ids, order = mailbox.ids, query.order_of(conversations=True)

    async def look(snapshot: Snapshot) -> bytes:
        if query.ids is None:
            page, results = await _page(request, snapshot, query, order)
        else:
            numbers = filter(None, map(ids.find_thread, query.id_list()))
            collection = ids.collection_number(query.collection)
            keys = await pages.keys_of_threads(snapshot, numbers, collection)
            page, results = Page(keys, len(keys), 0, None, None), None
        rows = await pages.conversations_at(snapshot, page.keys)
        if results and query.snippets:
            snippets = await _snippets(results, [newest.filing.thread for _, newest in rows])
            for (row, _), snippet in zip(rows, snippets, strict=True):
                row["snippet"] = snippet
        return _page_json(snapshot, query, order, page, results, [row for row, _ in rows])

    return await cached_answer(mailbox, request, look)


@router.get("/v1/landmarks", response_model=Landmarks)
async def list_landmarks(
    mailbox: CanRead, request: Request, query: Annotated[LandmarkQuery, Query()]
) -> Response:
    order, zone = query.order_of(conversations=query.threads), zone_of(query.tz)

    async def look(snapshot: Snapshot) -> bytes:
        listing, _ = await _listing(request, snapshot, query, order)
        marks = await landmarks_of(listing, order, zone, mirrored=query.is_mirrored(order))
        return orjson.dumps({"items": [mark._asdict() for mark in marks]})

    return await cached_answer(mailbox, request, look)


async def _listing(
    request: Request, snapshot: Snapshot, query: ListQuery, order: Order
) -> tuple[Listing, Results | None]:
    collection = snapshot.ids.collection_number(query.collection)
    if not query.q.strip():
        return await open_view(snapshot, collection, order), None
    parsed = language.parse(query.q, zone_of(query.tz))
    results = await search(indexer_of(request), snapshot, collection, parsed, order)
    return results.listing, results


async def _page(
    request: Request, snapshot: Snapshot, query: PageQuery, order: Order
) -> tuple[Page, Results | None]:
    start = query.start(snapshot.ids, order)
    listing, results = await _listing(request, snapshot, query, order)
    page = await pages.page_of(
        listing, start, query.limit, mirrored=query.is_mirrored(order), may_mix=snapshot.may_mix
    )
    return page, results


async def _snippets(results: Results, numbers: list[int]) -> list[dict[str, Any]]:
    return [{"text": s.text, "ranges": s.ranges} for s in await results.snippets(numbers)]


def _page_json(
    snapshot: Snapshot,
    query: PageQuery,
    order: Order,
    page: Page,
    results: Results | None,
    items: object,
) -> bytes:
    fields = query.envelope(page, snapshot.head, snapshot.ids, order)
    if results:
        fields |= {"total_exact": not results.cut_short, "cut_short": results.cut_short}
        if warnings := language.warnings(query.q) + results.warnings:
            fields["warnings"] = warnings
    return orjson.dumps(fields | {"items": items})
