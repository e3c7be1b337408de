"""Bodies that may be large, between a client and a spool."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from mailstore.service.spool import Spool

# Describes a route that reads its body with `body_of`.
RAW_MESSAGE = {
    "requestBody": {
        "required": True,
        "content": {"message/rfc822": {"schema": {"type": "string", "format": "binary"}}},
    }
}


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
