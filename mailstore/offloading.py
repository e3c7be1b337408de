"""Keeping work that only computes, such as parsing mail, off the event loop."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

ON_THE_LOOP_BYTES = 32 << 10  # up to here, the work costs less than handing it to a thread


async def offload(account: str, size: int, work: Callable[[], T]) -> T:
    """Does `work`, which is on `size` bytes of that account's mail."""
    return work() if size <= ON_THE_LOOP_BYTES else await asyncio.to_thread(work)
