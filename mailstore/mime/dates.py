"""Dates in headers: RFC 5322 with its obsolete forms, asctime and ISO 8601."""

import re
from datetime import UTC, date, datetime, timedelta, timezone
from email.utils import parsedate_tz

# Outside these years a date says only that the sender's clock was wrong.
_YEARS = range(1971, 2100)
_MAX_LENGTH = 200

# Zones that `email.utils` lacks and that mean only one thing in mail.
_ZONES = {
    "WET": "+0000", "WEST": "+0100", "BST": "+0100", "CET": "+0100", "MET": "+0100",
    "MEZ": "+0100", "CEST": "+0200", "MEST": "+0200", "MESZ": "+0200", "EET": "+0200",
    "SAST": "+0200", "EEST": "+0300", "MSK": "+0300", "HKT": "+0800", "SGT": "+0800",
    "AWST": "+0800", "JST": "+0900", "KST": "+0900", "ACST": "+0930", "AEST": "+1000",
    "AEDT": "+1100", "NZST": "+1200", "NZDT": "+1300", "HST": "-1000", "AKST": "-0900",
    "AKDT": "-0800",
}  # fmt: skip
_MONTH_NAMES = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_MONTHS = {name: f"{number:02}" for number, name in enumerate(_MONTH_NAMES.split(), 1)}
_USUAL = re.compile(
    rf" *(?:\w+, +)?(\d\d?) ({'|'.join(_MONTHS)}) ((?:19|20)\d\d) (\d\d:\d\d:[0-5]\d) "
    r"([+-][01]\d[0-5]\d)\b",
    re.ASCII,
)
_COMMENT = re.compile(r"\([^()]*\)")
_OFFSET = re.compile(r"(?:GMT|UTC|(?<=\s)|(?<=:\d\d))([+-])(\d\d?):?(\d\d)?\b")
_WORD = re.compile(r"\b[A-Z]{3,4}\b")
_HALF_DAY = re.compile(r"\b(\d\d?)(:[\d:]+) ?([AP])M\b")


def parse_date(value: str) -> int | None:
    """Seconds since 1970; None if `value` is no date, or an impossible or absurd one."""
    moment = parse_moment(value)
    return int(moment.timestamp()) if moment else None


def parse_day(value: str) -> date | None:
    """The day as it is written, whatever the time and the zone."""
    moment = parse_moment(value)
    return moment.date() if moment else None


def parse_moment(value: str) -> datetime | None:
    try:
        if usual := _USUAL.match(value):  # nearly all are, and this is several times as fast
            day, month, year, time, zone = usual.groups()
            moment = datetime.fromisoformat(f"{year}-{_MONTHS[month]}-{day.zfill(2)}T{time}{zone}")
        else:
            moment = _unusual(value[:_MAX_LENGTH].strip())
    except (ValueError, IndexError, OverflowError):
        return None
    return moment if moment.year in _YEARS else None


def _unusual(value: str) -> datetime:
    if value[4:5] == "-" and value[:4].isdigit():
        moment = datetime.fromisoformat(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC)
    parsed = parsedate_tz(_regular(value))
    if parsed is None:
        raise ValueError("not a date")
    year, month, day, hour, minute, second = parsed[:6]
    year += 1900 if year < 1000 else 0  # RFC 5322 section 4.3
    second -= second == 60  # a leap second
    offset = timedelta(seconds=parsed[9] or 0)
    zone = timezone(offset) if abs(offset) < timedelta(days=1) else UTC
    return datetime(year, month, day, hour, minute, second, tzinfo=zone)


def _regular(value: str) -> str:
    """`value` with its time and zone in the forms that `email.utils` reads correctly."""
    value = _COMMENT.sub(" ", value).upper()
    value = _HALF_DAY.sub(lambda m: f"{int(m[1]) % 12 + 12 * (m[3] == 'P')}{m[2]}", value)
    value = _OFFSET.sub(lambda m: f" {m[1]}{m[2]:0>2}{m[3] or '00'}", value)
    return _WORD.sub(lambda m: _ZONES.get(m[0], m[0]), value)
