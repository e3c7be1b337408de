"""Bounds on a request's body: how large it may be, how slow, and how many are in memory."""

import re

from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailstore.api.problems import problem
from mailstore.errors import InvalidRequest, MailstoreError, TooLarge
from mailstore.http.requests import service_of
from mailstore.http.streaming import body_of, bounded
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.service.spool import BUFFER_BYTES

MAX_JSON_BYTES = 5 << 20
_JMAP = "/jmap/"  # which states and keeps limits of its own
_RAW_BODIES = {"/v1/messages": "A message", "/v1/send/raw": "A message", "/v1/uploads": "An upload"}
_IMPORT_PART = re.compile(r"/v1/imports/[^/]+/parts/[^/]+")


class BodyLimit:
    """Refuses by Content-Length before anything is read, and otherwise once the limit is passed."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "GET" or scope["path"].startswith(_JMAP):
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
        receive = bounded(receive, limit, TooLarge(refusal))
        if thing or (declared <= BUFFER_BYTES and b"transfer-encoding" not in headers):
            return await self._app(scope, receive, send)
        try:
            return await self._within_budget(Request(scope, receive), send)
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
