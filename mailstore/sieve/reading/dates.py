"""Dates in headers, with their zones, and the parts of RFC 5260 section 4.2."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from email.utils import format_datetime

from mailstore.sieve.errors import Fault, quoted

_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
_COMMENT = re.compile(rb"\([^()]*+\)")
_DATE = re.compile(
    rb"\s*+(?:[a-z]{3}\s*+,\s*+)?(\d\d?)\s++([a-z]{3})[a-z]*+\s++(\d{4}|\d\d)\s++"
    rb"(\d\d?)[:.](\d\d)(?:[:.](\d\d))?(?:\s++(\S++)|\s*+\Z)"
)
_OFFSET = re.compile(rb"([+-])([01]\d|2[0-3])([0-5]\d)")
# Any other name means UTC (RFC 5322 section 4.3).
_ZONES = {
    b"edt": -4, b"est": -5, b"cdt": -5, b"cst": -6, b"mdt": -6, b"mst": -7, b"pdt": -7, b"pst": -8,
}  # fmt: skip
_JULIAN_EPOCH = date(1858, 11, 17)

_PARTS: dict[bytes, Callable[[datetime], str]] = {
    b"year": lambda moment: f"{moment.year:04}",
    b"month": lambda moment: f"{moment:%m}",
    b"day": lambda moment: f"{moment:%d}",
    b"date": lambda moment: moment.date().isoformat(),
    b"julian": lambda moment: str((moment.date() - _JULIAN_EPOCH).days),
    b"hour": lambda moment: f"{moment:%H}",
    b"minute": lambda moment: f"{moment:%M}",
    b"second": lambda moment: f"{moment:%S}",
    b"time": lambda moment: f"{moment:%H:%M:%S}",
    b"iso8601": lambda moment: moment.isoformat(timespec="seconds").replace("+00:00", "Z"),
    b"std11": format_datetime,
    b"zone": lambda moment: f"{moment:%z}",
    b"weekday": lambda moment: f"{moment:%w}",
}


def date_part(name: bytes) -> Callable[[datetime], str]:
    if name.lower() not in _PARTS:
        names = b", ".join(_PARTS).decode()
        raise Fault(f"a date has no part {quoted(name)}; its parts are {names}")
    return _PARTS[name.lower()]


def zone(written: bytes) -> timezone:
    found = _OFFSET.fullmatch(written)
    if found is None:
        raise Fault(f'{quoted(written)} is not a time zone; write it like "+0100"')
    offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
    return timezone(-offset if found[1] == b"-" else offset)


def header_date(value: bytes) -> datetime | None:
    """In a Received field, the date follows the last semicolon."""
    found = _DATE.match(_COMMENT.sub(b" ", value[-1000:]).rpartition(b";")[2].lower())
    if found is None:
        return None
    day, month, year, hour, minute, second, name = found.groups(b"0")
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    named = timezone(timedelta(hours=_ZONES.get(name, 0)))
    try:
        moment = datetime(
            century + int(year),
            _MONTHS.index(month) + 1,
            int(day),
            int(hour),
            int(minute),
            59 if second == b"60" else int(second),
            tzinfo=zone(name) if _OFFSET.fullmatch(name) else named,
        )
    except ValueError:
        return None
    return moment if 1900 <= moment.year < 9999 else None
