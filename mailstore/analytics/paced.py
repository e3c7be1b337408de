"""The port as an executor uses it: from code that blocks, and no faster than the job's rate."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar, cast

from mailstore.engines.connect import open_engine
from mailstore.engines.port import Engine, Row

T = TypeVar("T")
R = TypeVar("R")

_BURST_SECONDS = 0.1  # of idleness that may be made up for
_SCALAR_BYTES = 8


def through_port(
    store: str, rate: int, work: Callable[[Engine, T], Coroutine[Any, Any, R]], items: Iterable[T]
) -> Iterator[R]:
    """Does `work` on each item in turn, over one connection."""
    with asyncio.Runner() as runner:
        engine = runner.run(open_engine(store, create=False))
        limited = paced(engine, rate) if rate else engine
        try:
            for item in items:
                yield runner.run(work(limited, item))
        finally:
            runner.run(engine.close())


def paced(engine: Engine, rate: int) -> Engine:
    return cast(Engine, _Paced(engine, rate))


class _Paced:
    """Holds each answer back until its bytes, and all before them, are due."""

    def __init__(self, engine: Engine, rate: int) -> None:
        self._engine = engine
        self._rate = rate
        self._due = time.monotonic()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    async def get(self, *args: Any, **options: Any) -> Row | None:
        row = await self._engine.get(*args, **options)
        await self._hold([row] if row else [])
        return row

    async def get_many(self, *args: Any, **options: Any) -> list[Row]:
        return await self._hold(await self._engine.get_many(*args, **options))

    async def slice(self, *args: Any, **options: Any) -> list[Row]:
        return await self._hold(await self._engine.slice(*args, **options))

    async def _hold(self, rows: list[Row]) -> list[Row]:
        values = chain.from_iterable(rows)
        size = sum([len(v) if isinstance(v, (bytes, str)) else _SCALAR_BYTES for v in values])
        now = time.monotonic()
        self._due = max(self._due, now - _BURST_SECONDS) + size / self._rate
        if self._due > now:
            await asyncio.sleep(self._due - now)
        return rows
