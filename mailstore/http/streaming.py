"""Bodies that may be large, between a client and a spool."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from mailstore.errors import MailstoreError
from mailstore.service.spool import Spool

PATIENCE = 60.0  # seconds that a body may fall behind the slowest rate
_SLOWEST_RATE = 1000  # bytes a second


class TooSlow(MailstoreError):
    code = "request_timeout"
    status = 408


def bounded(receive: Receive, limit: int, too_large: Exception) -> Receive:
    """Only the time spent waiting for the client counts against it."""
    received, patience = 0, PATIENCE

    async def receiving() -> Message:
        nonlocal received, patience
        began = time.monotonic()
        try:
            async with asyncio.timeout(patience):
                message = await receive()
        except TimeoutError:
            raise TooSlow("The request's body came too slowly.") from None
        size = len(message.get("body", b""))
        patience = min(PATIENCE, patience - (time.monotonic() - began) + size / _SLOWEST_RATE)
        received += size
        if received > limit:
            raise too_large
        return message

    return receiving


@asynccontextmanager
async def body_of(request: Request) -> AsyncIterator[Spool]:
    with Spool() as body:
        async for piece in request.stream():
            await body.write(piece)
        yield body


async def response_from(body: Spool, headers: Mapping[str, str], status: int = 200) -> Response:
    """It closes `body`."""
    if body.is_in_memory:
        return Response(await body.read(), status, headers)
    return _Streamed(body, headers, status)


class Generated(StreamingResponse):
    """Its length is unknown, so a failure shows as a body that lacks its last chunk."""

    def __init__(self, pieces: AsyncGenerator[bytes, None], headers: Mapping[str, str]) -> None:
        super().__init__(pieces, headers=headers)
        self._pieces = pieces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._pieces):
            await super().__call__(scope, receive, send)


class _Streamed(StreamingResponse):
    def __init__(self, body: Spool, headers: Mapping[str, str], status: int) -> None:
        super().__init__(body.pieces(), status, {**headers, "Content-Length": str(body.size)})
        self._spool = body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._spool:
            await super().__call__(scope, receive, send)
