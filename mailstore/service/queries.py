"""Lists of messages and of conversations: of a collection or a search, from any place."""

from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import structs

from mailstore.accounts import directory
from mailstore.accounts.model import Scope
from mailstore.mail.model.landmarks import Landmark, landmarks_of
from mailstore.mail.model.orders import Order
from mailstore.mail.model.pages import Page, Start
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.mail.reads import pages
from mailstore.mail.reads.listings import Listing, open_view
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.search.query import language
from mailstore.search.query.marks import Marks
from mailstore.search.query.results import Results, search
from mailstore.search.query.snippets import Snippet
from mailstore.search.query.viewpoints import viewpoint_of
from mailstore.search.text.syntax import Me, conditions
from mailstore.service.access import Access
from mailstore.service.operations import reading
from mailstore.service.rendering import Rendering

R = TypeVar("R")

Conversation = dict[str, Any]  # see `summaries.conversation`


@dataclass(frozen=True, slots=True)
class Query:
    collection: int
    order: Order
    mirrored: bool = False  # against the order's usual direction
    q: str = ""
    zone: tzinfo = UTC


@dataclass(frozen=True, slots=True)
class Window:
    start: Start
    limit: int
    with_snippets: bool = False


@dataclass(frozen=True, slots=True)
class SearchNotes:
    snippets: list[tuple[Snippet, Marks | None]] | None  # one for each row
    cut_short: bool
    warnings: list[str]
    files_pending: bool
    as_of: str | None


@dataclass(frozen=True, slots=True)
class Rows(Generic[R]):
    head: Head
    page: Page
    items: list[R]
    search: SearchNotes | None = None


@reading(Scope.READ, shared=True)
async def list_messages(
    access: Access,
    store: AccountStore,
    query: Query,
    window: Window,
    rendering: Rendering[Rows[MessageRecord]],
) -> tuple[bytes, Head]:
    return await rendering.of(store, partial(_listed, access, query, window))


@reading(Scope.READ, shared=True)
async def list_records(
    access: Access, store: AccountStore, query: Query, window: Window
) -> Rows[MessageRecord]:
    rows, _ = await read(store, partial(_listed, access, query, window))
    return rows


@reading(Scope.READ, shared=True)
async def list_conversations(
    access: Access,
    store: AccountStore,
    query: Query,
    window: Window,
    rendering: Rendering[Rows[Conversation]],
) -> tuple[bytes, Head]:
    async def look(snapshot: Snapshot) -> Rows[Conversation]:
        page, results = await _page(access, snapshot, query, window)
        rows = await pages.conversations_at(snapshot, page.keys)
        threads = [newest.state.thread for _, newest in rows]
        notes = await _notes(results, query, window, threads)
        return Rows(snapshot.head, page, [row for row, _ in rows], notes)

    return await rendering.of(store, look)


@reading(Scope.READ, shared=True)
async def find_messages(
    access: Access,
    store: AccountStore,
    numbers: list[int],
    rendering: Rendering[Rows[MessageRecord]],
) -> tuple[bytes, Head]:
    """Those that exist, in the order asked for."""
    return await rendering.of(store, partial(_found, numbers))


@reading(Scope.READ, shared=True)
async def find_records(
    access: Access, store: AccountStore, numbers: list[int]
) -> Rows[MessageRecord]:
    rows, _ = await read(store, partial(_found, numbers))
    return rows


@reading(Scope.READ, shared=True)
async def find_conversations(
    access: Access,
    store: AccountStore,
    numbers: list[int],
    collection: int,
    rendering: Rendering[Rows[Conversation]],
) -> tuple[bytes, Head]:
    """Those that the collection lists, in the order asked for."""

    async def look(snapshot: Snapshot) -> Rows[Conversation]:
        keys = await pages.keys_of_threads(snapshot, numbers, collection)
        rows = [row for row, _ in await pages.conversations_at(snapshot, keys)]
        return Rows(snapshot.head, Page(keys, len(keys), 0, None, None), rows)

    return await rendering.of(store, look)


@reading(Scope.READ, shared=True)
async def list_landmarks(
    access: Access, store: AccountStore, query: Query, rendering: Rendering[list[Landmark]]
) -> tuple[bytes, Head]:
    async def look(snapshot: Snapshot) -> list[Landmark]:
        listing, _ = await _listing(access, snapshot, query)
        samples, total = await listing.samples(), listing.total
        return landmarks_of(samples, total, query.order, query.zone, mirrored=query.mirrored)

    return await rendering.of(store, look)


async def _listed(
    access: Access, query: Query, window: Window, snapshot: Snapshot
) -> Rows[MessageRecord]:
    page, results = await _page(access, snapshot, query, window)
    records = await pages.records_at(snapshot, page.keys, query.order)
    notes = await _notes(results, query, window, [r.number for r in records])
    return Rows(snapshot.head, page, records, notes)


async def _found(numbers: list[int], snapshot: Snapshot) -> Rows[MessageRecord]:
    records = [r for r in (await snapshot.records(numbers)).values() if not r.state.deleted]
    return Rows(snapshot.head, Page([], len(records), 0, None, None), records)


async def _listing(
    access: Access, snapshot: Snapshot, query: Query
) -> tuple[Listing, Results | None]:
    if not query.q.strip():
        return await open_view(snapshot, query.collection, query.order), None
    indexer, viewpoint = access.service.indexer, viewpoint_of(access.account.addresses)
    parsed = language.parse(query.q, query.zone, viewpoint.now)
    if any(isinstance(condition, Me) for condition, _ in conditions(parsed)):
        own = await directory.with_mirrored(snapshot.engine, access.account, snapshot.level)
        viewpoint = structs.replace(viewpoint_of(own), now=viewpoint.now)
    results = await search(indexer, snapshot, query.collection, parsed, viewpoint, query.order)
    return results.listing, results


async def _page(
    access: Access, snapshot: Snapshot, query: Query, window: Window
) -> tuple[Page, Results | None]:
    listing, results = await _listing(access, snapshot, query)
    page = await pages.page_of(
        listing, window.start, window.limit, mirrored=query.mirrored, may_mix=snapshot.may_mix
    )
    return page, results


async def _notes(
    results: Results | None, query: Query, window: Window, rows: list[int]
) -> SearchNotes | None:
    if results is None:
        return None
    snippets = await results.snippets(rows) if window.with_snippets else None
    warnings = language.warnings(query.q) + results.warnings
    cut_short = results.matches.cut_short
    return SearchNotes(snippets, cut_short, warnings, results.files_pending, results.as_of)
