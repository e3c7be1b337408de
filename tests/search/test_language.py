from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstore.errors import InvalidRequest
from mailstore.search.query import language
from mailstore.search.query.language import parse
from mailstore.search.query.snippets import Marker
from mailstore.search.text.syntax import (
    EVERYTHING,
    NOTHING,
    And,
    Compare,
    In,
    Not,
    Or,
    Phrase,
    Unread,
)


def shape(query):
    """A query without the text that was typed, which only snippets use."""
    match query:
        case Phrase(words, field):
            return words, field
        case Not(part):
            return "not", shape(part)
        case And(parts) | Or(parts):
            return type(query), *map(shape, parts)
    return query


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ('"open quote', '"open quote"'),
        ('stray"', "stray"),
        ("“curly quotes”", '"curly quotes"'),
        ("lunch)", "lunch"),
        (") lunch (", "lunch"),
        ("(a OR b", "(a OR b)"),
        ("a () b", "a b"),
        ("lunch :-)", "lunch"),
        ("re: lunch", "re lunch"),
        ("note:this", '"note this"'),
        ("https://example.com/a?b=c", '"https example com a b c"'),
        ("OR a OR", "a"),
        ("a OR OR b", "a OR b"),
        ("a or b", "a (or) b"),
        ("a AND b", "a b"),
        ("a NOT b", "a -b"),
        ("a AND NOT (b OR c)", "a -(b OR c)"),
        ("a OR NOT b", "a OR -b"),
        ("NOT -a", "a"),
        ("a not b", "a (not) b"),
        ("{a b} c", "(a OR b) c"),
        ("-{a b", "-(a OR b)"),
        ("{a AND b c}", "(a b) OR c"),
        ("from:{ann me}", "from:ann OR from:ME"),
        ("a b OR c", "a (b OR c)"),
        ("fish & chips - now", "fish chips now"),
        ("--force", "force"),
        ("e-mail", '"e mail"'),
        ("*lunch", "lunch"),
        ("FROM:Ann", "from:ann"),
        ("from: ann", "from:ann"),
        ("from:", "from"),
        ("from:<Ann@Example.com>", "from:ann@example.com"),
        ("from:(ann OR bob)", "from:ann OR from:bob"),
        ("subject:(a -b)", "subject:a -subject:b"),
        ("is:(read OR starred)", "is:read OR is:starred"),
        ("before: 2016/1/31", "before:2016-01-31"),
        ("after:2016", "after:2016/01/01"),
        ("plan is: lunch", "plan (is lunch)"),
        ("rfc822msgid:<a@b>", "rfc822msgid:a@b"),
        ("larger:1.5MB", "larger:1536k"),
        ('"two wor"*', '"two wor*"'),
    ],
)
def test_what_people_type_means_what_they_expect(typed, meant):
    assert shape(parse(typed)) == shape(parse(meant))


@pytest.mark.parametrize(
    ("typed", "query"),
    [
        (" ", EVERYTHING),
        ("???", NOTHING),
        ("(", NOTHING),
        ("-is:unread", Not(Unread())),
        ('label:"Big Project"', In("big project", tag=True)),
        ("in:spam OR is:starred", Or((In("spam"), In("starred")))),
        ("larger:10M", Compare("size", 10 * 2**20 + 1, at_least=True)),
        ("smaller:500", Compare("size", 500, at_least=False)),
        ("after:1970/01/02", Compare("received_at", 86_400, at_least=True)),
    ],
)
def test_filters_are_read(typed, query):
    assert parse(typed) == query


@pytest.mark.parametrize(
    ("age", "since"),
    [
        ("12h", "2024-03-30T18"),
        ("2d", "2024-03-29T06"),
        ("1w", "2024-03-24T06"),
        ("1m", "2024-02-29T06"),
        ("1Y", "2023-03-31T06"),
    ],
)
def test_an_age_counts_back_from_now(age, since):
    now, bound = (datetime.fromisoformat(f"{t}Z").timestamp() for t in ("2024-03-31T06", since))
    assert parse(f"newer_than:{age}", now=now) == Compare("received_at", bound, True, True)
    assert parse(f"older_than:{age}", now=now) == Compare("received_at", bound, False, True)


def test_a_date_is_midnight_in_the_given_zone():
    assert parse("before:1970-01-02", ZoneInfo("Asia/Tokyo")).bound == 15 * 3600


@pytest.mark.parametrize(
    "typed",
    [
        "newer_than:2",
        "older_than:9999y",
        "before:soon",
        "after:2016/02/30",
        "after:0000",
        "larger:huge",
        "is:purple",
        "has:wings",
    ],
)
def test_a_value_that_cannot_be_meant_is_refused_by_name(typed):
    operator, value = typed.split(":")
    with pytest.raises(InvalidRequest, match=f"{operator}: takes .*, not '{value}'"):
        parse(f"lunch {typed}")


@pytest.mark.parametrize(
    ("make", "limit", "named"),
    [
        (lambda n: "a" * n, language.MAX_LENGTH, "2,000 characters"),
        (lambda n: "a " * n, language.MAX_WORDS, "100 words"),
        (lambda n: "(" * n + "a", language.MAX_DEPTH, "20 deep"),
    ],
)
def test_limits_are_named(make, limit, named):
    parse(make(limit))
    with pytest.raises(InvalidRequest, match=named):
        parse(make(limit + 1))


SYNTAX = st.sampled_from(
    [
        *'(){}"“-*: \n\0\ud800東😀\u0301',
        *(" OR ", " AND ", "from:", "in:", "is:", "has:", "ſubject:", "before:", "larger:"),
        *(" NOT ", "older_than:", "list:", "me"),
        *("rfc822msgid:", "0001/1/1", "9999-12-31", "10M", "a@b.c", "unread", "٣"),
    ]
)


@settings(max_examples=500)
@given(st.lists(SYNTAX | st.text(max_size=4), max_size=12).map("".join))
def test_any_text_is_read_or_refused(typed):
    with suppress(InvalidRequest):
        Marker(parse(typed, ZoneInfo("Pacific/Kiritimati"))).snippet(typed.replace("\ud800", ""))
