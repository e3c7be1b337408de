"""Working on a few items at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


async def each_of(
    items: Iterable[T],
    work: Callable[[T], Awaitable[R]],
    at_once: int,
    *,
    finish_begun: bool = False,
) -> list[R]:
    """Gives the results in the order of the items.

    After a failure no more is begun. What has begun is cancelled, or with `finish_begun` runs to
    its end. Only then is the first failure raised, as it is, so no work outlives the call.
    """
    if not (every := list(items)):
        return []
    waiting = enumerate(every)
    results: dict[int, R] = {}
    failures: list[Exception] = []

    async def take_turns() -> None:
        for place, item in waiting:
            if failures:
                return
            try:
                results[place] = await work(item)
            except Exception as error:
                failures.append(error)
                if not finish_begun:
                    raise

    with suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as group:
            for _ in range(min(len(every), at_once)):
                group.create_task(take_turns())
    if failures:
        raise failures[0]
    return [results[place] for place in range(len(every))]
