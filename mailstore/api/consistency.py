"""The headers by which a request chooses its level, and an answer admits that it may be stale.

They are read here and not as parameters, because FastAPI pays for every parameter on every request.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from fastapi import FastAPI, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mailstore.accounts.model import Account
from mailstore.api.answers import STATE_HEADER
from mailstore.api.problems import problem
from mailstore.engines.levels import CHOICES, level_named
from mailstore.engines.port import Level
from mailstore.errors import InvalidRequest
from mailstore.mailbox import heads, levels
from mailstore.mailbox.ids import seq_of
from mailstore.mailbox.worker import Mailbox, Worker

_CHOICE = "mailstore.choice"

_REQUEST_HEADERS = [
    {
        "name": "Mailstore-Consistency",
        "in": "header",
        "description": "How many replicas to wait for; by default the server's setting. Below a "
        "quorum a read may be stale, and adding or changing mail may answer 202 with a task",
        "schema": {"type": "string", "enum": list(CHOICES)},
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


class Choice(NamedTuple):
    level: Level
    min_state: str | None


class Consistency:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            return await self._app(scope, receive, send)
        worker, is_read = scope["app"].state.worker, scope["method"] == "GET"
        try:
            level, _ = scope[_CHOICE] = _choice(worker, dict(scope["headers"]), is_read)
        except InvalidRequest as error:
            return await problem(error)(scope, receive, send)
        if not (is_read and worker.engine.replicas.is_below_quorum(level)):
            return await self._app(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"mailstore-stale", b"true")]
            await send(message)

        return await self._app(scope, receive, sending)


def _choice(worker: Worker, headers: dict[bytes, bytes], is_read: bool) -> Choice:
    replicas, level = worker.engine.replicas, worker.read_level if is_read else worker.write_level
    if (name := headers.get(b"mailstore-consistency")) is not None:
        level = replicas.resolve(level_named(name.decode("latin-1")), to_read=is_read)
    if (min_state := headers.get(b"mailstore-min-state")) is None:
        return Choice(level, None)
    # One replica can hold a head without its batch, so no state that it shows proves anything.
    enough = Level.QUORUM if replicas.is_below_quorum(level) else level
    return Choice(enough, min_state.decode("latin-1"))


def level_of(request: Request) -> Level:
    level: Level = request.scope[_CHOICE].level
    return level


async def mailbox_of(request: Request, account: Account) -> Mailbox:
    scope = request.scope
    level, min_state = scope[_CHOICE]
    at_level = levels.to_read if scope["method"] == "GET" else levels.to_write
    worker = scope["app"].state.worker
    mailbox = at_level(worker, account.id, level, account.quota)
    if min_state is not None:
        seq_of(min_state, await heads.current(mailbox))
    return replace(mailbox, epoch=await _epoch(levels.to_read(worker, account.id, level)))


async def _epoch(mailbox: Mailbox) -> str:
    """It changes only while the servers are stopped, so any head that was seen will do."""
    if known := mailbox.worker.recall(mailbox.account):
        return known.head.epoch
    reading = await heads.glance(mailbox)
    if reading.is_applied and not reading.head.removed:
        mailbox.worker.remember(mailbox.account, reading.head, {})
    return reading.head.epoch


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
