"""Overload: bounded queues, and a quick refusal past them.

A request waits first among those of its own account, and only then for the worker. So one busy
account holds few of the worker's places, and fills no queue but its own. A place is held only
while an operation runs, so a slow client holds none.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mailstore.errors import Unavailable
from mailstore.mail.storage.budget import has_large_room
from mailstore.metrics import REQUESTS_SHED

T = TypeVar("T")


class Gate:
    """So many at once. Others wait in order, unless the queue is full or has stopped moving.

    Every request passes two, so an open one costs no more than a count.
    """

    __slots__ = ("_name", "_patience", "_places", "_queue", "_waiting", "inside")

    def __init__(self, name: str, places: int, queue: int, patience: float) -> None:
        self.inside = 0
        self._name = name
        self._places = places
        self._queue = queue
        self._patience = patience
        self._waiting: dict[asyncio.Future[None], float] = {}  # and since when

    def enter_if_open(self) -> bool:
        is_open = self.inside < self._places
        self.inside += is_open
        return is_open

    async def wait_to_enter(self) -> None:
        now, waiting = time.monotonic(), self._waiting
        if len(waiting) >= self._queue or now - next(iter(waiting.values()), now) > self._patience:
            REQUESTS_SHED.labels(self._name).inc()
            raise Unavailable(f"This {self._name} has too many requests waiting.")
        turn = asyncio.get_running_loop().create_future()
        waiting[turn] = now
        try:
            await turn
        except asyncio.CancelledError:
            waiting.pop(turn, None)
            if turn.done() and not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        """The place goes straight to whoever has waited longest."""
        while self._waiting:
            del self._waiting[turn := next(iter(self._waiting))]
            if not turn.cancelled():
                turn.set_result(None)
                return
        self.inside -= 1


class Admission:
    def __init__(self) -> None:
        self._worker_gate = Gate("server", places=96, queue=512, patience=0.5)
        self._account_gates: dict[str, Gate] = {}  # of those with a request inside

    async def run(self, account: str, work: Callable[[], Awaitable[T]]) -> T:
        """Does `work` once there is a place for it. It must not ask for another."""
        if has_large_room():
            return await work()
        own, shared = self._account_gates.get(account), self._worker_gate
        if own is None:
            own = self._account_gates[account] = Gate("account", places=24, queue=512, patience=5)
        if not own.enter_if_open():
            await own.wait_to_enter()
        try:
            if not shared.enter_if_open():
                await shared.wait_to_enter()
            try:
                return await work()
            finally:
                shared.leave()
        finally:
            own.leave()
            if not own.inside:
                del self._account_gates[account]
