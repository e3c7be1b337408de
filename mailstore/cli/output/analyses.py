"""The results of `analyze`, as it shows them on a terminal."""

import re
from collections.abc import Sequence

from rich.filesize import decimal

from mailstore.admin.checking.checker import Report
from mailstore.analytics.results import (
    AccountUsage,
    DomainUsage,
    MonthUsage,
    Result,
    Topics,
    Usage,
    Verdicts,
)
from mailstore.cli.output.accounts import print_table
from mailstore.cli.output.checks import describe

_ROWS = 12  # of each table; --json and the files have them all
# A sender could give orders to the terminal, or turn the rest of a line around.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def print_result(result: Result) -> None:
    print(result.headline)
    match result:
        case Usage():
            _print_sums("LARGEST", "address", result.accounts)
            _print_sums(f"GROWTH IN {result.days} DAYS", "address", result.growing)
            _print_sums("MONTH", "month", result.months[::-1])
            _print_sums("SENDER DOMAIN", "domain", result.domains)
        case Verdicts():
            for verdict in result.damaged:
                print(describe(verdict.address, Report(verdict.differences)))
        case Topics(topics=[_, *_]):
            rows = [
                (f"{each.messages:,}", " ".join(each.words), _plain(" ".join(each.senders)))
                for each in result.topics
            ]
            print()
            print_table([("MESSAGES", "WORDS", "SENDERS"), *rows])


def _print_sums(
    heading: str, key: str, sums: Sequence[AccountUsage | MonthUsage | DomainUsage]
) -> None:
    if not sums:
        return
    rows = [(_plain(getattr(s, key)), f"{s.messages:,}", decimal(s.bytes)) for s in sums[:_ROWS]]
    print()
    print_table([(heading, "MESSAGES", "SIZE"), *rows])
    if len(sums) > _ROWS:
        print(f"and {len(sums) - _ROWS:,} more")


def _plain(text: str) -> str:
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)
