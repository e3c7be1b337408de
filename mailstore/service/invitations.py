"""Answering an invitation. One commit queues the reply and notes the answer, so it goes once."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from mailstore.accounts.model import Scope
from mailstore.errors import Conflict, InvalidRequest
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.filters import Filters, Rsvp
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.model.values import Head
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import filters as stored
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.mime import rsvp
from mailstore.mime.invitations import Invitation, invitation_of
from mailstore.mime.message import Address, Mail
from mailstore.mime.replies import recipients
from mailstore.service import content, submitting
from mailstore.service.access import Access
from mailstore.service.composing.own_addresses import own_among
from mailstore.service.event_versions import latest_version
from mailstore.service.operations import reading

MAX_REMEMBERED = 2_000


@dataclass(frozen=True, slots=True)
class Attendance:
    attendee: str | None = None  # who would answer; None if no answer is wanted of this account
    answer: str | None = None  # to this version of the event
    earlier_answer: str | None = None  # to an earlier version
    outdated: bool = False  # a later version has come or has been answered, or it is cancelled
    cancelled: bool = False  # by a later message


class _Invited(NamedTuple):
    heading: Mail
    event: Invitation
    latest: Invitation  # the last word on the event, which may be `event` itself


class _Repeated(Conflict):
    """The same answer has been sent already."""


async def attendance(access: Access, number: int) -> tuple[Attendance, Head]:
    return await _attendance(access, await _invitation_in(access, number))


async def answer(access: Access, number: int, answer: rsvp.Answer) -> tuple[Attendance, Head]:
    """Sends nothing if that is the account's answer already."""
    access.require(Scope.SEND)
    invited = await _invitation_in(access, number)
    now, head = await _attendance(access, invited)
    if invited is None or now.attendee is None:
        raise InvalidRequest("This message has no invitation that you can answer.")
    if now.outdated:
        raise Conflict(f"This event has been {'cancelled' if now.cancelled else 'changed'} since.")
    if now.answer == answer:
        return now, head
    attendee = Address(access.account.name or None, now.attendee)
    reply = rsvp.reply(invited.heading, invited.event, attendee, answer)
    given = Rsvp(_digest(invited.event), invited.event.sequence, answer)
    try:
        head = await submitting.send_made(access, reply, with_it=partial(_note, given))
    except _Repeated:
        return await _attendance(access, invited)
    return Attendance(now.attendee, answer), head


async def _invitation_in(access: Access, number: int) -> _Invited | None:
    def parts(mail: Mail) -> tuple[Mail, Invitation | None]:
        return mail.without_body(), invitation_of(mail)

    record, _ = await content.record_of(access, number)
    async with access.room_for(record.fixed.size):
        heading, event = await content.from_mail(access, record, parts)
    if event is None or not rsvp.wants_answer(event):
        return None
    return _Invited(heading, event, await latest_version(access, record, heading, event))


@reading(Scope.READ, shared=True)
async def _attendance(
    access: Access, store: AccountStore, invited: _Invited | None
) -> tuple[Attendance, Head]:
    noted, head = await read(store, stored.load)
    if invited is None or (attendee := await _attendee(access, store, invited)) is None:
        return Attendance(), head
    if invited.latest.is_cancelled or invited.latest.sequence > invited.event.sequence:
        return Attendance(attendee, outdated=True, cancelled=invited.latest.is_cancelled), head
    last = _last(noted, _digest(invited.event))
    if last is None:
        return Attendance(attendee), head
    if last.sequence < invited.event.sequence:
        return Attendance(attendee, earlier_answer=last.answer), head
    if last.sequence > invited.event.sequence:
        return Attendance(attendee, outdated=True), head
    return Attendance(attendee, last.answer), head


async def _attendee(access: Access, store: AccountStore, invited: _Invited) -> str | None:
    """The address that the event invites or, if it came by a list, the one that it reached."""
    assert invited.event.organizer
    organizer = invited.event.organizer.email
    named = [*(one.email for one in invited.event.attendees), *recipients(invited.heading)]
    own = await own_among(store, access.account, [organizer, *named])
    if organizer in own:
        return None
    return next((email for email in named if email in own), access.account.address)


async def _note(given: Rsvp, plan: Plan) -> None:
    def noting(old: Filters) -> Filters:
        last = _last(old, given.event)
        if last == given:
            raise _Repeated
        if last and last.sequence > given.sequence:
            raise Conflict("You have answered a later version of this invitation.")
        others = [one for one in old.rsvps if one != last]
        return replace(old, rsvps=(*others, given)[-MAX_REMEMBERED:])

    await filters.change(plan, noting)


def _last(noted: Filters, event: bytes) -> Rsvp | None:
    return next((one for one in noted.rsvps if one.event == event), None)


def _digest(event: Invitation) -> bytes:
    """With the organiser, so that nobody else's event can pass for a version of this one."""
    assert event.organizer
    names = event.organizer.email.lower(), event.uid, event.recurrence_id
    return short_hash(ascii(names).encode())
