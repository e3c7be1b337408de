"""What a worker needs of the operating system: memory, descriptors, and word of its supervisor."""

import asyncio
import ctypes
import errno
import logging
import multiprocessing
import os
import platform
import resource
import signal
import threading
from contextlib import suppress

log = logging.getLogger(__name__)

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # see mallopt(3)
_OTHER_DESCRIPTORS = 2048  # for HTTP, LMTP, the store and spooled mail


def return_freed_memory() -> None:
    """Left alone, glibc learns to keep blocks of up to 32 MB, in an arena for each thread."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 256 << 10)  # the size of a body's chunk
        mallopt(_M_TRIM_THRESHOLD, 8 << 20)
        mallopt(_M_ARENA_MAX, 2)


def descriptors_for(connections: int) -> int:
    """Raises the limit on open files as far as it may, and says how many connections then fit."""
    limit, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = connections + _OTHER_DESCRIPTORS
    if limit == resource.RLIM_INFINITY or limit >= wanted:
        return connections
    with suppress(ValueError, OSError):  # macOS allows less than it says
        raised = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, most))
        limit = raised
    fitting = min(connections, max(limit - _OTHER_DESCRIPTORS, limit // 2))
    if fitting < connections:
        log.warning("With %d open files, a worker holds only %d connections", limit, fitting)
    return fitting


def end_with_supervisor() -> None:
    """A worker that outlived a killed supervisor would keep the port from the next server."""
    if (supervisor := multiprocessing.parent_process()) is None:
        return

    def watch() -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
        log.warning("The supervisor is gone, so this worker stops")

    threading.Thread(target=watch, name="supervisor", daemon=True).start()


async def watch_descriptors() -> None:
    """Without a descriptor, libuv drops each new connection and tells nobody."""
    while True:
        try:
            os.close(os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
                log.error("Out of file descriptors (limit %d): new connections are dropped", limit)
                await asyncio.sleep(60)
        await asyncio.sleep(1)
