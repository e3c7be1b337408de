"""Indexing for an import, which has parsed the mail already and can build large runs directly."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable
from types import TracebackType
from typing import Self

from mailstore.errors import StoreError
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.storage.worker import AccountStore
from mailstore.offloading import offload
from mailstore.search.indexing.building import Encoder
from mailstore.search.indexing.upkeep import Sizes, Upkeep
from mailstore.search.storage.entries import IndexEntry, entry_of
from mailstore.search.text.extracts import Extract

log = logging.getLogger(__name__)


class Feed:
    """Only saves work. Whatever it is not given, or loses, is indexed from the stored mail."""

    def __init__(
        self, store: AccountStore, sizes: Sizes | None = None, encoder: Encoder = offload
    ) -> None:
        self._sizes = sizes or Sizes()
        self._upkeep = Upkeep(store, self._sizes, encoder=encoder)
        self._pending: dict[int, IndexEntry] = {}
        self._building: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is None:
            await self._finish_building()
            await _tolerant(self._upkeep.catch_up(self._pending))
        elif self._building:
            self._building.cancel()
            await asyncio.gather(self._building, return_exceptions=True)

    async def add(self, messages: Iterable[tuple[MessageRecord, Extract]]) -> None:
        """Takes committed messages, each with what `extract` made of it.

        One run is built while the mail of the next arrives. This waits only if that falls behind.
        """
        self._pending.update((h.number, entry_of(h, each)) for h, each in messages)
        if not self._pending:
            return
        end = max(self._pending) + 1
        if sum(len(entry.tokens) for entry in self._pending.values()) < self._sizes.built_weight:
            end -= end % self._sizes.largest_built
        ready = {number: entry for number, entry in self._pending.items() if number < end}
        if ready:
            self._pending = {n: entry for n, entry in self._pending.items() if n >= end}
            await self._finish_building()
            self._building = asyncio.create_task(_tolerant(self._upkeep.cover(end, ready)))

    async def _finish_building(self) -> None:
        if self._building:
            await self._building


async def _tolerant(work: Awaitable[object]) -> None:
    try:
        await work
    except StoreError as error:
        log.warning("Indexing was cut short, and a server will finish it: %s", error)
