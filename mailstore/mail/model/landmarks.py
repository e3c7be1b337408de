"""Places in a list as people name them: a date, some letters, a size.

Every label is also something that `seek` takes.
"""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from mailstore.errors import InvalidRequest
from mailstore.mail.model import orders
from mailstore.mail.model.orders import Order
from mailstore.mail.model.pages import Seek

MAX_LANDMARKS = 100

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PERIOD = re.compile(r"([0-9]{4})(?:[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2}))?)?")
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,6})?) ?(?:([kmg])i?)?b?", re.IGNORECASE | re.ASCII)
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


class Landmark(NamedTuple):
    position: int
    label: str


def landmarks_of(
    samples: list[tuple[int, bytes]], total: int, order: Order, tz: tzinfo, *, mirrored: bool
) -> list[Landmark]:
    """`samples` are positions and keys that are spread over a list of `total` rows."""
    if mirrored:
        samples = [(total - 1 - position, key) for position, key in reversed(samples)]
    marks: list[Landmark] = []
    for position, key in samples:
        label = _label(key, order, tz, mirrored)
        if not marks or marks[-1].label != label:
            marks.append(Landmark(position, label))
    if len(marks) <= MAX_LANDMARKS:
        return marks
    # The first in each hundredth of the list.
    spread = {mark.position * MAX_LANDMARKS // total: mark for mark in reversed(marks)}
    return list(reversed(spread.values()))


def seek_of(text: str, order: Order, tz: tzinfo) -> Seek:
    if order.is_text:
        letters = orders.sort_text(text)
        return Seek(letters, letters + b"\xff")
    if order is Order.SIZE:
        prefix = orders.size_prefix(_size(text))
        return Seek(prefix, prefix + orders.PAST_ALL_KEYS)
    start, end = _period(text, tz)
    return Seek(orders.time_prefix(end - 1), orders.time_prefix(start - 1))


def _label(key: bytes, order: Order, tz: tzinfo, mirrored: bool) -> str:
    if order.is_text:
        return orders.text_of(key)[:1].upper()
    if order is Order.SIZE:
        size = orders.size_of(key)
        unit = "M" if size >= _UNITS["m"] else "K" if size >= _UNITS["k"] else ""
        # Rounded towards the top of the list, so that seeking the label does not pass this row.
        rounded = math.floor if mirrored else math.ceil
        return f"{rounded(size / _UNITS[unit.lower()])} {unit}B"
    moment = (_EPOCH + timedelta(seconds=orders.time_of(key))).astimezone(tz)
    return f"{moment.year:04}-{moment.month:02}"


def _size(text: str) -> int:
    match = _SIZE.fullmatch(text.strip())
    if match is None:
        raise InvalidRequest(f"Give a size such as 250000 or 2MB, not {text[:40]!r}.")
    return int(float(match[1]) * _UNITS[(match[2] or "").lower()])


def _period(text: str, tz: tzinfo) -> tuple[int, int]:
    """The first second of a year, month, day or moment, and the first after it."""
    try:
        if match := _PERIOD.fullmatch(text.strip()):
            year, month, day = (None if part is None else int(part) for part in match.groups())
            start = datetime(
                year or 0, 1 if month is None else month, 1 if day is None else day, tzinfo=tz
            )
            days = 1 if day else 31 if month else 366
            end = start + timedelta(days)
            end = end if day else end.replace(day=1)
        else:
            start = datetime.fromisoformat(text.strip())
            start = start if start.tzinfo else start.replace(tzinfo=tz)
            end = start + timedelta(seconds=1)
        return int(start.timestamp()), int(end.timestamp())
    except (ValueError, OverflowError):
        raise InvalidRequest(
            f"Give a date such as 2019 or 2019-03-12, not {text[:40]!r}."
        ) from None
