"""How many bytes of mail a worker may have in memory at once.

Sizes are those of the mail itself, of which parsing and storing make about five copies. Bytes that
are still arriving, or that wait for a slow client, are in a spool and need no budget.

Nothing can deadlock, because these are taken in one piece and in one order: room for a request's
body, room for ordinary mail, a place in the service's admission, and last room for search or for
large mail. The service asks for room before it asks for a place, so work on large mail does without
a place: see `has_large_room`.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple

from mailstore.errors import Unavailable
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.metrics import REQUESTS_SHED
from mailstore.offloading import is_in_background

FREE_BYTES = 128 << 10  # up to here, the number of places in admission is bound enough
PATIENCE = 120  # seconds
_ORDINARY_BYTES = 4 << 20
_SEARCH_BATCH_BYTES = 8 << 20

Room = AbstractAsyncContextManager[None]

_has_large_room = ContextVar("has_large_room", default=False)


class Budget:
    """It has shares, so that ordinary mail waits neither for huge mail nor for a slow relay."""

    def __init__(self) -> None:
        self._requests = _Share(5 << 20)
        self._ordinary = _Share(2 * _ORDINARY_BYTES)
        self._large = _Share(MAX_MESSAGE_BYTES)
        self._relayed = _Share(MAX_MESSAGE_BYTES // 2)
        self._searched = _Share(_SEARCH_BATCH_BYTES * 3 // 2)
        self._indexed = _Share(_SEARCH_BATCH_BYTES)  # so that no query waits for the indexer

    def for_request(self, client: str, size: int) -> Room:
        return self._requests.room(client, size)

    def for_mail(self, account: str, size: int) -> Room:
        if size <= _ORDINARY_BYTES:
            return self._ordinary.room(account, size)
        return self._for_large_mail(account, size)

    def for_search(self, account: str, size: int) -> Room:
        """Search learns what it must read as it goes, so this alone is taken in an operation."""
        if size > _SEARCH_BATCH_BYTES:
            return self._large.room(account, size)
        return (self._indexed if is_in_background() else self._searched).room(account, size)

    def for_relay(self, account: str, size: int) -> Room:
        return self._relayed.room(account, size)

    @asynccontextmanager
    async def _for_large_mail(self, account: str, size: int) -> AsyncIterator[None]:
        async with self._large.room(account, size):
            token = _has_large_room.set(True)
            try:
                yield
            finally:
                _has_large_room.reset(token)


def has_large_room() -> bool:
    """Few tasks do at once, and searches that wait for their room may hold every place."""
    return _has_large_room.get()


class _Claim(NamedTuple):
    size: int
    granted: asyncio.Event


class _Share:
    """Accounts take turns. None overtakes the one whose turn it is, so no size is starved."""

    def __init__(self, capacity: int) -> None:
        self._capacity = self._free = capacity
        self._waiting: dict[str, deque[_Claim]] = {}  # in the order of their turns

    def room(self, account: str, size: int) -> Room:
        """What is larger than the whole share has it alone."""
        if size <= FREE_BYTES:
            return nullcontext()
        return self._holding(account, _Claim(min(size, self._capacity), asyncio.Event()))

    @asynccontextmanager
    async def _holding(self, account: str, claim: _Claim) -> AsyncIterator[None]:
        self._waiting.setdefault(account, deque()).append(claim)
        try:
            self._grant()
            await _wait_for(claim)
            yield
        finally:
            if claim.granted.is_set():
                self._free += claim.size
            else:
                self._waiting[account].remove(claim)
                if not self._waiting[account]:
                    del self._waiting[account]
            self._grant()

    def _grant(self) -> None:
        while self._waiting:
            account, claims = next(iter(self._waiting.items()))
            if claims[0].size > self._free:
                return
            claim = claims.popleft()
            self._free -= claim.size
            claim.granted.set()
            del self._waiting[account]
            if claims:
                self._waiting[account] = claims


async def _wait_for(claim: _Claim) -> None:
    try:
        async with asyncio.timeout(PATIENCE):
            await claim.granted.wait()
    except TimeoutError:
        REQUESTS_SHED.labels("memory").inc()
        raise Unavailable("This server has too much large mail waiting.", 30) from None
