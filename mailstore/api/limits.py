"""Refusing a request that is too large."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailstore.api.problems import problem
from mailstore.errors import TooLarge
from mailstore.mail.model.values import MAX_MESSAGE_BYTES

MAX_JSON_BYTES = 5 << 20
_RAW_BODIES = {"/v1/messages": "A message", "/v1/uploads": "An upload"}


class BodyLimit:
    """Refuses by Content-Length before anything is read, and otherwise once the limit is passed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            return await self._app(scope, receive, send)
        thing = _RAW_BODIES.get(scope["path"])
        limit = MAX_MESSAGE_BYTES if thing else MAX_JSON_BYTES
        refusal = f"{thing or 'A JSON body'} may have at most {limit >> 20} MiB."
        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            return await problem(TooLarge(refusal))(scope, receive, send)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise TooLarge(refusal)
            return message

        return await self._app(scope, counted, send)
