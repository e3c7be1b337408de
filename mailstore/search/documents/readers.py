"""Readers that are kept for a while, since starting a child costs far more than a usual file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from mailstore.search.documents.reader import Limits, Reader

_LINGER_SECONDS = 10


class Readers:
    """An account has one at a time, so its slow files take only one of the `places`.

    As many may linger as may work. Those who wait for a place get it in the order of their coming.
    """

    def __init__(self, places: int) -> None:
        self.limits = Limits()
        self._most_idle = places
        self._places = asyncio.Semaphore(places)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._idle: dict[str, tuple[Reader, asyncio.Event]] = {}  # the event ends its lingering
        self._lingering: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def lend(self, account: str) -> AsyncIterator[Reader]:
        async with self._turns.setdefault(account, asyncio.Lock()), self._places:
            reader, ended = self._idle.pop(account, (Reader(self.limits), asyncio.Event()))
            ended.set()
            try:
                yield reader
            except BaseException:
                await reader.aclose()
                raise
            if not reader.has_child or len(self._idle) >= self._most_idle:
                await reader.aclose()
            else:
                self._idle[account] = idle = reader, asyncio.Event()
                task = asyncio.create_task(self._linger(account, idle))
                self._lingering.add(task)
                task.add_done_callback(self._lingering.discard)

    async def aclose(self) -> None:
        """Ends the children that linger. From now on, none does."""
        self._most_idle = 0
        for _, ended in self._idle.values():
            ended.set()
        await asyncio.gather(*self._lingering)

    async def _linger(self, account: str, idle: tuple[Reader, asyncio.Event]) -> None:
        reader, ended = idle
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), _LINGER_SECONDS)
        if self._idle.get(account) is idle:
            del self._idle[account]
            await reader.aclose()
