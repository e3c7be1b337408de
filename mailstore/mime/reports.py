"""Words for the parts that programs write for each other: delivery reports and calendars."""

import re
from collections.abc import Iterator

from mailstore.mime.calendars import Component, read_calendar

REPORT_TYPES = {
    "message/delivery-status",
    "message/global-delivery-status",
    "message/disposition-notification",
    "message/global-disposition-notification",
    "message/feedback-report",
}
CALENDAR_TYPES = {"text/calendar", "application/ics", "text/x-vcalendar"}

# RFC 3464 section 2.3, RFC 8098 section 3.2 and RFC 5965 section 3.
_REPORT_LABELS = {
    "original-recipient": "Addressed to",
    "final-recipient": "Recipient",
    "original-rcpt-to": "Recipient",
    "action": "Delivery",
    "status": "Status",
    "remote-mta": "Server",
    "diagnostic-code": "Reason",
    "will-retry-until": "Tried until",
    "disposition": "Outcome",
    "feedback-type": "Complaint",
}
_TYPE_OF_VALUE = re.compile(r"^[\w/ -]{1,60}+; *+")
_FOLD = re.compile(r"\n[ \t]++")

_ENTRIES = {"VEVENT", "VTODO", "VJOURNAL"}
_CALENDAR_LABELS = {
    "SUMMARY": "What",
    "DTSTART": "Starts",
    "DTEND": "Ends",
    "DUE": "Due",
    "LOCATION": "Where",
    "ORGANIZER": "Organiser",
    "ATTENDEE": "Attendee",
    "URL": "Link",
    "COMMENT": "Comment",
    "DESCRIPTION": "Details",
}
_ANSWERS = {"ACCEPTED", "DECLINED", "TENTATIVE"}
_MOMENT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)\d\d(Z)?)?")


def text_from_report(source: str) -> str:
    lines = []
    for line in _FOLD.sub(" ", source).split("\n"):
        name, _, value = line.partition(":")
        if label := _REPORT_LABELS.get(name.strip().lower()):
            lines.append(f"{label}: {_TYPE_OF_VALUE.sub('', value.strip())}")
        elif not line and lines and lines[-1]:
            lines.append("")
    return "\n".join(lines).strip()


def text_from_calendar(content: bytes, charset: str | None) -> str:
    """Times stay in the zone that they are given in."""
    calendar = read_calendar(content, charset)
    if calendar is None:
        return ""
    notice = "Cancelled\n" if calendar.text("METHOD").upper() == "CANCEL" else ""
    entries = [each for each in calendar.children if each.name in _ENTRIES]
    return "\n\n".join(notice + "\n".join(_lines(entry)) for entry in entries)


def _lines(entry: Component) -> Iterator[str]:
    for name, label in _CALENDAR_LABELS.items():
        for value, parameters in entry.properties.get(name, []):
            if value.strip():
                yield f"{label}: {_in_words(name, parameters, value.strip())}"


def _in_words(name: str, parameters: dict[str, str], value: str) -> str:
    if name in ("ORGANIZER", "ATTENDEE"):
        address, answer = value.rpartition(":")[2], parameters.get("PARTSTAT", "").upper()
        person = f"{parameters['CN']} <{address}>" if "CN" in parameters else address
        return f"{person} ({answer.lower()})" if answer in _ANSWERS else person
    if name in ("DTSTART", "DTEND", "DUE") and (moment := _MOMENT.fullmatch(value)):
        year, month, day, hour, minute, is_utc = moment.groups()
        zone = "UTC" if is_utc else parameters.get("TZID", "")
        return f"{year}-{month}-{day}" + (f" {hour}:{minute} {zone}".rstrip() if hour else "")
    return value
