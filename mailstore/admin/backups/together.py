"""Working on a few items at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


async def each_of(items: Iterable[T], work: Callable[[T], Awaitable[None]], at_once: int) -> None:
    """After a failure no more is begun, and it is raised once all that was begun has ended."""
    waiting, failures = iter(items), []

    async def take_turns() -> None:
        for item in waiting:
            try:
                await work(item)
            except Exception as error:
                failures.append(error)
            if failures:
                return

    await asyncio.gather(*(take_turns() for _ in range(at_once)))
    if failures:
        raise failures[0]
