"""The fault harness's judge on made-up histories, its schedules and its sabotages."""

from unittest.mock import patch

import pytest

from loadtest.faults import sabotage
from loadtest.faults.history import Answer, Counts, Deed, Exchange, History, Outcome, Row, Write
from loadtest.faults.judge import violations
from loadtest.faults.sabotage import Sabotage
from loadtest.faults.schedule import Harm, InACommit, tracks_of
from loadtest.faults.traps import Moment

ADD = Write("Soup", Deed.ADDED)
SOUP = Row("m1", "Soup", (Deed.ADDED,))


def write(at, outcome=Outcome.DONE, seq=1):
    state = f"e-{seq}" if outcome is Outcome.DONE else None
    return Exchange(ADD, "quorum", at, at + 1, Answer(outcome, state=state))


def read(at, *rows, seq=1, level="quorum"):
    return Exchange(None, level, at, at + 1, Answer(Outcome.DONE, state=f"e-{seq}", rows=rows))


def broken_rules(*exchanges, miscount=0, differences=(), garbled=()):
    *earlier, last = exchanges
    count = len(last.answer.rows)
    counts = dict.fromkeys(("archive", "starred"), Counts(0, 0))
    counts |= dict.fromkeys(("all", "inbox"), Counts(count + miscount, count))
    found = violations(History(earlier, last, counts, list(differences), list(garbled)))
    return {text.partition(":")[0] for text in found}


def test_a_sound_history_passes():
    overlapping, below_a_quorum = read(0.5, seq=0), read(2, seq=0, level="one")
    assert not broken_rules(write(0), overlapping, below_a_quorum, read(4, SOUP), read(6, SOUP))


@pytest.mark.parametrize(
    ("rule", "exchanges"),
    [
        ("lost", [write(0), read(2)]),
        ("lost", [write(0, Outcome.PARKED), read(2)]),
        ("doubled", [write(0), read(2, SOUP, Row("m2", "Soup", (Deed.ADDED,)))]),
        ("doubled", [write(0), write(2, seq=2), read(4, SOUP, seq=2)]),
        ("appeared", [write(0, Outcome.REFUSED), read(2, SOUP)]),
        ("stale", [write(0), read(2), read(4, SOUP)]),
        ("stale", [write(0, Outcome.UNKNOWN), read(2, SOUP), read(4), read(6, SOUP)]),
        ("went back", [write(0), read(2, SOUP, seq=3), read(4, SOUP, seq=2)]),
        ("unexpected", [write(0, Outcome.UNEXPECTED), read(2)]),
        ("idle", [write(0, Outcome.REFUSED), read(2), read(4)]),
    ],
)
def test_a_broken_promise_is_named(rule, exchanges):
    assert rule in broken_rules(*exchanges)


def test_wrong_counts_and_the_checkers_findings_fail_a_history():
    sound = (write(0), read(2, SOUP), read(4, SOUP))
    assert broken_rules(*sound, miscount=1) == {"miscounted"}
    assert broken_rules(*sound, differences=["a lost row"]) == {"check"}
    assert broken_rules(*sound, garbled=["'Soup' reads 404"]) == {"garbled"}


def test_every_seed_kills_a_server_after_an_answer_and_ten_seeds_strike_at_every_step():
    strikes = [
        {(it.fault.harm, it.fault.moment) for it in track if isinstance(it.fault, InACommit)}
        for _, track, _ in map(tracks_of, range(1, 11))
    ]
    assert all((Harm.KILL, Moment.ANSWERED) in each for each in strikes)
    assert {moment for each in strikes for _, moment in each} == set(Moment)


@pytest.mark.parametrize("kind", Sabotage)
def test_a_sabotage_finds_the_code_that_it_breaks(kind, request):
    request.addfinalizer(patch.stopall)
    sabotage.commit(kind)  # which raises if that code has moved
