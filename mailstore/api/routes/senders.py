"""The sender of a message: loading their images, leaving their list, answering their invitation."""

from typing import Annotated

from fastapi import Path, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanModify, CanRead, CanSend
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import Conflict, OverQuota, RateLimited
from mailstore.mime.rsvp import Answer
from mailstore.service import invitations, unsubscribing
from mailstore.service.filters import senders

router = router_for("messages")

Sender = Annotated[str, Path(description="An address")]


class ImageSenders(BaseModel):
    items: list[str]


class Rsvp(RequestModel):
    answer: Answer


class Unsubscription(RequestModel):
    method: unsubscribing.Method = Field(description="One that the message's `unsubscribe` offers")


@router.get("/v1/messages/{id}/sender", response_model=senders.Standing)
async def get_sender_standing(access: CanRead, id: str) -> Response:
    """Whether its sender is blocked, and whether its remote images may load unasked."""
    return answer(*await senders.standing(access, access.ids.message_number(id)))


@router.get("/v1/image-senders", response_model=ImageSenders)
async def list_image_senders(access: CanRead) -> Response:
    allowed, head = await senders.image_senders(access)
    return answer({"items": allowed}, head)


@router.put("/v1/image-senders/{sender:path}", status_code=204)
async def allow_images(
    access: CanModify, request: Request, sender: Sender, key: KeyHeader = None
) -> Response:
    head = await senders.allow_images(access, sender, await key_for(request, key))
    return answer(None, head, 204)


@router.delete("/v1/image-senders/{sender:path}", status_code=204)
async def hide_images(
    access: CanModify, request: Request, sender: Sender, key: KeyHeader = None
) -> Response:
    head = await senders.hide_images(access, sender, await key_for(request, key))
    return answer(None, head, 204)


@router.get("/v1/messages/{id}/rsvp", response_model=invitations.Attendance)
async def get_rsvp(access: CanRead, id: str) -> Response:
    return answer(*await invitations.attendance(access, access.ids.message_number(id)))


@router.put("/v1/messages/{id}/rsvp", response_model=invitations.Attendance)
@refuses(Conflict, OverQuota, RateLimited)
async def answer_invitation(access: CanSend, id: str, body: Rsvp) -> Response:
    """Sends the organiser a reply, unless that is the answer already. It needs `read` too."""
    return answer(*await invitations.answer(access, access.ids.message_number(id), body.answer))


@router.post("/v1/messages/{id}/unsubscribe", status_code=204)
@refuses(unsubscribing.ListRefused, OverQuota, RateLimited)
async def unsubscribe(
    access: CanSend, request: Request, id: str, body: Unsubscription, key: KeyHeader = None
) -> Response:
    """It needs `read` too."""
    number, once = access.ids.message_number(id), await key_for(request, key)
    return answer(None, await unsubscribing.unsubscribe(access, number, body.method, once), 204)
