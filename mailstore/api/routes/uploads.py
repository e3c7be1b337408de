"""Files to attach."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel

from mailstore.api.answers import answer
from mailstore.api.auth import (
    CanSend,
)
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.routing import router_for
from mailstore.errors import OverQuota
from mailstore.http.streaming import body_of
from mailstore.mail.model.summaries import rfc3339
from mailstore.service import writing

router = router_for("writing")

_RAW_BODY = {
    "requestBody": {
        "description": "The file's bytes, under its own Content-Type",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Upload(BaseModel):
    id: str
    name: str
    content_type: str
    size: int
    expires_at: datetime


@router.post("/v1/uploads", status_code=201, response_model=Upload, openapi_extra=_RAW_BODY)
@refuses(OverQuota)
async def add_upload(
    access: CanSend,
    request: Request,
    name: Annotated[str, Query(max_length=255)] = "attachment",
    key: KeyHeader = None,
) -> Response:
    content_type = request.headers.get("content-type", "")
    once = await key_for(request, key, raw=True)
    async with body_of(request) as file:
        upload, head = await writing.upload(
            access, file, name=name, content_type=content_type, once=once
        )
    described = {
        "id": upload.id,
        "name": upload.name,
        "content_type": upload.content_type,
        "size": upload.size,
        "expires_at": rfc3339(upload.expires_at),
    }
    return answer(described, head, 201)
