"""The components of an iCalendar file (RFC 5545), and the times in them.

`icalendar` reads each line and value, but does not build the tree. Its `Calendar` would remember
every time zone that a file defines, for the whole process and by name, so that one sender's zone
would move the meetings of others. It would also expand whatever rule such a zone gives.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from icalendar import vDate, vDatetime, vRecur, vUTCOffset
from icalendar.parser import Contentline
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from mailstore.mime.charsets import decode

MAX_BYTES = 256 * 1024
MAX_LINES = 5000

_WEEKDAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_ZONE_NAME = re.compile(r"[A-Z][\w+-]{0,30}(?:/[A-Z][\w+-]{0,30}){0,2}", re.ASCII)


class Property(NamedTuple):
    value: str
    parameters: dict[str, str]


@dataclass(slots=True)
class Component:
    name: str
    properties: dict[str, list[Property]] = field(default_factory=dict)
    children: list["Component"] = field(default_factory=list)

    def first(self, name: str) -> Property | None:
        return self.properties[name][0] if name in self.properties else None

    def text(self, name: str) -> str:
        return self.properties[name][0].value.strip() if name in self.properties else ""

    def each(self, name: str) -> list["Component"]:
        return [child for child in self.children if child.name == name]


def read_calendar(content: bytes, charset: str | None) -> Component | None:
    """A line that cannot be read is left out, and so is all that lies past the limits."""
    opened = [Component("")]
    for name, found in _properties(_lines(content, charset)):
        if name == "BEGIN":
            opened[-1].children.append(child := Component(found.value.strip().upper()))
            opened.append(child)
        elif name != "END":
            opened[-1].properties.setdefault(name, []).append(found)
        elif len(opened) > 1:
            opened.pop()
    return next(iter(opened[0].each("VCALENDAR")), None)


def _lines(content: bytes, charset: str | None) -> list[str]:
    """They are unfolded first, since a fold may lie inside a character (RFC 5545 section 3.1)."""
    if len(content) > MAX_BYTES:
        content = content[:MAX_BYTES].rpartition(b"\n")[0]
    unfolded = content.replace(b"\r", b"").replace(b"\n ", b"").replace(b"\n\t", b"")
    return decode(unfolded, charset).lstrip("\ufeff").split("\n")[:MAX_LINES]


def _properties(lines: list[str]) -> Iterator[tuple[str, Property]]:
    for line in filter(None, lines):
        with suppress(ValueError):
            name, given, value = Contentline(line).parts()
            parameters = {
                key.upper(): ",".join(each) if isinstance(each, list) else str(each)
                for key, each in given.items()
            }
            yield name.upper(), Property(value, parameters)


def time_of(found: Property | None, calendar: Component) -> date | None:
    """A day, or a time. That has no zone if it was given none, or one that nothing defines."""
    if found is None:
        return None
    text, name = found.value.strip(), found.parameters.get("TZID")
    try:
        if "T" not in text:
            day: date = vDate.from_ical(text)
            return day
        time: datetime = vDatetime.from_ical(text)
    except ValueError:
        return None
    if time.tzinfo or not name:
        return time
    return time.replace(tzinfo=named_zone(name) or _defined_zone(name, time, calendar))


def named_zone(name: str) -> ZoneInfo | None:
    """By its name at IANA or in Windows. Some programs put a path of their own in front."""
    steps = WINDOWS_TO_OLSON.get(name, name).split("/")
    for key in filter(_ZONE_NAME.fullmatch, ("/".join(steps[-count:]) for count in (3, 2, 1))):
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(key)
    return None


def _defined_zone(name: str, time: datetime, calendar: Component) -> tzinfo | None:
    """The offset that the file's own VTIMEZONE gives at `time` (RFC 5545 section 3.6.5)."""
    zones = [zone for zone in calendar.each("VTIMEZONE") if zone.text("TZID") == name]
    changes: list[tuple[datetime, timedelta]] = []
    for observance in zones[0].children if zones else ():
        with suppress(ValueError, LookupError, TypeError):
            offset = vUTCOffset.from_ical(observance.text("TZOFFSETTO"))
            changes += [(at, offset) for at in _onsets(observance, time.year) if at <= time]
    return timezone(max(changes)[1]) if changes else None


def _onsets(observance: Component, year: int) -> Iterator[datetime]:
    """Its first, and its last two up to `year`. Clocks change on a month's weekday."""
    yield (first := vDatetime.from_ical(observance.text("DTSTART")).replace(tzinfo=None))
    rule = vRecur.from_ical(observance.text("RRULE"))
    if "BYMONTH" not in rule or "BYDAY" not in rule:
        return
    month, weekday = int(rule["BYMONTH"][0]), str(rule["BYDAY"][0])
    until = rule.get("UNTIL", [None])[0]
    last_year = min(until.year, year) if isinstance(until, date) else year
    for each in range(max(last_year - 1, first.year), last_year + 1):
        days = [
            day
            for day in range(1, monthrange(each, month)[1] + 1)
            if _WEEKDAYS[date(each, month, day).weekday()] == weekday[-2:]
            and day in rule.get("BYMONTHDAY", [day])
        ]
        place = int(weekday[:-2] or rule.get("BYSETPOS", [1])[0])
        yield first.replace(year=each, month=month, day=days[place - 1 if place > 0 else place])
