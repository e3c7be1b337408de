"""The threads that own the connections: a few that read, and one that writes."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from mailstore.engines.handover import hand_over
from mailstore.engines.sqlite.calls import Call
from mailstore.engines.sqlite.database import connect
from mailstore.engines.sqlite.reserve import Reserve
from mailstore.engines.sqlite.writer import Writer, touch
from mailstore.errors import DiskFull, Unavailable

T = TypeVar("T")

READERS = 2  # so that one long read does not hold up the rest
GROUP = 64  # writes that may share a transaction, and so its fsync
SWEEP_SECONDS = 60.0

_Waiting = tuple[Call, asyncio.Future[Any]]
_Queue = SimpleQueue[_Waiting | None]  # None stops the thread that takes it


class Threads:
    def __init__(self, path: Path) -> None:
        self._reads: _Queue = SimpleQueue()
        self._writes: _Queue = SimpleQueue()
        self._closed = False
        self._reserve = Reserve(path)
        self._writer = Writer(path)
        self._threads = [
            *(_start(_read, connect(path), self._reads) for _ in range(READERS)),
            _start(_write, self._writer, self._writes),
        ]

    def read(self, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return self._submit(self._reads, function, arguments)

    def write(
        self, function: Callable[..., T], *arguments: Any, new_bytes: int = 0
    ) -> asyncio.Future[T]:
        """Runs `function` whole or not at all, and answers once that is on the disk."""
        return self._submit(self._writes, function, arguments, new_bytes)

    async def require_room(self) -> None:
        if (await self.read(self._reserve.usage)).spare < 0:
            raise DiskFull
        if self._writer.has_failed:  # by a limit that the disk's free space does not show
            await self.write(touch)

    async def close(self) -> None:
        """Finishes the calls already made."""
        self._closed = True
        for _, queue in self._threads:
            queue.put(None)
        for thread, _ in self._threads:
            await asyncio.to_thread(thread.join)
        await asyncio.to_thread(self._reserve.take_back_log)

    def _submit(
        self,
        queue: _Queue,
        function: Callable[..., T],
        arguments: tuple[Any, ...],
        new_bytes: int = 0,
    ) -> asyncio.Future[T]:
        if self._closed:
            raise Unavailable("the store is closed")
        future = asyncio.get_running_loop().create_future()
        queue.put((Call(function, arguments, new_bytes), future))
        return future


def _start(role: Callable[[T, _Queue], None], owned: T, queue: _Queue) -> tuple[Thread, _Queue]:
    thread = Thread(target=role, args=(owned, queue), name="sqlite", daemon=True)
    thread.start()
    return thread, queue


def _read(db: sqlite3.Connection, queue: _Queue) -> None:
    with closing(db):
        while waiting := queue.get():
            call, future = waiting
            hand_over(future, call.run(db))


def _write(writer: Writer, queue: _Queue) -> None:
    sweep_at = time.monotonic()
    with closing(writer):
        while True:
            waiting = _take(queue, timeout=max(0, sweep_at - time.monotonic()))
            if group := [each for each in waiting if each]:
                outcomes = writer.commit([call for call, _ in group])
                for (_, future), outcome in zip(group, outcomes, strict=True):
                    hand_over(future, outcome)
            if None in waiting:
                return
            if time.monotonic() >= sweep_at and writer.sweep():
                sweep_at = time.monotonic() + SWEEP_SECONDS
            writer.tidy()


def _take(queue: _Queue, timeout: float) -> list[_Waiting | None]:
    waiting = []
    with suppress(Empty):
        waiting.append(queue.get(timeout=timeout))
        while len(waiting) < GROUP:
            waiting.append(queue.get_nowait())
    return waiting
