"""Keeping work that only computes, such as parsing mail, off the event loop, and sharing it out.

Work runs in one of three lanes, each with threads of its own: small work, large work, and work
that no request waits for. So nothing small queues behind anything large, no request queues behind
the indexer, and the event loop's default executor stays free.

An account has one piece of work in a lane at a time. Its next joins the back of the lane's queue
when that has ended, so accounts take turns, and none can hold more than one of a lane's threads.

Threads share the GIL, which a call into C keeps until it returns. Work must make only short ones.
"""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

ON_THE_LOOP_BYTES = 32 << 10  # up to here, the work costs less than handing it to a thread
SMALL_BYTES = 1 << 20


class _Lane:
    def __init__(self, name: str, threads: int) -> None:
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix=f"{name}-work")
        self._turns = WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock]()

    async def run(self, account: str, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        turn = self._turns.setdefault((loop, account), asyncio.Lock())
        await turn.acquire()
        running = loop.run_in_executor(self._threads, work)
        # A thread cannot be stopped, so the turn lasts as long as the work, even if its caller
        # leaves. Otherwise a client could fill the lane by asking and hanging up.
        running.add_done_callback(lambda _: turn.release())
        return await outliving(running)


_SMALL, _LARGE, _BACKGROUND = _Lane("small", 4), _Lane("large", 2), _Lane("background", 2)
_is_awaited: ContextVar[Callable[[], bool]] = ContextVar("is_awaited", default=lambda: True)


async def offload(account: str, size: int, work: Callable[[], T]) -> T:
    """Does `work`, which is on `size` bytes of that account's mail."""
    if size <= ON_THE_LOOP_BYTES:
        return work()
    lane = _SMALL if size <= SMALL_BYTES else _LARGE
    return await (_BACKGROUND if is_in_background() else lane).run(account, work)


async def outliving(future: asyncio.Future[T]) -> T:
    """Like `asyncio.shield`, but a failure after the caller has left is not logged."""
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return await asyncio.shield(future)


def is_in_background() -> bool:
    return not _is_awaited.get()()


@contextmanager
def in_background(*, unless: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """What this task offloads meanwhile keeps out of the lanes that requests use."""
    token = _is_awaited.set(unless)
    try:
        yield
    finally:
        _is_awaited.reset(token)
