"""Sorted lists of keys that can be entered anywhere: a view, or the results of a search."""

import asyncio
from collections.abc import Awaitable
from itertools import accumulate
from typing import Protocol

from mailstore.mail.model.facts import collections_of, newest_members
from mailstore.mail.model.orders import Order, conversation_key, message_keys, view_of
from mailstore.mail.model.rulers import Ruler
from mailstore.mail.model.values import BUILT_IN, Thread
from mailstore.mail.storage.snapshot import Snapshot


class Listing(Protocol):
    """Keys (see `orders`) in ascending order. Positions count from the lowest."""

    @property
    def total(self) -> int: ...

    async def at(self, start: int, stop: int) -> list[bytes]:
        """The keys at positions [start, stop), which lie within the total."""

    async def rank(self, bound: bytes) -> int:
        """How many keys are below `bound`, which can be any bytes."""

    async def beside(self, bound: bytes, count: int, *, below: bool) -> list[bytes]:
        """The `count` keys from `bound` up, or just below it; the nearest first."""

    async def find(self, number: int) -> bytes | None:
        """The key of a message, or in a list of conversations of a thread, if it is listed."""

    async def samples(self) -> list[tuple[int, bytes]]:
        """Positions and keys spread over the list, ascending, from which landmarks are chosen."""


async def open_view(snapshot: Snapshot, collection: int, order: Order) -> "View":
    if collection not in BUILT_IN:
        await snapshot.collection(collection)
    return View(snapshot, collection, order, await snapshot.ruler(view_of(collection, order)))


def thread_key(thread: Thread, collection: int) -> bytes | None:
    newest = newest_members(thread).get(collection)
    return conversation_key(newest.listed_at, newest.number, thread.number) if newest else None


class View:
    """A collection in one order."""

    def __init__(self, snapshot: Snapshot, collection: int, order: Order, ruler: Ruler) -> None:
        self._snapshot = snapshot
        self._collection = collection
        self._order = order
        self._view = view_of(collection, order)
        self._ruler = ruler
        self.total = ruler.total

    async def at(self, start: int, stop: int) -> list[bytes]:
        ruler, parts = self._ruler, []
        while start < stop:
            index = ruler.at(start)
            offset = ruler.start(index)
            end = min(stop, offset + ruler[index].live)
            parts.append(self._within(index, start - offset, end - offset))
            start = end
        if len(parts) == 1:
            return await parts[0]
        return [key for keys in await asyncio.gather(*parts) for key in keys]

    async def rank(self, bound: bytes) -> int:
        index = self._ruler.holding(bound)
        return self._ruler.start(index) + len(await self._slice(index, end=bound))

    async def beside(self, bound: bytes, count: int, *, below: bool) -> list[bytes]:
        # Rows decide here, not counts, so that even a read beside a commit skips nothing.
        index = self._ruler.holding(bound)
        start, end = (None, bound) if below else (bound, None)
        keys = await self._slice(index, start, end, reverse=below, limit=count)
        for other in range(index - 1, -1, -1) if below else range(index + 1, len(self._ruler)):
            if len(keys) == count:
                break
            keys += await self._slice(other, reverse=below, limit=count - len(keys))
        return keys

    async def find(self, number: int) -> bytes | None:
        if self._order is Order.CONVERSATION:
            thread = (await self._snapshot.threads([number])).get(number)
            return thread_key(thread, self._collection) if thread else None
        record = (await self._snapshot.records([number])).get(number)
        if record and self._collection in collections_of(record.state):
            return message_keys(record)[self._order]
        return None

    async def samples(self) -> list[tuple[int, bytes]]:
        """Every key of a short list. Of a long one, its ends and the first keys in its ruler."""
        total = self.total
        if total <= 4 * self._snapshot.store.worker.tuning.segment_size:
            return list(enumerate(await self.at(0, total)))
        first, last = await asyncio.gather(self.at(0, 1), self.at(total - 1, total))
        firsts, _, lives, _ = zip(*self._ruler.segments(), strict=True)
        between = dict(zip(accumulate(lives, initial=0), firsts, strict=False))
        return [
            *((0, key) for key in first),
            *((position, key) for position, key in between.items() if 0 < position < total - 1),
            *((total - 1, key) for key in last),
        ]

    async def _within(self, index: int, start: int, stop: int) -> list[bytes]:
        """Rows [start, stop) of a segment, read from whichever end is nearer."""
        live = self._ruler[index].live
        if stop <= live - start:
            return (await self._slice(index, limit=stop))[start:]
        return (await self._slice(index, reverse=True, limit=live - start))[live - stop :][::-1]

    def _slice(
        self,
        index: int,
        start: bytes | None = None,
        end: bytes | None = None,
        *,
        reverse: bool = False,
        limit: int | None = None,
    ) -> Awaitable[list[bytes]]:
        segment, segment_end = self._ruler[index], self._ruler.end(index)
        return self._snapshot.keys(
            self._view,
            segment.generation,
            segment.first if start is None else max(start, segment.first),
            segment_end if end is None else min(end, segment_end),
            reverse=reverse,
            limit=limit,
        )
