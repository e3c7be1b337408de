"""A process pool that leaves Ctrl-C to its parent, and never outlives it."""

import asyncio
import multiprocessing
import os
import resource
import signal
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import asynccontextmanager, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar

from mailstore.errors import MailstoreError
from mailstore.offloading import outliving

T = TypeVar("T")

# A worker holds this except while it does a task. Were it to exit halfway through sending a
# result, the pool would wait for the rest for ever.
_between_tasks = threading.Lock()


class ProcessEnded(MailstoreError):
    """It was killed, or has crashed."""


@asynccontextmanager
async def process_pool(
    workers: int, *, interrupt: bool = False
) -> AsyncIterator[ProcessPoolExecutor]:
    """Workers start when needed. At the end their tasks are waited for, unless `interrupt`."""
    context = multiprocessing.get_context("spawn")  # a fork would copy the engine's held locks
    theirs, lifeline = context.Pipe(duplex=False)
    with theirs, lifeline:
        pool = ProcessPoolExecutor(workers, context, _start_worker, (theirs,))
        try:
            yield pool
        finally:
            if interrupt:
                lifeline.close()
            await asyncio.to_thread(pool.shutdown, cancel_futures=True)


async def run(pool: ProcessPoolExecutor, task: Callable[[], T]) -> T:
    """`task` and its result are pickled."""
    try:
        # This may start a worker, which inherits the mask and so is deaf to Ctrl-C from birth.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            future = pool.submit(_do, task)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        # A pool that breaks fails all its futures, and trips over one that is cancelled.
        return await outliving(asyncio.wrap_future(future))
    except BrokenProcessPool:
        raise ProcessEnded("the process that reads the mail ended unexpectedly") from None


def limit_memory(spare_bytes: int) -> None:
    """This process gets a `MemoryError` once it has grown by that much."""
    with suppress(OSError, ValueError):  # it is not Linux, or a lower limit is set already
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + spare_bytes
        resource.setrlimit(resource.RLIMIT_AS, (most, most))


def _start_worker(lifeline: Connection) -> None:
    _between_tasks.acquire()
    threading.Thread(target=_exit_when_cut, args=[lifeline], daemon=True).start()


def _exit_when_cut(lifeline: Connection) -> None:
    wait([lifeline])  # nothing is ever sent: it closes, however the parent ends
    parent = multiprocessing.parent_process()
    while parent and parent.is_alive() and not _between_tasks.acquire(timeout=0.1):
        pass
    os._exit(0)


def _do(task: Callable[[], T]) -> T:
    _between_tasks.release()
    try:
        return task()
    finally:
        _between_tasks.acquire()
