"""Overload: bounded queues, and a quick refusal past them.

A request waits first among those of its own account, and only then for the worker. So one busy
account holds few of the worker's places, and fills no queue but its own. A place is held only
while an operation runs, so a slow client holds none.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from mailstore.errors import Unavailable
from mailstore.mail.storage.budget import has_large_room
from mailstore.metrics import REQUESTS_SHED

T = TypeVar("T")


class Gate:
    """So many at once. Others wait in order, unless the queue is full or has stopped moving."""

    def __init__(self, name: str, places: int, queue: int, patience: float) -> None:
        self._name = name
        self._places = asyncio.Semaphore(places)
        self._queue = queue
        self._patience = patience
        self._waiting_since: deque[float] = deque()

    async def __aenter__(self) -> None:
        if not self._places.locked():
            await self._places.acquire()
            return
        now, waiting = time.monotonic(), self._waiting_since
        if len(waiting) >= self._queue or (waiting and now - waiting[0] > self._patience):
            REQUESTS_SHED.labels(self._name).inc()
            raise Unavailable(f"This {self._name} has too many requests waiting.")
        waiting.append(now)
        try:
            await self._places.acquire()
        finally:
            waiting.remove(now)

    async def __aexit__(self, *_: object) -> None:
        self._places.release()


class Admission:
    def __init__(self) -> None:
        self._worker_gate = Gate("server", places=96, queue=512, patience=0.5)
        self._account_gates: WeakValueDictionary[str, Gate] = WeakValueDictionary()

    async def run(self, account: str, work: Callable[[], Awaitable[T]]) -> T:
        """Does `work` once there is a place for it. It must not ask for another."""
        if has_large_room():
            return await work()
        gate = self._account_gates.get(account)
        if gate is None:
            gate = self._account_gates[account] = Gate("account", places=24, queue=512, patience=5)
        async with gate, self._worker_gate:
            return await work()
