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
from mailstore.search.query.marks import Marks, marks
from mailstore.search.query.matching import Matches, looks_in_files
from mailstore.search.query.ordering import Hits
from mailstore.search.query.snippets import Snippet
from mailstore.search.query.viewpoints import Viewpoint, as_of
from mailstore.search.text.syntax import Compare, Me, Query, conditions

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Results:
    index: Index
    matches: Matches
    listing: Hits
    warnings: list[str]
    files_pending: bool  # more may match once the rest of the attachments have been read
    as_of: str | None  # only if the answer can change while the account's state does not

    async def snippets(self, numbers: Sequence[int]) -> list[tuple[Snippet, Marks | None]]:
        """For rows of the listing, by the numbers of their messages or threads."""
        hits = self.listing
        positions = map(hits.position_of, numbers)
        shown = [0 if position is None else int(hits.shown[position]) for position in positions]
        records = list((await hits.snapshot.records(shown)).values())
        found = await texts.snippets(hits.snapshot.store, self.matches.query, records)
        marked = await marks(self.index, self.matches, records)
        return [(found.get(number, Snippet("", ())), marked.get(number)) for number in shown]


async def search(
    indexer: Indexer,
    snapshot: Snapshot,
    collection: int,
    query: Query,
    viewpoint: Viewpoint,
    order: Order,
) -> Results:
    asked = [condition for condition, _ in conditions(query)]

    async def finish(index: Index, matches: Matches) -> Results:
        hits = await ordering.in_order(snapshot, index, matches, order)
        files_pending = index.has_unread_files and any(map(looks_in_files, asked))
        moment = None
        if files_pending or any(
            isinstance(each, Me) or (isinstance(each, Compare) and each.is_relative)
            for each in asked
        ):
            snapshot.is_fleeting = True
            moment = as_of(viewpoint.now, index.files[-1].end if index.files else 0)
        warnings = matching.unknown_names(matches.sets)
        return Results(index, matches, hits, warnings, files_pending, moment)

    return await _answer(indexer, snapshot, collection, query, viewpoint, finish)


async def select(
    indexer: Indexer, snapshot: Snapshot, collection: int, query: Query, viewpoint: Viewpoint
) -> Matches:
    """Exactly the messages that match, since they are about to be changed."""

    async def finish(index: Index, matches: Matches) -> Matches:
        if matches.cut_short:
            raise InvalidRequest(
                f"A prefix in the search stands for over {MAX_EXPANSION:,} words. Make it longer."
            )
        return matches

    return await _answer(indexer, snapshot, collection, query, viewpoint, finish)


async def _answer(
    indexer: Indexer,
    snapshot: Snapshot,
    collection: int,
    query: Query,
    viewpoint: Viewpoint,
    finish: Callable[[Index, Matches], Awaitable[T]],
) -> T:
    async def attempt() -> T:
        index, sets = await asyncio.gather(
            open_index(indexer, snapshot), matching.searched(snapshot, query, collection)
        )
        return await finish(index, await matching.match(snapshot, index, query, viewpoint, sets))

    return await outlasting_runs(indexer, snapshot.store, attempt)
