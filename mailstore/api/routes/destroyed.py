"""Destroyed mail and deleted folders, for as long as they can be brought back."""

from datetime import datetime
from typing import Annotated, Any

import orjson
from fastapi import Query, Request, Response
from pydantic import AwareDatetime, BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanDestroy, CanModify, CanRead
from mailstore.api.choices import RangeOrIds
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import Filed, Summary, TaskAccepted
from mailstore.api.routing import router_for
from mailstore.errors import OverQuota
from mailstore.mail.model import destroyed
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.summaries import rfc3339, summary_json
from mailstore.service import undelete

router = router_for("undelete")


class DestroyedMessage(Summary):
    """As it was when it was destroyed."""

    destroyed_at: datetime
    folder_path: str
    superseded: bool = Field(description="It was moved, or is an earlier version of a draft")


class DestroyedTotals(BaseModel):
    undelete_days: float = Field(description="How long destroyed mail is kept")
    total: int
    size: int


class DestroyedMessages(DestroyedTotals):
    items: list[DestroyedMessage]
    next: str | None


class DeletedFolder(BaseModel):
    id: str
    path: str
    deleted_at: datetime
    total: int = Field(description="How many messages its deletion moved to trash")


class DeletedFolders(BaseModel):
    items: list[DeletedFolder]


@router.get("/v1/destroyed", response_model=DestroyedMessages)
async def list_destroyed(
    access: CanRead,
    since: AwareDatetime | None = None,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,11}$")] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Response:
    """The last to be destroyed comes first. `total` and `size` are of all that is kept."""
    page, head = await undelete.list_messages(
        access,
        since=int(since.timestamp()) if since else 0,
        below=None if cursor is None else int(cursor),
        limit=limit,
    )
    listed = {
        **totals_json(page.totals, access.service.undelete_days),
        "items": [_message(kept, path, access.ids) for kept, path in page.items],
        "next": None if page.next is None else str(page.next),
    }
    return answer(listed, head)


@router.get("/v1/destroyed/folders", response_model=DeletedFolders)
async def list_deleted_folders(access: CanRead) -> Response:
    """The last to be deleted comes first."""
    folders, head = await undelete.list_folders(access)
    return answer({"items": [folder_json(*each, access.ids) for each in folders]}, head)


@router.post("/v1/destroyed/undelete", status_code=202, response_model=TaskAccepted)
async def undelete_many(
    access: CanModify, request: Request, which: RangeOrIds, key: KeyHeader = None
) -> Response:
    """Superseded mail comes back only by its id."""
    choice, once = which.choice(access.ids), await key_for(request, key)
    task, head = await undelete.undelete(access, choice, once)
    return answer({"task": task}, head, 202)


@router.post("/v1/destroyed/erase", status_code=202, response_model=TaskAccepted)
async def erase_destroyed(
    access: CanDestroy, request: Request, which: RangeOrIds, key: KeyHeader = None
) -> Response:
    """Once the task is done, nothing of the mail remains."""
    choice, once = which.choice(access.ids), await key_for(request, key)
    task, head = await undelete.erase(access, choice, once)
    return answer({"task": task}, head, 202)


@router.post("/v1/destroyed/{id}/undelete", status_code=201, response_model=Summary | Filed)
@refuses(OverQuota)
async def undelete_message(
    access: CanModify, request: Request, id: str, key: KeyHeader = None
) -> Response:
    """The message gets a new id. Without the scope `read`, the answer has none of its content."""
    number, once = access.ids.message_number(id), await key_for(request, key)
    record, head = await undelete.undelete_one(access, number, once)
    return answer(summary_json(access.ids, record), head, 201)


def totals_json(totals: destroyed.Totals, days: float) -> dict[str, Any]:
    return {"undelete_days": days, "total": totals.total, "size": totals.size}


def folder_json(folder: destroyed.DeletedFolder, path: str, ids: Ids) -> dict[str, Any]:
    return {
        "id": ids.collection(folder.number),
        "path": path,
        "deleted_at": rfc3339(folder.at),
        "total": folder.total,
    }


def _message(kept: destroyed.Kept, path: str, ids: Ids) -> dict[str, Any]:
    return {
        **orjson.loads(summary_json(ids, kept.record)),
        "destroyed_at": rfc3339(kept.entry.at),
        "folder_path": path,
        "superseded": kept.entry.is_superseded,
    }
