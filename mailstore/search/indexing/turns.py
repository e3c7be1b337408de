"""Which accounts may have a run in memory."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

_IN_BACKGROUND = 2
_FOR_QUERIES = 2  # further turns, so that no query waits for the indexing of other accounts


class Turns:
    def __init__(self) -> None:
        self._holders: set[str] = set()
        self._queries = Counter[str]()
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def take(self, account: str) -> AsyncIterator[None]:
        while account in self._holders or len(self._holders) >= self._most(account):
            await self._changed.wait()
        self._holders.add(account)
        try:
            yield
        finally:
            self._holders.remove(account)
            self._announce()

    @contextmanager
    def awaiting(self, account: str) -> Iterator[None]:
        """For as long as a query waits for that account's index."""
        self._queries[account] += 1
        self._announce()
        try:
            yield
        finally:
            self._queries -= Counter([account])

    def is_awaited(self, account: str) -> bool:
        return account in self._queries

    def _most(self, account: str) -> int:
        return _IN_BACKGROUND + (_FOR_QUERIES if self.is_awaited(account) else 0)

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()
