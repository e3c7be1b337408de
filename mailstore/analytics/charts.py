"""The shape of the report's chart of months: a column for each, stacked by sender domain."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from mailstore.analytics.results import OTHER_DOMAINS, Usage

_MONTHS = 120
_DOMAINS = 5  # that have a colour of their own
_TICKS = 4


@dataclass(frozen=True)
class Bar:
    month: str
    label: str  # on the axis; most have none
    parts: list[int]  # one for each series


@dataclass(frozen=True)
class Chart:
    series: list[str]
    columns: list[Bar]
    ticks: list[int]  # from 0 to the top of the chart
    left_out: int  # in months that it does not show


def by_month(usage: Usage, measure: Literal["messages", "bytes"], today: str) -> Chart | None:
    """The last ten years that have mail. A wrong clock can date a message in any century."""
    known = [_index(each.month) for each in usage.months if each.month <= today]
    if not known:
        return None
    first = min(month for month in known if month > known[-1] - _MONTHS)
    series = [each.domain for each in usage.domains if each.domain != OTHER_DOMAINS][:_DOMAINS]
    if len(series) < len(usage.domains):
        series.append(OTHER_DOMAINS)
    parts: dict[int, list[int]] = defaultdict(lambda: [0] * len(series))
    for each in usage.months_by_domain:
        place = series.index(each.domain) if each.domain in series else -1
        parts[_index(each.month)][place] += getattr(each, measure)
    months = range(first, known[-1] + 1)
    columns = [Bar(_name(month), _label(month, months), parts[month]) for month in months]
    heights = [sum(column.parts) for column in columns]
    return Chart(
        series, columns, _ticks(max(heights)), sum(map(sum, parts.values())) - sum(heights)
    )


def _ticks(highest: int) -> list[int]:
    """Round numbers, of which the last is no less than `highest`."""
    least = max(highest / _TICKS, 1)
    power = 10 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return list(range(0, max(highest, 1) + step, step))


def _index(month: str) -> int:
    return int(month[:4]) * 12 + int(month[5:]) - 1


def _name(index: int) -> str:
    return f"{index // 12:04}-{index % 12 + 1:02}"


def _label(index: int, months: range) -> str:
    if len(months) > 24:
        return str(index // 12) if index % 12 == 0 else ""
    return _name(index) if (index - months.start) % math.ceil(len(months) / 8) == 0 else ""
