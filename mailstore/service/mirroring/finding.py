"""Messages by a query or by number, their threads, and how a query's results have changed."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mailstore.accounts.model import Scope
from mailstore.errors import AnchorNotFound, StateTooOld
from mailstore.mail.model.criteria import Criteria
from mailstore.mail.model.message_queries import MessageQuery
from mailstore.mail.model.orders import Order, message_of
from mailstore.mail.model.pages import Anchor, Page
from mailstore.mail.model.threads import shown_members
from mailstore.mail.model.values import Head, MessageRecord
from mailstore.mail.reads import pages
from mailstore.mail.reads.listings import Listing, open_view
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.search.folders import across, marking
from mailstore.search.query.snippets import Snippet as Snippet
from mailstore.search.text.collation import casemap as casemap
from mailstore.service.access import Access
from mailstore.service.mirroring import history
from mailstore.service.mirroring.history import Kind
from mailstore.service.operations import reading

MAX_MOVED = 1000  # messages, whose places in a query are looked up for one answer
_AT_ONCE = 16

InThread = tuple[int, int]  # a message's number, and its thread's


class Results(NamedTuple):
    page: Page
    records: list[MessageRecord]
    is_fleeting: bool  # they may change while the account's state does not


class ResultChanges(NamedTuple):
    removed: list[InThread]  # some of which may not have been among the results
    added: list[tuple[int, InThread]]  # each with its position, ascending
    total: int


class _Opened(NamedTuple):
    listing: Listing
    order: Order
    mirrored: bool

    def row_of(self, message: InThread) -> int:
        return message[self.order is Order.CONVERSATION]

    async def key_of(self, message: InThread) -> bytes | None:
        key = await self.listing.find(self.row_of(message))
        return key if key and message_of(key, self.order) == message[0] else None

    async def position_of(self, message: InThread) -> int | None:
        if (key := await self.key_of(message)) is None:
            return None
        rank = await self.listing.rank(key)
        return self.listing.total - 1 - rank if self.mirrored else rank


@reading(Scope.READ, shared=True)
async def page(
    access: Access,
    store: AccountStore,
    query: MessageQuery,
    anchor: InThread | None,
    offset: int,
    limit: int,
) -> tuple[Results, Head]:
    """`offset` counts from the anchor, or else is a position."""

    async def look(snapshot: Snapshot) -> Results:
        opened = await _open(access, snapshot, query)
        if anchor and not (await _present(snapshot, [anchor]) and await opened.key_of(anchor)):
            raise AnchorNotFound("The anchor is not among the results.")
        start = Anchor(opened.row_of(anchor), offset) if anchor else offset
        found = await pages.page_of(
            opened.listing, start, limit, mirrored=opened.mirrored, may_mix=snapshot.may_mix
        )
        records = await pages.records_at(snapshot, found.keys, opened.order)
        return Results(found, records, snapshot.is_fleeting)

    return await read(store, look)


@reading(Scope.READ, shared=True)
async def changes(
    access: Access, store: AccountStore, query: MessageQuery, state: str
) -> tuple[ResultChanges, Head]:
    """Each message that may have moved is removed, and added again where it now is."""

    async def look(snapshot: Snapshot) -> ResultChanges:
        was_there: dict[InThread, bool] = {}
        for commit in await history.all_since(store, state, snapshot.head):
            for step in history.steps_of(commit, Kind.MESSAGES):
                was_there.setdefault((step.number, step.thread), step.was_there)
        _require_few(was_there)
        if query.collapses_threads or query.looks_across_threads:
            for thread, numbers in (await _members(snapshot, {t for _, t in was_there})).items():
                was_there = {(number, thread): True for number in numbers} | was_there
            _require_few(was_there)
        opened = await _open(access, snapshot, query)
        if snapshot.may_mix or snapshot.is_fleeting:
            raise StateTooOld("The results are still changing. Ask for them afresh.")
        present, added = await _present(snapshot, was_there), []
        for start in range(0, len(present), _AT_ONCE):
            some = present[start : start + _AT_ONCE]
            places = await asyncio.gather(*map(opened.position_of, some))
            added += [(at, each) for at, each in zip(places, some, strict=True) if at is not None]
        removed = [message for message, was in was_there.items() if was]
        return ResultChanges(removed, sorted(added), opened.listing.total)

    return await read(store, look)


@reading(Scope.READ, shared=True)
async def threads(
    access: Access, store: AccountStore, numbers: Sequence[int]
) -> tuple[dict[int, list[int]], Head]:
    """The messages of each that exists, oldest first."""
    return await read(store, lambda snapshot: _members(snapshot, numbers))


@reading(Scope.READ, shared=True)
async def keyword_names(
    access: Access, store: AccountStore, head: Head, numbers: Iterable[int]
) -> dict[int, str]:
    """Of tags and plain keywords, in lower case. None ever changes, so a worker keeps them."""
    cache, key = store.worker.cache, ("keywords", store.account, head.epoch)
    names: dict[int, str] = cache.get(key) or {}
    if unknown := set(numbers) - names.keys():
        found = await Snapshot(store, head).collections(unknown)
        names = names | {number: each.keyword.lower() for number, each in found.items()}
        cache.put(key, names, 200 * len(names))
    return names


@reading(Scope.READ, shared=True)
async def snippets(
    access: Access, store: AccountStore, criteria: Criteria, records: Sequence[MessageRecord]
) -> list[tuple[Snippet | None, Snippet | None]]:
    """Of each one's subject and text, where the criteria's words are in them."""
    return await marking.snippets(store, criteria, records)


async def _open(access: Access, snapshot: Snapshot, query: MessageQuery) -> _Opened:
    if view := query.view():
        listing = await open_view(snapshot, view.collection, view.order)
        return _Opened(listing, view.order, view.mirrored)
    hits = await across.listing(access.service.indexer, snapshot, query)
    return _Opened(hits, hits.order, False)


async def _members(snapshot: Snapshot, numbers: Iterable[int]) -> dict[int, list[int]]:
    return {
        number: [member.number for member in members]
        for number, thread in (await snapshot.threads(numbers)).items()
        if thread.number == number and (members := shown_members(thread))
    }


async def _present(snapshot: Snapshot, messages: Iterable[InThread]) -> list[InThread]:
    wanted = set(messages)
    records = (await snapshot.records(number for number, _ in wanted)).values()
    return list(wanted.intersection((r.number, r.state.thread) for r in records))


def _require_few(messages: dict[InThread, bool]) -> None:
    if len(messages) > MAX_MOVED:
        raise StateTooOld("Too much has changed since that state. Ask for the results afresh.")
