"""The type VacationResponse (RFC 8621 section 8), of which each account has one."""

from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from mailstore.jmap.call import Call
from mailstore.jmap.errors import Json, SetError
from mailstore.jmap.standard.lists import ShortList
from mailstore.jmap.standard.patches import changes_in
from mailstore.jmap.standard.setting import Set
from mailstore.jmap.values import Date, Shape, arguments_as, properties_as, seconds, utc_date
from mailstore.mail.model.vacation import Vacation
from mailstore.service.filters import away
from mailstore.service.mirroring.states import VACATION

_SETTABLE = ("isEnabled", "fromDate", "toDate", "subject", "textBody", "htmlBody")


class _Given(Shape):
    is_enabled: bool
    from_date: Date | None
    to_date: Date | None
    subject: str | None
    text_body: str | None
    html_body: str | None


async def _load(call: Call) -> dict[str, Vacation]:
    return {VACATION: (await away.vacation(call.access))[0]}


def _describe(call: Call, it: Vacation) -> Json:
    times = utc_date(it.starts_at), utc_date(it.ends_at)
    return dict(zip(_SETTABLE, (it.enabled, *times, it.subject, it.text, it.html), strict=True))


LIST = ShortList(_load, _describe, ("id", *_SETTABLE))


async def set_(call: Call, arguments: Json) -> Json:
    given = arguments_as(Set, arguments)
    return await LIST.set(call, given, _refuse, partial(_update, call), _refuse)


async def _update(call: Call, old: Vacation, patch: Json) -> None:
    was = _describe(call, old)
    given = properties_as(_Given, was | changes_in(patch, was | {"id": VACATION}, _SETTABLE))
    new = replace(
        old,
        enabled=given.is_enabled,
        starts_at=seconds(given.from_date),
        ends_at=seconds(given.to_date),
        subject=given.subject,
        text=given.text_body,
        html=given.html_body,
    )
    await away.set_vacation(call.access, new)


async def _refuse(_: object) -> NoReturn:
    raise SetError("singleton", "An account has exactly one of these.")
