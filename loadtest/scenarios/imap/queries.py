"""Sorting, threading, searching and listing the large inbox: warm, and as a first command."""

import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from random import Random

from loadtest.harness.imap import Imap
from loadtest.harness.timing import milliseconds
from loadtest.scenarios.imap.sides import Bench, Side, case, report
from mailstore.demo.generator import generate
from mailstore.demo.vocabulary import vocabulary

# Both sides get the same turn, and so ask the same. What they give should be equal too.
Query = Callable[[Imap, int], object]

_KEYS = {
    "arrival": b"REVERSE ARRIVAL",
    "date": b"REVERSE DATE",
    "sender": b"DISPLAYFROM",
    "subject": b"SUBJECT",
}
_COLD = ("a window by date", "a window by subject", "THREAD", "BODY, a rare word", "all FLAGS")
# Both servers keep some of their work until the folder changes.
_AFTER_NEW_MAIL = ("a window by subject", "THREAD")


def warm(bench: Bench) -> None:
    queries = _queries(bench.messages)
    for deployed in (False, True):
        with (
            bench.both(deployed=deployed) as (dovecot, mailstore),
            dovecot.selected(bench.messages) as theirs,
            mailstore.selected(bench.messages) as ours,
        ):
            rows = [
                (name, *_compare(bench, query, theirs, ours)) for name, query in queries.items()
            ] + [
                (f"{name}, after new mail", *_compare(bench, queries[name], theirs, ours, new=True))
                for name in _AFTER_NEW_MAIL
            ]
        columns = ("command", "Dovecot", "mailstore", "times as fast", "same answers")
        report(f"Warm, {case(deployed)}: medians in ms", columns, rows)


def cold(bench: Bench) -> None:
    """Both servers are started anew for each sample. What they keep on disk is warm."""
    queries = {name: _queries(bench.messages)[name] for name in _COLD}
    with bench.theirs(deployed=True) as side, side.selected(bench.messages) as imap:
        for name in _COLD[:3]:  # Dovecot's first sort by each key builds an index
            queries[name](imap, 0)
    rows: list[tuple[object, ...]] = []
    selects: list[list[float]] = [[], []]
    for name, query in queries.items():
        times: list[list[float]] = [[], []]
        for turn in range(bench.samples):
            with bench.both(deployed=True) as sides:
                for side, its_selects, its_times in zip(sides, selects, times, strict=True):
                    select, first = _first(side, bench.messages, query, turn)
                    its_selects.append(select)
                    its_times.append(first)
        rows.append(_row(name, times))
    report(
        f"The first command of a cold server, {case(True)}: medians in ms",
        ("command", "Dovecot", "mailstore", "times as fast"),
        [_row("SELECT", selects), *rows],
    )


def _queries(messages: int) -> dict[str, Query]:
    def window(key: bytes, imap: Imap, turn: int) -> object:
        return imap.sorted_page(key, Random(turn).randrange(messages - 50))

    def whole(command: bytes, imap: Imap, turn: int) -> object:
        answer = imap.ask(command)
        start = max(
            answer.find(b"* " + command.removeprefix(b"UID ").split()[0]), 0
        )  # after any word of progress
        return answer[start : answer.index(b"\r\n", start)]

    def search(rank: int, imap: Imap, turn: int) -> object:
        return whole(b"UID SEARCH BODY %b" % words[rank + turn].encode(), imap, turn)

    words = vocabulary()
    return {
        **{f"a window by {name}": partial(window, key) for name, key in _KEYS.items()},
        **{
            f"SORT by {name}": partial(whole, b"UID SORT (%b) UTF-8 ALL" % key)
            for name, key in _KEYS.items()
        },
        "THREAD": partial(whole, b"THREAD REFERENCES UTF-8 ALL"),
        "BODY, a rare word": partial(search, 15_000),
        "BODY, a common word": partial(search, 20),
        "all FLAGS": lambda imap, _: imap.ask(b"UID FETCH 1:* (FLAGS)").count(b"\n"),
    }


def _compare(bench: Bench, query: Query, *clients: Imap, new: bool = False) -> tuple[object, ...]:
    answers: dict[Imap, list[object]] = {imap: [] for imap in clients}

    def timed(imap: Imap, turn: int) -> float:
        with _one_more(imap, turn) if new else nullcontext():
            return milliseconds(lambda: answers[imap].append(query(imap, turn)))

    theirs, ours = bench.medians([partial(timed, imap) for imap in clients])
    same = [one == other for one, other in zip(*answers.values(), strict=True)]
    return theirs, ours, theirs / ours, f"{sum(same)} of {len(same)}"


@contextmanager
def _one_more(imap: Imap, turn: int) -> Iterator[None]:
    (mail,) = generate(1, seed=1 + turn)
    answer = imap.ask(b"APPEND INBOX {%d+}\r\n%b" % (len(mail.raw), mail.raw))
    (uid,) = re.findall(rb"APPENDUID \d+ (\d+)", answer)
    yield
    imap.ask(rb"UID STORE %b +FLAGS.SILENT (\Deleted)" % uid)
    imap.ask(b"UID EXPUNGE %b" % uid)


def _first(side: Side, messages: int, query: Query, turn: int) -> tuple[float, float]:
    with side.connect(messages) as imap:
        select = milliseconds(partial(imap.ask, b"SELECT INBOX"))
        return select, milliseconds(partial(query, imap, turn))


def _row(name: str, times: list[list[float]]) -> tuple[object, ...]:
    theirs, ours = map(statistics.median, times)
    return name, theirs, ours, theirs / ours
