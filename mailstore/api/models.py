"""The shapes that several resources share."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

from mailstore.mail.model.values import DeliveryStatus

# Pydantic describes every fault, at hundreds of times the memory of the JSON that has them. So a
# list stops at its first, and an object with absurdly many fields is not looked into.
IdList = Annotated[list[str], Field(fail_fast=True)]
_MAX_FIELDS = 50


class RequestModel(BaseModel):
    """Takes JSON's types as they are, and refuses a field that it does not know."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _is_small(cls, given: object) -> object:
        if isinstance(given, dict) and len(given) > _MAX_FIELDS:
            raise ValueError("It has too many fields")
        return given


class Address(BaseModel):
    name: str | None
    email: str


class Snippet(BaseModel):
    text: str
    ranges: list[tuple[int, int]] = Field(description="Start and end of each match, in code points")


class FileMatch(BaseModel):
    id: str = Field(description="The attachment's")
    name: Snippet
    snippet: Snippet | None = Field(description="Of its text, if that matched")


class Matches(BaseModel):
    """What matched outside a message's text. Each text is null unless it has a match."""

    message_id: str
    subject: Snippet | None
    from_name: Snippet | None
    from_email: Snippet | None
    files: list[FileMatch]


class Unsent(BaseModel):
    email: str
    status: DeliveryStatus
    detail: str | None


class Delivery(BaseModel):
    status: DeliveryStatus = Field(description="That of the recipient who is worst off")
    recipients: int
    sent: int = Field(description="To how many of them it has gone out")
    unsent: list[Unsent] = Field(description="The others, worst first; at most 20")


class Filed(BaseModel):
    """Where a message is, and how it is marked."""

    id: str
    thread_id: str
    folder: str
    tags: list[str]
    seen: bool
    starred: bool
    answered: bool


class Summary(Filed):
    subject: str
    sender: Address | None = Field(alias="from")
    to: list[Address] = Field(description="At most the first five, except in a full message")
    sent_at: datetime | None
    received_at: datetime
    size: int
    preview: str
    has_attachments: bool
    draft_id: str | None = Field(None, description="Only for the message of a draft")
    delivery: Delivery | None = Field(None, description="Only for mail that was sent from here")
    sent_by: str | None = Field(None, description="Only for mail that a delegate sent")
    snoozed_until: datetime | None = Field(None, description="Only for snoozed mail")
    woke_at: datetime | None = Field(None, description="Only for mail that is back from a snooze")
    send_at: datetime | None = Field(None, description="Only for scheduled mail")
    snippet: Snippet | None = Field(None, description="Only in search results")
    matches: Matches | None = Field(None, description="Only in search results that have any")


class TaskAccepted(BaseModel):
    task: str = Field(description="Follow it at /v1/tasks/{id}")


# Describes a route that reads its body with `body_of`.
RAW_MESSAGE = {
    "requestBody": {
        "required": True,
        "content": {"message/rfc822": {"schema": {"type": "string", "format": "binary"}}},
    }
}
