"""Answers that are JSON already. The models of their routes only describe them."""

from collections.abc import Callable
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response

from mailstore.http.streaming import response_from
from mailstore.mail.model.values import AccountState, Head
from mailstore.service.rendering import Rendering
from mailstore.service.spool import Spool

T = TypeVar("T")

STATE_HEADER = "Mailstore-State"


def answer(content: Any, state: Head | AccountState, status: int = 200) -> Response:
    """`content` is bytes of JSON, or anything that orjson takes; None is no body."""
    headers = _headers(state)
    if content is None:
        return Response(status_code=status, headers=headers)
    body = content if isinstance(content, bytes) else orjson.dumps(content)
    return Response(body, status, headers, "application/json")


async def spooled_answer(json: Spool, head: Head) -> Response:
    return await response_from(json, _headers(head) | {"Content-Type": "application/json"})


def _headers(state: Head | AccountState) -> dict[str, str]:
    return {
        STATE_HEADER: str(state.state if isinstance(state, Head) else state),
        "Cache-Control": "no-store",
    }


def deferred(task: str) -> Response:
    """The answer to a write that waits for a quorum, and so has made no state yet."""
    return Response(orjson.dumps({"task": task}), 202, media_type="application/json")


def rendering_for(request: Request, render: Callable[[T], bytes]) -> Rendering[T]:
    """For JSON that depends on nothing but the account's state and the request's target."""
    return Rendering(f"{request.scope['path']}?{request.scope['query_string']!r}", render)


def array_of(items: list[bytes]) -> orjson.Fragment:
    return orjson.Fragment(b"[%b]" % b",".join(items))
