"""Answers a query. This is what the API and batch selections call."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from mailstore.errors import InvalidRequest
from mailstore.mail.model.orders import Order
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.search.indexing.indexer import Indexer
from mailstore.search.query import matching, ordering, texts
from mailstore.search.query.index import Index, open_index, outlasting_runs
from mailstore.search.query.lookup import MAX_EXPANSION
from mailstore.search.query.matching import Matches
from mailstore.search.query.ordering import Hits
from mailstore.search.query.snippets import Snippet
from mailstore.search.text.syntax import Query

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Results:
    query: Query
    listing: Hits
    cut_short: bool  # a prefix stood for more words than were looked up
    warnings: list[str]

    async def snippets(self, numbers: Sequence[int]) -> list[Snippet]:
        """For rows of the listing, by the numbers of their messages or threads."""
        hits = self.listing
        positions = map(hits.position_of, numbers)
        shown = [0 if position is None else int(hits.shown[position]) for position in positions]
        records = await hits.snapshot.records(shown)
        found = await texts.snippets(hits.snapshot.store, self.query, list(records.values()))
        return [found.get(number, Snippet("", ())) for number in shown]


async def search(
    indexer: Indexer, snapshot: Snapshot, collection: int, query: Query, order: Order
) -> Results:
    async def finish(index: Index, matches: Matches) -> Results:
        hits = await ordering.in_order(snapshot, index, matches, order)
        return Results(query, hits, matches.cut_short, matching.unknown_names(matches.sets))

    return await _answer(indexer, snapshot, collection, query, finish)


async def select(indexer: Indexer, snapshot: Snapshot, collection: int, query: Query) -> Matches:
    """Exactly the messages that match, since they are about to be changed."""

    async def finish(index: Index, matches: Matches) -> Matches:
        if matches.cut_short:
            raise InvalidRequest(
                f"q has a prefix that stands for over {MAX_EXPANSION:,} words. Make it longer."
            )
        return matches

    return await _answer(indexer, snapshot, collection, query, finish)


async def _answer(
    indexer: Indexer,
    snapshot: Snapshot,
    collection: int,
    query: Query,
    finish: Callable[[Index, Matches], Awaitable[T]],
) -> T:
    async def attempt() -> T:
        index, sets = await asyncio.gather(
            open_index(indexer, snapshot), matching.searched(snapshot, query, collection)
        )
        return await finish(index, await matching.match(snapshot, index, query, sets))

    return await outlasting_runs(indexer, snapshot.store, attempt)
