"""HEAD, wherever there is GET (RFC 9110 section 9.3.2).

Everything inside sees a GET, so rights, levels and headers cannot differ between the two.
"""

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_IS_HEAD = "mailstore.head"


class HeadAsGet:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "HEAD":
            return await self._app(scope, receive, send)
        as_get = {**scope, "method": "GET", _IS_HEAD: True}

        async def sending(message: Message) -> None:
            """Ends the answer after its headers. A stream takes that for a client that has left."""
            if message["type"] == "http.response.start":
                scope["route"] = as_get.get("route")  # for the log
                await send(message)
                await send({"type": "http.response.body"})

        return await self._app(as_get, receive, sending)


def is_head(request: Request) -> bool:
    return _IS_HEAD in request.scope
