"""One's own vacation reply and forward."""

from typing import Any

from fastapi import Request, Response
from pydantic import Field

from mailstore.api.answers import answer
from mailstore.api.auth import CanModify, CanRead, SignedIn
from mailstore.api.error_codes import refuses
from mailstore.api.idempotency import KeyHeader, key_for
from mailstore.api.models import RequestModel
from mailstore.api.routes.admin_routing import Forward, NewForward
from mailstore.api.routing import router_for
from mailstore.api.times import Moment, seconds_of
from mailstore.errors import ConfirmationRequired
from mailstore.mail.model.summaries import rfc3339
from mailstore.mail.model.vacation import DEFAULT_INTERVAL, Vacation
from mailstore.service.filters import away

router = router_for("account", prefix="/v1")


class VacationReply(RequestModel):
    enabled: bool
    starts_at: Moment | None = Field(None, description="Null for at once.")
    ends_at: Moment | None = Field(None, description="Null for until it is turned off.")
    subject: str | None = Field(None, description="Null for `Auto:` and the message's subject.")
    text: str | None = Field(None, description="Null for the words of `html`, or a short default.")
    html: str | None = None
    interval: int = Field(DEFAULT_INTERVAL, description="Seconds between replies to one sender.")


@router.get("/vacation", response_model=VacationReply)
async def get_vacation(access: CanRead) -> Response:
    vacation, head = await away.vacation(access)
    return answer(_shown(vacation), head)


@router.put("/vacation", response_model=VacationReply)
async def set_vacation(
    access: CanModify, reply: VacationReply, request: Request, key: KeyHeader = None
) -> Response:
    """Replaces the whole setting. It needs the scope `send` too."""
    vacation = Vacation(
        **reply.model_dump(exclude={"starts_at", "ends_at"}),
        starts_at=seconds_of(reply.starts_at) if reply.starts_at else None,
        ends_at=seconds_of(reply.ends_at) if reply.ends_at else None,
    )
    head = await away.set_vacation(access, vacation, await key_for(request, key))
    return answer(_shown(vacation), head)


@router.get("/forward")
async def get_own_forward(access: CanRead, response: Response) -> Forward:
    response.headers["Cache-Control"] = "no-store"
    return _forward(await away.forward(access))


@router.put("/forward")
@refuses(ConfirmationRequired)
async def set_own_forward(access: SignedIn, new: NewForward, key: KeyHeader = None) -> Forward:
    """Needs a session. A new address leaves a notice in the inbox."""
    wanted = away.Forward(tuple(new.to), new.keep_copy)
    return _forward(await away.set_forward(access, wanted, key=key))


@router.delete("/forward", status_code=204)
async def remove_own_forward(access: CanModify, key: KeyHeader = None) -> None:
    await away.end_forward(access, key=key)


def _shown(vacation: Vacation) -> dict[str, Any]:
    return {
        "enabled": vacation.enabled,
        "starts_at": None if vacation.starts_at is None else rfc3339(vacation.starts_at),
        "ends_at": None if vacation.ends_at is None else rfc3339(vacation.ends_at),
        "subject": vacation.subject,
        "text": vacation.text,
        "html": vacation.html,
        "interval": vacation.interval,
    }


def _forward(forward: away.Forward) -> Forward:
    return Forward(to=list(forward.to), keep_copy=forward.keeps_copy)
