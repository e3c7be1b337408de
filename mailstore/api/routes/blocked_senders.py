"""The senders whose mail goes to Spam."""

from typing import Annotated

from fastapi import Path, Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanModify, CanRead
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.routing import router_for
from mailstore.service.filters import blocked_senders

router = router_for("rules", prefix="/v1/blocked-senders")

Sender = Annotated[str, Path(description="An address, or a domain with or without its `@`")]


class BlockedSenders(BaseModel):
    items: list[str] = Field(description="Addresses, and `@domain` for a domain")


@router.get("", response_model=BlockedSenders)
async def list_blocked_senders(access: CanRead) -> Response:
    blocked, head = await blocked_senders.list_all(access)
    return answer({"items": blocked}, head)


@router.put("/{sender:path}", status_code=204)
async def block_sender(
    access: CanModify, request: Request, sender: Sender, key: KeyHeader = None
) -> Response:
    """Their mail goes to Spam from now on, and is neither answered nor forwarded."""
    head = await blocked_senders.block(access, sender, await key_for(request, key))
    return answer(None, head, 204)


@router.delete("/{sender:path}", status_code=204)
async def unblock_sender(
    access: CanModify, request: Request, sender: Sender, key: KeyHeader = None
) -> Response:
    head = await blocked_senders.unblock(access, sender, await key_for(request, key))
    return answer(None, head, 204)
