"""An account's rows as of one head."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from mailstore.engines.port import Key, Row
from mailstore.mail.model.ids import Ids, missing
from mailstore.mail.model.orders import VIEWS_PER_COLLECTION
from mailstore.mail.model.rulers import Ruler
from mailstore.mail.model.values import BUILT_IN, Collection, Head, Kind, MessageRecord, Thread
from mailstore.mail.storage import rows
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.table import Table
from mailstore.schema.tables.mail import COLLECTION_INDEX, COLLECTIONS, HEADERS, RULERS, THREADS


class Snapshot:
    """Reads each row at most once. What it read is true only if the head has not moved since.

    With `may_mix`, it may be used all the same, and so must not count on rulers matching rows.
    """

    def __init__(self, store: AccountStore, head: Head, *, may_mix: bool = False) -> None:
        self.store = store
        self.head = head
        self.may_mix = may_mix
        self.is_fleeting = False  # what was made of it depends on more than the state
        self.is_from_cache = False  # what was made of it was made before, at this state
        self.engine = store.engine
        self.account = store.account
        self.level = store.level
        self.ids = Ids(store.account, head.epoch)
        self.inherited_rulers = store.worker.rulers_at(store.account, head)
        self.own_rulers: dict[int, Ruler] = {}
        self.spans: list[tuple[int, int, bytes, bytes]] = []  # view, generation, start, end
        self._known: dict[Table, dict[Key, Any]] = defaultdict(dict)

    async def records(self, numbers: Iterable[int]) -> dict[int, MessageRecord]:
        """Those that exist, in the order asked for. The same goes for the other look-ups."""
        found = await self._load(HEADERS, [(n,) for n in numbers], rows.record_of)
        return {record.number: record for record in found}

    async def record(self, number: int) -> MessageRecord:
        """For a caller who goes by ids, to whom mail that is flagged as deleted is gone."""
        record = (await self.records([number])).get(number)
        if record is None or record.state.deleted:
            raise missing("message", self.ids.message(number))
        return record

    async def threads(self, numbers: Iterable[int]) -> dict[int, Thread]:
        """By the number asked for: a merged thread gives its survivor."""
        found = await self._load(THREADS, [(n,) for n in numbers], rows.thread_of)
        threads = {thread.number: thread for thread in found}
        merged = {t.number: t.merged_into for t in found if t.merged_into}
        if merged:
            survivors = await self.threads(merged.values())
            threads |= {old: survivors[new] for old, new in merged.items() if new in survivors}
        return {number: thread for number, thread in threads.items() if thread.members}

    async def collections(self, numbers: Iterable[int]) -> dict[int, Collection]:
        """Deleted ones included. A built-in has no row until it has had mail."""
        wanted = list(numbers)
        found = await self._load(COLLECTIONS, [(n,) for n in wanted], rows.collection_of)
        return {n: BUILT_IN[n] for n in wanted if n in BUILT_IN} | {c.number: c for c in found}

    async def collection(self, number: int) -> Collection:
        collection = (await self.collections([number])).get(number)
        if collection is None or collection.deleted or collection.kind is Kind.KEYWORD:
            raise missing("collection", self.ids.collection(number))
        return collection

    async def rows(self, table: Table, keys: Iterable[Key]) -> dict[Key, Row]:
        """Whole rows of any other table that commits write."""
        width = len(table.clustering)
        return {row[:width]: row for row in await self._load(table, list(keys), tuple)}

    async def row(self, table: Table, key: Key = ()) -> Row | None:
        return (await self.rows(table, [key])).get(key)

    async def ruler(self, view: int) -> Ruler:
        if view not in self.own_rulers and view not in self.inherited_rulers:
            await self._read_rulers([view])
        return self.own_rulers.get(view) or self.inherited_rulers[view]

    async def rulers(self, views: Iterable[int]) -> dict[int, Ruler]:
        """At one query for each collection that has any which are not in memory."""
        wanted = list(views)
        if unread := sorted({*wanted} - self.own_rulers.keys() - self.inherited_rulers.keys()):
            by_collection = groupby(unread, lambda view: view // VIEWS_PER_COLLECTION)
            await asyncio.gather(*(self._read_rulers(list(some)) for _, some in by_collection))
        return {view: await self.ruler(view) for view in wanted}

    async def keys(
        self,
        view: int,
        generation: int,
        start: bytes,
        end: bytes,
        *,
        reverse: bool = False,
        limit: int | None = None,
    ) -> list[bytes]:
        """Index rows in [start, end), which must lie within one segment."""
        if start >= end:
            return []
        self.spans.append((view, generation, start, end))
        found = await self.engine.slice(
            COLLECTION_INDEX,
            self.account,
            (view, generation),
            start=start,
            end=end,
            reverse=reverse,
            limit=limit,
            level=self.level,
            columns=("sort_key",),
        )
        return [key for (key,) in found]

    async def _read_rulers(self, views: list[int]) -> None:
        found = await self.engine.slice(
            RULERS, self.account, start=views[0], end=views[-1] + 1, level=self.level
        )
        for view in views:
            self.own_rulers[view] = Ruler(rows.strip_of(row) for row in found if row[0] == view)

    async def _load(self, table: Table, keys: list[Key], decode: Callable[[Row], Any]) -> list[Any]:
        known = self._known[table]
        unknown = [key for key in dict.fromkeys(keys) if key not in known]
        if unknown:
            width = len(table.clustering)
            values = {row[:width]: decode(row) for row in await self._fetch(table, unknown)}
            for key in unknown:
                known.setdefault(key, values.get(key))
        return [value for key in keys if (value := known[key]) is not None]

    async def _fetch(self, table: Table, keys: list[Key]) -> list[Row]:
        return await self.engine.get_many(table, self.account, keys, level=self.level)
