"""The headers by which a request chooses its level, and an answer admits that it may be stale.

They are read here and not as parameters, because FastAPI pays for every parameter on every request.
"""

from typing import Any

from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailstore.api.answers import STATE_HEADER
from mailstore.api.problems import problem
from mailstore.errors import InvalidRequest
from mailstore.service.consistency import LEVEL_NAMES, Consistency, choose

_CHOICE = "mailstore.choice"

_REQUEST_HEADERS = [
    {
        "name": "Mailstore-Consistency",
        "in": "header",
        "description": "How many replicas to wait for; by default the server's setting. Below a "
        "quorum a read may be stale, and adding or changing mail may answer 202 with a task",
        "schema": {"type": "string", "enum": list(LEVEL_NAMES)},
    },
    {
        "name": "Mailstore-Min-State",
        "in": "header",
        "description": "Answer from this state or a later one, whatever the level, or refuse",
        "schema": {"type": "string"},
    },
]
_STATE = {
    STATE_HEADER: {"description": "The state that was read or made", "schema": {"type": "string"}}
}
_STALE = {
    "Mailstore-Stale": {
        "description": "Present if the answer was read below a quorum: it may be old or incomplete",
        "schema": {"type": "string", "enum": ["true"]},
    }
}


class ChoosingLevels:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        name, min_state = (
            None if (value := headers.get(header)) is None else value.decode("latin-1")
            for header in (b"mailstore-consistency", b"mailstore-min-state")
        )
        try:
            chosen = scope[_CHOICE] = choose(scope["app"].state.service, name, min_state)
        except InvalidRequest as error:
            return await problem(error)(scope, receive, send)
        if not (scope["method"] == "GET" and chosen.may_be_stale):
            return await self._app(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"mailstore-stale", b"true")]
            await send(message)

        return await self._app(scope, receive, sending)


def consistency_of(request: Request) -> Consistency:
    chosen: Consistency = request.scope[_CHOICE]
    return chosen


def describe(app: FastAPI) -> None:
    """Adds the headers to the description of every route that takes an account's token."""
    plain = app.openapi

    def with_headers() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        schema = plain()
        for operations in schema["paths"].values():
            for method, operation in operations.items():
                if any("token" in scheme for scheme in operation.get("security", ())):
                    operation["parameters"] = [*operation.get("parameters", ()), *_REQUEST_HEADERS]
                    for status, response in operation["responses"].items():
                        if status.startswith("2"):
                            response["headers"] = _STATE | _STALE if method == "get" else _STATE
        return schema

    app.openapi = with_headers  # type: ignore[method-assign]
