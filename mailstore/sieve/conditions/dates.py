"""`date` and `currentdate` (RFC 5260)."""

from collections.abc import Callable
from datetime import datetime

from mailstore.sieve.compiling.arguments import Arguments
from mailstore.sieve.compiling.compiler import Definition
from mailstore.sieve.compiling.signatures import Kind, Signature, Tag
from mailstore.sieve.conditions.headers import INDEX_TAGS, fields
from mailstore.sieve.conditions.keys import MATCH_TAGS, matcher
from mailstore.sieve.limits import STEP
from mailstore.sieve.reading.dates import date_part, header_date, zone
from mailstore.sieve.reading.message import Message
from mailstore.sieve.running.state import Run, Test

_TAGS = MATCH_TAGS | {":zone": Tag(Kind.STRING, group="zone")}
_POSITIONAL = {"date part": Kind.STRING, "keys": Kind.STRINGS}


def _date(arguments: Arguments) -> Test:
    values = fields(arguments, Message.texts)

    def moment(run: Run) -> datetime | None:
        found = values(run)
        return header_date(found[0]) if found else None

    return _test(arguments, moment)


def _currentdate(arguments: Arguments) -> Test:
    return _test(arguments, lambda run: run.account.now)


def _test(arguments: Arguments, when: Callable[[Run], datetime | None]) -> Test:
    part, match = arguments.string("date part", date_part), matcher(arguments)
    given_zone, shifts = arguments.optional(":zone", zone), ":originalzone" not in arguments

    def test(run: Run) -> bool:
        run.spend(5 * STEP)
        moment = when(run)
        if moment and shifts:
            moment = moment.astimezone(given_zone(run) or run.account.now.tzinfo)
        return match(run, [part(run)(moment).encode()] if moment else [])

    return test


TESTS = {
    "date": Definition(
        _date,
        Signature(
            {"header": Kind.STRING, **_POSITIONAL},
            _TAGS | INDEX_TAGS | {":originalzone": Tag(group="zone")},
            needs="date",
        ),
    ),
    "currentdate": Definition(_currentdate, Signature(_POSITIONAL, _TAGS, needs="date")),
}
