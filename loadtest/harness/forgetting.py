"""`mailstore` with a port on which its worker can be made cold: `python FILE PORT serve …`.

Sent `a`, the worker ends the commits that it has begun and empties all of its caches: rulers, rows
and tokens. It then knows of an account what it would know after serving more accounts than it can
remember. Sent `r`, it forgets only what its commits have learned, such as that it has rivals. It
answers with the number of entries that it dropped.

A release runs this file too, so it imports nothing of the harness.
"""

import asyncio
import gc
import sys
from functools import cache
from typing import Any
from unittest.mock import patch
from weakref import WeakValueDictionary

import cachetools
import uvicorn

from mailstore.cli.main import main

_CACHES = WeakValueDictionary[int, cachetools.Cache[Any, Any]]()


async def _forget(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while what := await reader.read(1):
        await _worker().settle()
        caches = list(_CACHES.values())
        if what == b"r":
            caches = [it for it in caches if _is(next(iter(it.values()), None), "Memory")]
        dropped = sum(map(len, caches))
        for each in caches:
            each.clear()
        writer.write(b"%d\n" % dropped)
    writer.close()


@cache
def _worker() -> Any:
    gc.unfreeze()  # or what the server made at its start would not be listed
    found = [each for each in gc.get_objects() if _is(each, "Worker")]
    gc.freeze()
    return found[0]


def _is(value: object, name: str) -> bool:
    """By its name, since versions keep a class in different modules."""
    kind = type(value)
    return kind.__name__ == name and kind.__module__.startswith("mailstore.")


def _watch_caches() -> None:
    make = cachetools.Cache.__init__

    def make_and_watch(made: Any, *args: Any, **options: Any) -> None:
        make(made, *args, **options)
        _CACHES[id(made)] = made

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
