"""Keeping a client in step: what has changed, and word that something has."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import Header, Request, Response
from pydantic import BaseModel, Field
from sse_starlette import EventSourceResponse, ServerSentEvent

from mailstore.api.answers import answer
from mailstore.api.auth import CanRead, Reader
from mailstore.api.routing import router_for
from mailstore.api.state import watcher_of
from mailstore.errors import MailstoreError
from mailstore.mailbox import changes, heads, model

router = router_for("sync")

_TOKEN_CHECK_SECONDS = 5


class Delta(BaseModel):
    created: list[str]
    updated: list[str]
    destroyed: list[str]


class Changes(BaseModel):
    state: str
    has_more: bool
    delivered: list[str] = Field(description="New mail that was neither imported nor written here")
    messages: Delta
    threads: Delta
    collections: Delta


@router.get("/v1/changes", response_model=Changes)
async def get_changes(mailbox: CanRead, since: str) -> Response:
    change, state, has_more = await changes.since(mailbox, since)
    ids = mailbox.ids
    fields = {
        "state": str(state),
        "has_more": has_more,
        "delivered": list(map(ids.message, change.delivered)),
        "messages": _delta(change.messages, ids.message),
        "threads": _delta(change.threads, ids.thread),
        "collections": _delta(change.collections, ids.collection),
    }
    return answer(fields, state)


@router.get(
    "/v1/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}},
)
async def stream_events(
    caller: Reader,
    request: Request,
    last: Annotated[str | None, Header(alias="Last-Event-ID")] = None,
) -> Response:
    """An event for each new state, starting with the present one unless that is `Last-Event-ID`."""
    await heads.current(caller.mailbox)  # a store that is away can still be a 503

    async def events(told: str | None) -> AsyncIterator[ServerSentEvent]:
        states = watcher_of(request).states(caller.mailbox, at_least_every=_TOKEN_CHECK_SECONDS)
        with suppress(MailstoreError):  # the client reconnects, and is told then
            async with aclosing(states):
                async for state in states:
                    if not await caller.still_holds():
                        return
                    if str(state) != told:
                        told = str(state)
                        yield ServerSentEvent(f'{{"state":"{told}"}}', id=told)

    return EventSourceResponse(events(last), sep="\n", send_timeout=30)


def _delta(delta: model.Delta, id_of: Callable[[int], str]) -> dict[str, list[str]]:
    return {
        "created": list(map(id_of, delta.created)),
        "updated": list(map(id_of, delta.updated)),
        "destroyed": list(map(id_of, delta.destroyed)),
    }
