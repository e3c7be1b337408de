"""IMAP's two forms of date, which are English in every locale."""

import re
from datetime import UTC, date, datetime, timedelta, timezone

from mailstore.imap.syntax.status import Bad

_MONTHS = b"Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_DATE = re.compile(rb" ?(\d\d?)-([A-Za-z]{3})-(\d{4})")
_DATE_TIME = re.compile(rb"(.*) (\d\d):(\d\d):([0-5]\d|60) ([+-])(\d\d)([0-5]\d)")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_date(text: bytes) -> date:
    try:
        if found := _DATE.fullmatch(text):
            return date(int(found[3]), _MONTHS.index(found[2].title()) + 1, int(found[1]))
    except ValueError:
        pass
    raise Bad("A date looks like 17-Jul-1996.")


def parse_date_time(text: bytes) -> int:
    """Seconds since 1970."""
    try:
        if found := _DATE_TIME.fullmatch(text):
            day, hour, minute, second = parse_date(found[1]), *map(int, found.group(2, 3, 4))
            offset = timedelta(hours=int(found[6]), minutes=int(found[7]))
            zone = timezone(-offset if found[5] == b"-" else offset)
            moment = datetime(day.year, day.month, day.day, hour, minute, min(second, 59), 0, zone)
            return int(moment.astimezone(UTC).timestamp())
    except (ValueError, OverflowError):
        pass
    raise Bad('A time looks like "17-Jul-1996 02:44:25 -0700".')


def format_date_time(seconds: int) -> bytes:
    """In UTC, with its quotes."""
    at = _EPOCH + timedelta(seconds=seconds)
    fields = (at.day, _MONTHS[at.month - 1], at.year, at.hour, at.minute, at.second)
    return b'"%02d-%b-%04d %02d:%02d:%02d +0000"' % fields
