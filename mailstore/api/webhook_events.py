"""The requests that webhooks receive, for the `webhooks` of the OpenAPI description."""

from datetime import datetime
from typing import Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from mailstore.api.models import Summary


class EventAccount(BaseModel):
    id: str
    address: str


class _Event(BaseModel):
    timestamp: datetime
    account: EventAccount


class MailDelivered(_Event):
    """New mail has arrived, in any folder. Imports, drafts and copies in Sent do not count."""

    type: Literal["mail.delivered"]
    webhook_id: str
    ids: list[str] = Field(min_length=1, max_length=100, description="Oldest first")
    messages: list[Summary] = Field(
        default_factory=list, description="Only with `summaries`: those that still exist"
    )


class MailChanged(_Event):
    """Messages, threads or collections have changed. `/v1/changes` says how."""

    type: Literal["mail.changed"]
    webhook_id: str
    since: str = Field(description="The state before these changes")
    state: str = Field(description="The state after them")


class RecipientCounts(BaseModel):
    sent: int
    failed: int
    cancelled: int


class SendFinished(_Event):
    """A send has an outcome for every recipient, or a scheduled message is back in Drafts."""

    type: Literal["send.finished"]
    webhook_id: str
    task: str | None = Field(description="`/v1/tasks/{id}` names the recipients")
    id: str | None = Field(description="Of the copy in Sent")
    scheduled_id: str | None = Field(description="The `id` that scheduling it gave, if any")
    status: Literal["sent", "failed", "cancelled", "returned"] = Field(
        description="The worst of the outcomes. `returned` mail was not sent, and has no task"
    )
    recipients: RecipientCounts


class MessageDelivered(_Event):
    """For the operator's webhook alone: a message has arrived for any account."""

    type: Literal["message.delivered"]
    message: Summary


_EVENTS: dict[str, type[BaseModel]] = {
    "mail.delivered": MailDelivered,
    "mail.changed": MailChanged,
    "send.finished": SendFinished,
    "message.delivered": MessageDelivered,
}
_HEADERS = {
    "webhook-id": "The same each time that one event is posted",
    "webhook-timestamp": "When this attempt was signed, in seconds since 1970",
    "webhook-signature": "`v1,` and the base64 of the HMAC-SHA256 of `id.timestamp.body`",
}
_SCHEMAS = "#/components/schemas/"


def describe(app: FastAPI) -> None:
    plain = app.openapi

    def with_webhooks() -> dict[str, Any]:
        if app.openapi_schema:
            return app.openapi_schema
        schema = plain()
        _, models = models_json_schema(
            [(model, "serialization") for model in _EVENTS.values()],
            ref_template=_SCHEMAS + "{model}",
        )
        schema["components"]["schemas"] = models["$defs"] | schema["components"]["schemas"]
        schema["webhooks"] = {name: {"post": _operation(name)} for name in _EVENTS}
        return schema

    app.openapi = with_webhooks  # type: ignore[method-assign]


def _operation(name: str) -> dict[str, Any]:
    model = _EVENTS[name]
    header = {"in": "header", "required": True, "schema": {"type": "string"}}
    content = {"application/json": {"schema": {"$ref": _SCHEMAS + model.__name__}}}
    return {
        "operationId": name.replace(".", "_"),
        "description": model.__doc__,
        "parameters": [header | {"name": n, "description": text} for n, text in _HEADERS.items()],
        "requestBody": {"required": True, "content": content},
        "responses": {"2XX": {"description": "The event is taken. Otherwise it is posted again."}},
    }
