"""How actions add up, variables and includes, and the limits of a run."""

import pytest

from mailstore import sieve
from mailstore.mime.auto_replies import compose_reply
from mailstore.mime.message import Address, Mail
from mailstore.mime.parse import parse
from mailstore.sieve import Discard, FileInto, Include, Keep, Redirect, Reject
from tests.sieve.scripts import KEPT, actions, compiled, failure, value

DAY = 24 * 3600


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("keep; keep;", [Keep()]),
        ("stop; discard;", KEPT),
        ('discard; fileinto "inbox";', [Discard(), FileInto("INBOX")]),
        ("if false { stop; } elsif true { keep; } else { discard; }", [Keep()]),
        ('redirect :copy "A <a@b.c>"; redirect :copy "a@B.C";', [Redirect("a@b.c"), *KEPT]),
        ('fileinto :copy :create "a"; fileinto "a";', [FileInto("a", create=True)]),
        (r'fileinto :specialuse "\\junk" "a";', [FileInto("a", special_use="\\Junk")]),
        ('ereject "No"; discard;', [Reject("No", extended=True), Discard()]),
        ('keep :flags "a"; keep :flags "b";', [Keep(("b",))]),
        (
            r'addflag "\\seen a A \\Recent (b"; fileinto :copy "a"; removeflag "A";',
            [FileInto("a", ("\\Seen", "a")), Keep(("\\Seen",), implicit=True)],
        ),
        ('setflag "v" "a b"; if hasflag "v" "c B" { keep :flags "${v}"; }', [Keep(("a", "b"))]),
    ],
)
def test_actions_add_up(source, expected):
    assert actions(source) == tuple(expected)


def test_vacation_leaves_the_implicit_keep():
    source = 'vacation :subject "a\nb" :from "A <a@b.c>" :addresses "D <d@e.f>" :handle "h" "Away";'
    reply = sieve.Vacation("Away", "h", 7 * DAY, "a b", "A <a@b.c>", ("d@e.f",))
    assert actions(source) == (reply, *KEPT)


def test_the_subject_of_vacation_may_be_written_in_encoded_words():
    assert actions('vacation :subject "=?utf-8?b?w4TDlsOc?= a" "Away";')[0].subject == "ÄÖÜ a"


def test_a_reply_repeats_only_the_start_of_a_long_subject():
    reply = Mail(sender=Address(None, "a@b.c"), sent_at=0, message_id="1@b.c", text="Away")
    raw = compose_reply(reply, Mail(subject="word " * 200), is_entity=False)
    assert parse(raw).subject == ("Auto: " + "word " * 200)[:256].rstrip() + " …"


@pytest.mark.parametrize(
    ("period", "seconds"), [(":days 0", DAY), (":days 999", 90 * DAY), (":seconds 0", 0)]
)
def test_the_period_of_vacation_is_held_within_bounds(period, seconds):
    assert actions(f'vacation {period} "Away";')[0].seconds == seconds


def test_a_sender_cannot_get_more_replies_by_changing_what_a_variable_holds():
    source = 'if header :matches "subject" "*" {} vacation :subject "Re: ${1}" "Away";'
    one, other = (actions(source, letter=f"Subject: {word}\n\n")[0] for word in "ab")
    assert (one.subject, other.subject) == ("Re: a", "Re: b")
    assert one.handle == other.handle != actions('vacation "Back";')[0].handle


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('set :upperfirst :lower "V" "hELLO";', "Hello"),
        ('set :length "v" "Grüße";', "5"),
        ('set :quotewildcard "v" "a*?";', r"a\*\?"),
        ('set :quoteregex "v" "a.(b)";', r"a\.\(b\)"),
        ('set "d" "$"; set "v" "${d}{d}";', "${d}"),
        (f'set "v" "a{"é" * 3000}";', "a" + "é" * 2047),
        (f'set :quotewildcard "v" "a{"*" * 3000}";', "a" + r"\*" * 2047),
    ],
    ids=lambda text: text[:20],
)
def test_a_variable_is_set(source, expected):
    assert value(source, "${v}") == expected


def test_an_included_script_shares_only_global_variables():
    scripts = {
        Include("a"): compiled('global "g"; set "g" "${g}a"; set "v" "a"; return; set "g" "";'),
        Include("a", personal=False): compiled('set "global.g" "${global.g}b";'),
    }
    source = """global "g"; set "v" "mine";
        include "a"; include :global "a"; include :once "a"; include :optional "b"; include "a";"""
    assert value(source, "${v} ${g}", scripts=scripts) == "mine aba"


def test_stop_in_an_included_script_ends_the_run():
    assert actions('include "a"; discard;', scripts={Include("a"): compiled("stop;")}) == KEPT


def test_an_error_names_the_included_script():
    scripts = {Include("a"): compiled('\ninclude "a";')}
    error = failure('include "a";', scripts=scripts)
    assert error == 'line 2 of "a": the script "a" includes itself'


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('keep; reject "No";', '"reject" cannot be used together with "keep"'),
        ('reject "No"; vacation "Away";', '"vacation" cannot be used together with "reject"'),
        ('vacation "a"; vacation "b";', "only once"),
        ('addflag "a"; if duplicate {} redirect "${nothing}";', "not a valid e-mail address"),
        ('fileinto "${nothing}";', "not a valid name for a folder"),
        ('set "v" "("; if header :regex "to" "${v}" {}', "missing )"),
        ('include "a";', 'there is no personal script "a"'),
        ("".join(f'fileinto "{n}";' for n in range(33)), "at most 32 actions"),
        ("".join(f'redirect "{n}@b.c";' for n in range(5)), "at most 4 addresses"),
        ("".join(f'addflag "f{n}";' for n in range(129)), "at most 128 flags"),
        ("".join(f'if duplicate :uniqueid "{n}" {{}}' for n in range(17)), "at most 16 values"),
        (f'set "v" "{"a" * 4000}"; set "v" "{"${v}" * 300}";', "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_a_script_that_fails_keeps_the_message(source, words):
    error = failure("\n" + source)
    assert error.startswith("line 2: ")
    assert words in error


@pytest.mark.parametrize(
    ("each", "count", "words"),
    [
        ("INCLUDE", 12, "nested too deeply"),
        ("if true {" * 32 + "INCLUDE" + "}" * 32, 10, "nested too deeply"),
        ("INCLUDE" * 10, 8, "at most 255 includes"),
    ],
    ids=["chain", "blocks", "fan"],
)
def test_includes_are_limited(each, count, words):
    scripts = {
        Include(str(n)): compiled(each.replace("INCLUDE", f'include :optional "{n + 1}";'))
        for n in range(count)
    }
    assert words in failure('include "0";', scripts=scripts)


def test_work_is_limited():
    letter = "\n" + "a" * 1_000_000
    assert actions('if body :contains "b" {}' * 50, letter=letter) == KEPT
    assert "too much work" in failure('if body :regex "b.{900}" {}', letter=letter)
    assert "too much work" in failure('if body :contains "b" {}' * 600, letter=letter)
