"""An account's destroyed mail, for admins. Nothing here shows what a message says."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field

from mailstore.api.auth import AnAdmin
from mailstore.api.choices import Range
from mailstore.api.idempotency import KeyHeader
from mailstore.api.models import TaskAccepted
from mailstore.api.routes.admin import Reference
from mailstore.api.routes.destroyed import DeletedFolder, DestroyedTotals, folder_json, totals_json
from mailstore.api.routes.tasks import Task
from mailstore.api.routing import router_for
from mailstore.service.admin import undelete

router = router_for("admin", prefix="/v1/admin/accounts/{account}/destroyed")


class DestroyedGroup(BaseModel):
    """What was destroyed in one folder within one hour."""

    hour: datetime
    folder: str = Field(description="Its path")
    total: int
    size: int


class DestroyedOverview(DestroyedTotals):
    groups: list[DestroyedGroup]
    folders: list[DeletedFolder]


@router.get("")
async def show_destroyed_of_account(admin: AnAdmin, reference: Reference) -> DestroyedOverview:
    """The newest come first."""
    mailbox = await undelete.mailbox(admin, reference)
    totals, groups, folders = await undelete.overview(admin, mailbox)
    return DestroyedOverview(
        **totals_json(totals, admin.service.undelete_days),
        groups=[DestroyedGroup(**group._asdict()) for group in groups],
        folders=[DeletedFolder(**folder_json(*each, mailbox.ids)) for each in folders],
    )


@router.post("/undelete", status_code=202)
async def undelete_for_account(
    admin: AnAdmin, reference: Reference, which: Range, key: KeyHeader = None
) -> TaskAccepted:
    mailbox = await undelete.mailbox(admin, reference)
    choice = which.choice(mailbox.ids)
    return TaskAccepted(task=await undelete.start(admin, mailbox, "undelete", choice, key))


@router.post("/erase", status_code=202)
async def erase_for_account(
    admin: AnAdmin, reference: Reference, which: Range, key: KeyHeader = None
) -> TaskAccepted:
    mailbox = await undelete.mailbox(admin, reference)
    choice = which.choice(mailbox.ids)
    return TaskAccepted(task=await undelete.start(admin, mailbox, "erase", choice, key))


@router.get("/tasks/{id}")
async def get_task_of_account(
    admin: AnAdmin, reference: Reference, id: Annotated[str, Path(max_length=64)]
) -> Task:
    """One that undeletes or erases."""
    state = await undelete.follow(admin, await undelete.mailbox(admin, reference), id)
    done, total, error = state.done, state.total, state.error or None
    return Task(status=state.status, done=done, total=total, error=error, result=None)
