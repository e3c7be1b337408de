"""Sieve scripts. They are the ones that ManageSieve serves."""

from fastapi import Request, Response
from pydantic import BaseModel, Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanModify, CanRead
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RequestModel
from mailstore.api.routing import router_for
from mailstore.errors import ConfirmationRequired
from mailstore.service.filters import scripts

router = router_for("filters", prefix="/v1/scripts")


class ScriptInfo(BaseModel):
    name: str
    active: bool = Field(description="Whether it is the one that runs when mail arrives")
    size: int = Field(description="In bytes")


class Script(ScriptInfo):
    source: str


class Scripts(BaseModel):
    items: list[ScriptInfo]


class ScriptSource(RequestModel):
    source: str = Field(description="In Sieve (RFC 5228)")


class ScriptWish(ScriptSource):
    active: bool | None = Field(None, description="Left out, the active script stays the same one")


class ScriptChange(RequestModel):
    name: str | None = None
    active: bool | None = None


@router.get("", response_model=Scripts)
async def list_scripts(access: CanRead) -> Response:
    """By name."""
    stored, head = await scripts.list_all(access)
    return answer({"items": [_info(script) for script in stored]}, head)


@router.post("/check", status_code=204)
async def check_script(access: CanRead, script: ScriptSource, key: KeyHeader = None) -> None:
    """Stores nothing. The refusal of a script with an error names the line."""
    await scripts.check(access, script.source)


@router.get("/{name:path}", response_model=Script)
async def get_script(access: CanRead, name: str) -> Response:
    script, head = await scripts.get(access, name)
    return answer(_info(script) | {"source": script.source}, head)


@router.put("/{name:path}", status_code=204)
@refuses(ConfirmationRequired)
async def put_script(
    access: CanModify, request: Request, name: str, wish: ScriptWish, key: KeyHeader = None
) -> Response:
    """It also needs `send` and `destroy`, and a session if mail would go to a new address."""
    once = await key_for(request, key)
    head = await scripts.put(access, name, wish.source, active=wish.active, once=once)
    return answer(None, head, 204)


@router.patch("/{name:path}", status_code=204)
@refuses(ConfirmationRequired)
async def update_script(
    access: CanModify, request: Request, name: str, change: ScriptChange, key: KeyHeader = None
) -> Response:
    """Renames, activates or deactivates it. It needs what storing a script needs."""
    new_name, once = None if change.name == name else change.name, await key_for(request, key)
    head = await scripts.update(access, name, new_name=new_name, active=change.active, once=once)
    return answer(None, head, 204)


@router.delete("/{name:path}", status_code=204)
@refuses(ConfirmationRequired)
async def delete_script(
    access: CanModify, request: Request, name: str, key: KeyHeader = None
) -> Response:
    """It needs what storing a script needs. The active script cannot be deleted."""
    return answer(None, await scripts.delete(access, name, await key_for(request, key)), 204)


def _info(script: scripts.Shown) -> dict[str, object]:
    return {"name": script.name, "active": script.is_active, "size": len(script.source.encode())}
