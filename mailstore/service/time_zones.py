"""The time zone in which the dates of a search are meant."""

from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from mailstore.errors import InvalidRequest

_zones = cache(available_timezones)


def zone_of(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    if name not in _zones():
        raise InvalidRequest(f"{name[:64]!r} is not an IANA time zone, such as Europe/Oslo.")
    return ZoneInfo(name)
