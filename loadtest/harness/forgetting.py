"""`mailstore` with a port on which its worker can be made cold: `python FILE PORT serve …`.

For each byte that arrives, the worker ends the commits that it has begun and empties all of its
caches: rulers, rows and tokens. It then knows of an account what it would know after serving more
accounts than it can remember. It answers with the number of entries that it dropped.

A release runs this file too, so it imports nothing of the harness.
"""

import asyncio
import gc
import sys
from typing import Any
from unittest.mock import patch
from weakref import WeakValueDictionary

import cachetools
import uvicorn

from mailstore.cli.main import main

_CACHES = WeakValueDictionary[int, cachetools.Cache[Any, Any]]()


async def _forget(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    gc.unfreeze()  # or what the server made at its start would not be listed
    workers = [each for each in gc.get_objects() if _is_worker(type(each))]
    gc.freeze()
    assert workers
    while await reader.read(1):
        for worker in workers:
            await worker.settle()
        caches = list(_CACHES.values())
        dropped = sum(map(len, caches))
        for cache in caches:
            cache.clear()
        writer.write(b"%d\n" % dropped)
    writer.close()


def _is_worker(kind: type) -> bool:
    return kind.__name__ == "Worker" and kind.__module__.startswith("mailstore.")


def _watch_caches() -> None:
    make = cachetools.Cache.__init__

    def make_and_watch(cache: Any, *args: Any, **options: Any) -> None:
        make(cache, *args, **options)
        _CACHES[id(cache)] = cache

    patch.object(cachetools.Cache, "__init__", make_and_watch).start()


def _listen(port: int) -> None:
    serve = uvicorn.Server.serve

    async def serve_and_listen(*args: Any, **options: Any) -> None:
        async with await asyncio.start_server(_forget, "127.0.0.1", port):
            await serve(*args, **options)

    patch.object(uvicorn.Server, "serve", serve_and_listen).start()


if __name__ == "__main__":
    _watch_caches()
    _listen(int(sys.argv.pop(1)))
    main()
