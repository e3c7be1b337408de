"""Bounds on a request's body: how large it may be, how slow, and how many are in memory."""

import asyncio
import re
import time

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailstore.api.problems import problem
from mailstore.api.state import service_of
from mailstore.api.streaming import body_of
from mailstore.errors import InvalidRequest, MailstoreError, TooLarge
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.service.spool import BUFFER_BYTES

MAX_JSON_BYTES = 5 << 20
PATIENCE = 60.0  # seconds that a body may fall behind the slowest rate
_SLOWEST_RATE = 1000  # bytes a second
_RAW_BODIES = {"/v1/messages": "A message", "/v1/send/raw": "A message", "/v1/uploads": "An upload"}
_IMPORT_PART = re.compile(r"/v1/imports/[^/]+/parts/[^/]+")


class TooSlow(MailstoreError):
    code = "request_timeout"
    status = 408


class BodyLimit:
    """Refuses by Content-Length before anything is read, and otherwise once the limit is passed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET":
            return await self._app(scope, receive, send)
        thing = _RAW_BODIES.get(scope["path"])
        if _IMPORT_PART.fullmatch(scope["path"]):
            thing = "An upload"
        limit = MAX_MESSAGE_BYTES if thing else MAX_JSON_BYTES
        refusal = f"{thing or 'A JSON body'} may have at most {limit >> 20} MiB."
        headers = dict(scope["headers"])
        declared = int(headers.get(b"content-length", 0))
        if declared > limit:
            return await problem(TooLarge(refusal))(scope, receive, send)
        bounded = _bounded(receive, limit, refusal)
        if thing or (declared <= BUFFER_BYTES and b"transfer-encoding" not in headers):
            return await self._app(scope, bounded, send)
        try:
            return await self._within_budget(Request(scope, bounded), send)
        except ClientDisconnect:
            return await problem(InvalidRequest("The body cannot be read."))(scope, receive, send)
        except MailstoreError as error:
            return await problem(error)(scope, receive, send)

    async def _within_budget(self, request: Request, send: Send) -> None:
        """FastAPI reads JSON whole, and before it knows the account. Credentials stand for that."""
        client = request.headers.get("authorization") or request.headers.get("cookie", "")
        budget = service_of(request).budget
        async with body_of(request) as body, budget.for_request(client, body.size):
            unread = [{"type": "http.request", "body": await body.read()}]

            async def replay() -> Message:
                return unread.pop() if unread else await request.receive()

            await self._app(request.scope, replay, send)


def _bounded(receive: Receive, limit: int, refusal: str) -> Receive:
    """Only the time spent waiting for the client counts against it."""
    received, patience = 0, PATIENCE

    async def bounded() -> Message:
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
            raise TooLarge(refusal)
        return message

    return bounded
