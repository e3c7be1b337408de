"""Importing and exporting one's own mail."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanInsert, CanRead
from mailstore.api.downloads import streamed_download
from mailstore.api.error_codes import refuses
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired, Conflict
from mailstore.http.streaming import body_of
from mailstore.mail.model.summaries import rfc3339
from mailstore.service.moving import exports, imports
from mailstore.service.moving.uploaded import PART_BYTES, File

router = router_for("moving")

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_PART = {"requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}}


class ImportFile(RequestModel):
    name: str = Field(max_length=255)
    size: int = Field(ge=0)


class NewImport(RequestModel):
    files: Annotated[list[ImportFile], Field(fail_fast=True)]
    folder: str | None = Field(None, description="For the mail whose folder no archive names")


class Import(BaseModel):
    id: str
    created_at: datetime
    files: list[ImportFile]
    part_size: int = Field(description="Of every part but the last, in bytes")
    parts: int
    status: imports.Status
    progress: float = Field(description="From 0 to 1, once it has been started")
    added: int
    already_there: int
    skipped: int = Field(description="Files and messages that could not be read")
    reasons: list[str] = Field(description="A sentence for each of the first 100 of those")
    notes: list[str]
    error: str | None = Field(description="Why it has failed, or waits to try again")


class Imports(BaseModel):
    latest: Import | None = Field(description="It is kept for ten days")
    max_files: int
    max_bytes: int


class Export(BaseModel):
    name: str
    messages: int


@router.get("/v1/imports", response_model=Imports)
async def get_imports(access: CanRead) -> Response:
    latest, head = await imports.latest(access)
    limits = {"max_files": imports.MAX_FILES, "max_bytes": imports.max_bytes(access.account)}
    return answer({"latest": latest and _shown(latest), **limits}, head)


@router.post("/v1/imports", status_code=201, response_model=Import)
@refuses(Conflict)
async def begin_import(access: CanInsert, new: NewImport) -> Response:
    """Every change to an import also needs `read` and `modify`."""
    files = [File(file.name, file.size) for file in new.files]
    begun, head = await imports.begin(access, files, new.folder)
    return answer(_shown(begun), head, 201)


@router.put("/v1/imports/{id}/parts/{part}", status_code=204, openapi_extra=_PART)
@refuses(Conflict)
async def add_import_part(access: CanInsert, request: Request, id: str, part: int) -> Response:
    """The parts, counted from 0, are the bytes of all the files, one after another."""
    async with body_of(request) as content:
        return answer(None, await imports.add_part(access, id, part, content), 204)


@router.post("/v1/imports/{id}/start", status_code=202, response_model=Import)
@refuses(Conflict)
async def start_import(access: CanInsert, id: str) -> Response:
    started, head = await imports.start(access, id)
    return answer(_shown(started), head, 202)


@router.post("/v1/imports/{id}/cancel", response_model=Import)
async def cancel_import(access: CanInsert, id: str) -> Response:
    """It stops in a moment. The mail that it has added stays."""
    cancelled, head = await imports.cancel(access, id)
    return answer(_shown(cancelled), head)


@router.get("/v1/export", response_model=Export)
@refuses(ConfirmationRequired)
async def describe_export(access: CanRead, folder: str | None = None) -> Response:
    """It refuses whatever the download would, which a link in a page cannot find out."""
    export, head = await exports.prepare(access, folder)
    return answer({"name": export.name, "messages": export.messages}, head)


@router.get(
    "/v1/export/zip",
    response_class=Response,
    responses={200: {"content": {"application/zip": _BINARY}}},
)
@refuses(ConfirmationRequired)
async def download_export(access: CanRead, folder: str | None = None) -> Response:
    """An mbox for each folder. After a failure the connection is cut, and the ZIP has no end."""
    export, head = await exports.prepare(access, folder)
    return streamed_download(exports.pieces(access, export), export.name, "application/zip", head)


def _shown(progress: imports.Progress) -> dict[str, Any]:
    of, report = progress.of, progress.report
    return {
        "id": of.id,
        "created_at": rfc3339(of.created_at),
        "files": [{"name": file.name, "size": file.size} for file in of.files],
        "part_size": PART_BYTES,
        "parts": of.parts,
        "status": progress.status,
        "progress": progress.share,
        "added": report.added,
        "already_there": report.already_there,
        "skipped": report.skipped,
        "reasons": report.reasons,
        "notes": report.notes,
        "error": progress.error or None,
    }
