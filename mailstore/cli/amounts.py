"""Sizes, counts and durations as people type them."""

import re
from decimal import Decimal

from mailstore.errors import InvalidRequest

_AMOUNT = re.compile(r"\s*([0-9]{1,20}(?:\.[0-9]{1,9})?)\s*([a-z]*)\s*")
_COUNT = re.compile(r"[0-9]{1,18}")
_NO_LIMIT = ("none", "unlimited")

_BYTES = {"": 1, "b": 1} | {
    f"{letter}{suffix}": base**power
    for power, letter in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


def parse_size(text: str) -> int:
    return _parse(text, _BYTES, "a size such as 500MB, 10GB or 2GiB")


def parse_size_limit(text: str) -> int | None:
    return None if text.lower() in _NO_LIMIT else parse_size(text)


def parse_count_limit(text: str) -> int | None:
    if text.lower() in _NO_LIMIT:
        return None
    if not _COUNT.fullmatch(text):
        raise InvalidRequest(f"{text!r} is not a number such as 50, or none.")
    return int(text)


def parse_duration(text: str) -> int:
    """In seconds."""
    return _parse(text, _SECONDS, "a duration such as 30m, 12h, 90d or 1y")


def _parse(text: str, units: dict[str, int], expected: str) -> int:
    match = _AMOUNT.fullmatch(text.lower())
    if match is None or match[2] not in units:
        raise InvalidRequest(f"{text!r} is not {expected}.")
    return int(Decimal(match[1]) * units[match[2]])
