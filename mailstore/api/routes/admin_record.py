"""What `mailstore audit` shows, for admins."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from mailstore.api.auth import AnAdmin
from mailstore.api.routing import router_for
from mailstore.service.admin import record

router = router_for("admin", prefix="/v1/admin/audit")


class AuditEntry(BaseModel):
    id: str
    at: datetime
    actor: str = Field(description="`operator`, an admin's address, or the user of a command.")
    client: str = Field(description="A network address, or the host on which a command ran.")
    action: str = Field(description="Such as `account.add`.")
    target: str
    domain: str | None
    detail: str


class AuditEntries(BaseModel):
    items: list[AuditEntry]
    next: str | None = Field(description="The `before` of the next page.")


@router.get("")
async def list_audit_entries(
    admin: AnAdmin,
    domain: str | None = None,
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> AuditEntries:
    """What admins did in the last year, newest first."""
    page = await record.page(admin, domain, before, limit)
    items = [
        entry._asdict()
        | {"at": datetime.fromtimestamp(entry.at, UTC), "domain": entry.domain or None}
        for entry in page.items
    ]
    return AuditEntries.model_validate({"items": items, "next": page.next})
