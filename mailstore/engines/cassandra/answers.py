"""From one of the driver's requests to its awaited answer."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from cassandra import OperationTimedOut
from cassandra.cluster import ResponseFuture

from mailstore.engines.cassandra.session import REQUEST_SECONDS
from mailstore.engines.handover import hand_over
from mailstore.engines.port import Row

HEDGE_SECONDS = 0.05  # after which a read also goes to the next node, in case the first is frozen
DOUBT_SECONDS = 0.4  # after which, and again and again, a request asks whether it can still succeed


class ResultPage(NamedTuple):
    rows: list[Row]
    next: bytes | None


async def answer(
    request: ResponseFuture, is_hopeless: Callable[[], bool], *, hedged: bool
) -> ResultPage:
    """Sends the request. The timers are the loop's: each of the driver's would wake its thread."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[ResultPage] = loop.create_future()
    timer = loop.call_later(HEDGE_SECONDS, _late, future, is_hopeless, request if hedged else None)
    request.add_callback(_on_rows, future, request)
    request.add_errback(partial(hand_over, future))
    try:
        request.send_request()
        return await future
    finally:
        timer.cancel()
        request.clear_callbacks()  # they hold the request, which would wait for the collector


def _late(
    future: asyncio.Future[ResultPage],
    is_hopeless: Callable[[], bool],
    hedged: ResponseFuture | None,
) -> None:
    if future.done():
        return
    delay = DOUBT_SECONDS - HEDGE_SECONDS
    future.get_loop().call_later(delay, _doubt, future, is_hopeless, DOUBT_SECONDS)
    if hedged is not None:
        hedged.send_request(error_no_hosts=False)


def _doubt(
    future: asyncio.Future[ResultPage], is_hopeless: Callable[[], bool], waited: float
) -> None:
    if future.done():
        return
    if waited >= REQUEST_SECONDS or is_hopeless():
        hand_over(future, OperationTimedOut())
    else:
        loop = future.get_loop()
        loop.call_later(DOUBT_SECONDS, _doubt, future, is_hopeless, waited + DOUBT_SECONDS)


def _on_rows(rows: list[Row], future: asyncio.Future[ResultPage], request: ResponseFuture) -> None:
    hand_over(
        future, ResultPage(rows, request.result().paging_state if request.has_more_pages else None)
    )
