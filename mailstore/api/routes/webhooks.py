"""One's own webhooks."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Request, Response
from msgspec.structs import asdict
from pydantic import AfterValidator, BaseModel, Field, Strict

from mailstore.api.answers import answer
from mailstore.api.auth import CanModify, CanRead
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired, RateLimited
from mailstore.mail.model import webhooks as values
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.model.webhooks import EventType, OffReason
from mailstore.service import webhooks

router = router_for("webhooks", prefix="/v1/webhooks")

Events = Annotated[
    list[Annotated[EventType, Strict(False)]],
    Field(min_length=1, max_length=20),
    AfterValidator(lambda named: [kind for kind in EventType if kind in named]),
]
_SUMMARIES = "Whether `mail.delivered` has each message's summary, and not only its id"


class WebhookWish(RequestModel):
    url: str = Field(description="An https:// URL with a public address")
    events: Events = Field(list(EventType))
    summaries: bool = Field(False, description=_SUMMARIES)
    enabled: bool = True


class WebhookChange(RequestModel):
    url: str | None = None
    events: Events | None = None
    summaries: bool | None = Field(None, description=_SUMMARIES)
    enabled: bool | None = None


class Webhook(BaseModel):
    id: str
    url: str
    events: list[EventType]
    summaries: bool
    enabled: bool
    disabled_reason: OffReason | None
    token_id: str = Field(description="The token with which it ends")
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="Signs its events. Only this request and its repeats show it.")


class Webhooks(BaseModel):
    items: list[Webhook]


class WebhookAttempt(BaseModel):
    at: datetime
    event_id: str = Field(description="As in the header `webhook-id`")
    type: EventType
    milliseconds: int
    status: int | None = Field(description="Of the answer, if there was one")
    error: str | None = Field(description="Null if the event was taken")


class WebhookAttempts(BaseModel):
    items: list[WebhookAttempt] = Field(description="The last 20, newest first")


@router.get("", response_model=Webhooks)
async def list_webhooks(access: CanRead) -> Response:
    """A session sees all of them, and a token those that it made."""
    hooks, head = await webhooks.list_webhooks(access)
    return answer({"items": list(map(_fields, hooks))}, head)


@router.post("", status_code=201, response_model=NewWebhook)
@refuses(ConfirmationRequired, RateLimited)
async def create_webhook(
    access: CanModify, wish: WebhookWish, request: Request, key: KeyHeader = None
) -> Response:
    """It needs `read` too. The webhook ends with this token, or with a session's password."""
    hook, head = await webhooks.add(
        access,
        url=wish.url,
        events=tuple(wish.events),
        summaries=wish.summaries,
        enabled=wish.enabled,
        once=await key_for(request, key),
    )
    fields = _fields(hook) | {"secret": webhooks.secret_of(hook.key)}
    return answer(fields, head, status=201)


@router.get("/{id}", response_model=Webhook)
async def get_webhook(access: CanRead, id: str) -> Response:
    hook, head = await webhooks.get(access, id)
    return answer(_fields(hook), head)


@router.patch("/{id}", response_model=Webhook)
@refuses(ConfirmationRequired, RateLimited)
async def change_webhook(
    access: CanModify, id: str, change: WebhookChange, request: Request, key: KeyHeader = None
) -> Response:
    """It needs `read` too. An event that waits for its next attempt is tried at once."""
    given = change.model_dump(exclude_none=True)
    if change.events:
        given["events"] = tuple(change.events)
    hook, head = await webhooks.change(access, id, once=await key_for(request, key), **given)
    return answer(_fields(hook), head)


@router.delete("/{id}", status_code=204)
async def delete_webhook(
    access: CanModify, id: str, request: Request, key: KeyHeader = None
) -> Response:
    """It needs `read` too."""
    head = await webhooks.remove(access, id, once=await key_for(request, key))
    return answer(None, head, 204)


@router.get("/{id}/attempts", response_model=WebhookAttempts)
async def list_webhook_attempts(access: CanRead, id: str) -> Response:
    attempts, head = await webhooks.attempts(access, id)
    items = [asdict(attempt) | {"at": rfc3339(attempt.at)} for attempt in attempts]
    return answer({"items": items}, head)


def _fields(hook: values.Webhook) -> dict[str, Any]:
    return {
        "id": hook.id,
        "url": hook.url,
        "events": hook.events,
        "summaries": hook.summaries,
        "enabled": hook.off is None,
        "disabled_reason": hook.off,
        "token_id": hook.token,
        "created_at": rfc3339(hook.created_at),
    }
