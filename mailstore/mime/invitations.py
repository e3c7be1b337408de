"""The event that a message invites to, answers or cancels (RFC 5546 and RFC 6047)."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from icalendar import vDuration

from mailstore.mime.calendars import Component, Property, named_zone, read_calendar, time_of
from mailstore.mime.message import Attachment, Mail

MAX_ATTENDEES = 500

_TYPES = ("text/calendar", "application/ics")


@dataclass(frozen=True, slots=True)
class Organizer:
    name: str | None
    email: str


@dataclass(frozen=True, slots=True)
class Attendee:
    name: str | None
    email: str
    role: str
    status: str


@dataclass(frozen=True, slots=True)
class Invitation:
    """Times are as in RFC 3339: in UTC, as a day, or with no zone if none is known."""

    attachment_id: str
    method: str | None
    uid: str | None
    sequence: int
    status: str | None
    summary: str | None
    description: str | None
    location: str | None
    start: str | None
    end: str | None  # of whole days, the day after the last
    all_day: bool
    time_zone: str | None  # IANA's name
    recurrence: str | None
    recurrence_id: str | None
    organizer: Organizer | None
    attendees: tuple[Attendee, ...]

    @property
    def is_cancelled(self) -> bool:
        return self.method == "CANCEL" or self.status == "CANCELLED"


def invitation_of(mail: Mail) -> Invitation | None:
    """From the first calendar alone. A second is nearly always the same one, as a file."""
    file = next(filter(_is_calendar, mail.attachments), None)
    if file is None:
        return None
    calendar = read_calendar(file.content, file.charset)
    events = calendar.each("VEVENT") if calendar else []
    if calendar is None or not events:
        return None
    # A series may come with its exceptions, in any order.
    event = min(events, key=lambda event: "RECURRENCE-ID" in event.properties)
    begins, organizer = event.first("DTSTART"), event.first("ORGANIZER")
    (start, end), sequence = _period(event, calendar), event.text("SEQUENCE")[:9]
    zone = named_zone(begins.parameters.get("TZID", "")) if begins else None
    return Invitation(
        attachment_id=file.id,
        method=calendar.text("METHOD").upper() or None,
        uid=event.text("UID") or None,
        sequence=int(sequence) if sequence.isdecimal() else 0,
        status=event.text("STATUS").upper() or None,
        summary=event.text("SUMMARY") or None,
        description=event.text("DESCRIPTION") or None,
        location=event.text("LOCATION") or None,
        start=_written(start),
        end=_written(end),
        all_day=start is not None and not isinstance(start, datetime),
        time_zone=zone.key if zone else None,
        recurrence=event.text("RRULE") or None,
        recurrence_id=_written(time_of(event.first("RECURRENCE-ID"), calendar)),
        organizer=Organizer(*_person(organizer)) if organizer else None,
        attendees=tuple(map(_attendee, event.properties.get("ATTENDEE", [])[:MAX_ATTENDEES])),
    )


def _is_calendar(file: Attachment) -> bool:
    return file.content_type in _TYPES or (file.name or "").lower().endswith(".ics")


def _period(event: Component, calendar: Component) -> tuple[date | None, date | None]:
    """Outlook writes whole days as from midnight to midnight in the organiser's zone."""
    start = time_of(event.first("DTSTART"), calendar)
    end = time_of(event.first("DTEND"), calendar) or _implied_end(event, start)
    if isinstance(start, datetime) and isinstance(end, datetime):
        is_marked = event.text("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE"
        if is_marked and start.time() == end.time() == datetime.min.time():
            return start.date(), end.date()
    return start, end


def _implied_end(event: Component, start: date | None) -> date | None:
    """RFC 5545 section 3.6.1."""
    with suppress(ValueError, OverflowError):
        if start and (duration := event.text("DURATION")):
            length: timedelta = vDuration.from_ical(duration)
            return start + length
        if start and not isinstance(start, datetime):
            return start + timedelta(days=1)
    return None


def _written(time: date | None) -> str | None:
    if not (isinstance(time, datetime) and time.tzinfo):
        return time.isoformat() if time else None
    with suppress(OverflowError):
        return time.astimezone(UTC).isoformat().removesuffix("+00:00") + "Z"
    return None


def _person(found: Property) -> tuple[str | None, str]:
    scheme, _, rest = found.value.strip().partition(":")
    email = rest if scheme.lower() == "mailto" else found.parameters.get("EMAIL", found.value)
    return found.parameters.get("CN") or None, email


def _attendee(found: Property) -> Attendee:
    role = found.parameters.get("ROLE", "REQ-PARTICIPANT")
    status = found.parameters.get("PARTSTAT", "NEEDS-ACTION")
    return Attendee(*_person(found), role.upper(), status.upper())
