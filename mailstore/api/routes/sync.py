"""Keeping a client in step: what has changed, and word that something has."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import Header, Response
from pydantic import BaseModel, Field
from sse_starlette import EventSourceResponse, ServerSentEvent

from mailstore.api.answers import answer
from mailstore.api.auth import (
    CanRead,
)
from mailstore.api.routing import router_for
from mailstore.errors import MailstoreError
from mailstore.mail.model import values
from mailstore.service import sync

router = router_for("sync")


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
async def get_changes(access: CanRead, since: str) -> Response:
    change, state, has_more = await sync.changes_since(access, since)
    ids = access.ids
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
    access: CanRead,
    last: Annotated[str | None, Header(alias="Last-Event-ID")] = None,
) -> Response:
    """An event for each new state, starting with the present one unless that is `Last-Event-ID`."""
    await sync.current_head(access)  # a store that is away can still be a 503

    async def events(told: str | None) -> AsyncIterator[ServerSentEvent]:
        with suppress(MailstoreError):  # the client reconnects, and is told then
            async with aclosing(sync.watch(access)) as states:
                async for state in states:
                    if str(state) != told:
                        told = str(state)
                        yield ServerSentEvent(f'{{"state":"{told}"}}', id=told)

    return EventSourceResponse(events(last), sep="\n", send_timeout=30)


def _delta(delta: values.Delta, id_of: Callable[[int], str]) -> dict[str, list[str]]:
    return {
        "created": list(map(id_of, delta.created)),
        "updated": list(map(id_of, delta.updated)),
        "destroyed": list(map(id_of, delta.destroyed)),
    }
