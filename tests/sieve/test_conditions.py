"""What each test finds in a message."""

import random
import re
from datetime import datetime, timedelta, timezone

import pytest

from mailstore import sieve
from tests.sieve.scripts import LETTER, holds, outcome, value

NUMERIC = ':comparator "i;ascii-numeric"'


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('header "SUBJECT" "[LIST] Grüße from afar"', True),
        ('header :contains "subject" "GRÜßE"', False),
        ('header :contains :comparator "i;octet" "subject" "LIST"', False),
        ('header :contains "absent" ""', False),
        ('header :is "reply-to" ""', True),
        (f'header :value "eq" {NUMERIC} "x-score" "12"', True),
        (f'header :value "gt" {NUMERIC} "x-score" "9"', True),
        (f'header :value "gt" {NUMERIC} "subject" "{"9" * 5000}"', True),
        ('header :count "eq" ["received", "to"] "3"', True),
        ('header :index 1 :last :contains "received" "first"', True),
        ('header :index 3 :last :contains "received" ""', False),
        ('header :index 2 :count "eq" "received" "1"', True),
        ('exists ["to", "absent"]', False),
        ('address "from" "bob+news@example.org"', True),
        ('address :contains ["from", "to"] ["Smith", "friends", "own"]', False),
        ('allof (address :user "from" "bob", address :detail "from" "news")', True),
        ('address :detail :matches "to" "*"', False),
        ('address :detail :count "eq" "to" "3"', True),
        ('address :localpart "to" "a b"', True),
        ('address :localpart "to" "jürgen"', True),
        ('address :all "cc" "nonsense"', True),
        ('address :localpart "cc" "nonsense"', False),
        ('address :domain "reply-to" ""', True),
        ('envelope :detail "to" "shop"', True),
        ('body :contains "Café at noon"', True),
        ('body :text :contains "Big sale"', True),
        ('body :text :contains ["<b>", "Before", "inner"]', False),
        ('body :raw :contains "Caf=E9"', True),
        ('body :content "text/html" :contains "<b>"', True),
        ('body :content "multipart" :is "Before"', True),
        ('body :content "multipart" :matches "After??"', True),
        ('body :content "message" :contains "inner"', True),
        ('body :content "message" :contains "Held"', False),
        ('date :originalzone "received" "iso8601" "2014-11-12T18:18:31+01:00"', True),
        ('date :index 2 :zone "+0000" "received" "iso8601" "2000-01-01T04:30:00Z"', True),
        ('date :index 2 "received" "julian" "51544"', True),
        ('date :matches "subject" "year" "*"', False),
        ('string "a" "A"', False),
        ('string :comparator "i;ascii-casemap" "a" "A"', True),
        ('string :count "eq" ["a", ""] "1"', True),
        (r'header :regex "subject" "^[[]LIST] [^ ]+\\s\\<from"', True),
        (r'string :regex "\\" "^[\\d]$"', True),
        ('string :regex :comparator "i;ascii-casemap" "A" "[^a]"', False),
        ('string :regex :comparator "i;ascii-casemap" "${hex:e3}" "${hex:c3}"', False),
        ('string :regex "a${hex:0a}b" "^b"', False),
    ],
    ids=lambda each: str(each)[:60],
)
def test_a_test_on_a_letter(test, expected):
    assert holds(test) is expected


def test_size_counts_lines_as_ending_in_crlf():
    size = len(LETTER.replace("\n", "\r\n").encode())
    assert holds(f"allof (size :over {size - 1}, size :under {size + 1}, size :under 1K)")
    assert not holds(f"anyof (size :over {size}, size :under {size})")


def test_a_message_without_an_empty_line_has_no_body():
    assert not holds('body :raw :contains ""', letter="Subject: a\n")
    assert holds('body :raw :is ""', letter="Subject: a\n\n")


def test_a_bounce_has_an_empty_sender():
    test = 'allof (envelope :domain "from" "", envelope :count "eq" "from" "0")'
    assert holds(test, envelope=sieve.Envelope("", "ann@example.com"))


def test_the_current_date_is_in_the_zone_of_the_account():
    now = datetime(2024, 3, 3, 0, 30, tzinfo=timezone(timedelta(hours=2)))
    assert holds('allof (currentdate "weekday" "0", currentdate :zone "-0100" "day" "02")', now=now)


def test_a_script_asks_for_folders():
    folders = {"Spam": ["\\Junk"], "Work": []}
    assert holds('mailboxexists ["inbox", "Work"]', folders=folders)
    assert not holds('mailboxexists ["Work", "Play"]', folders=folders)
    assert holds(r'specialuse_exists "\\junk"', folders=folders)
    assert not holds(r'specialuse_exists "Work" "\\Junk"', folders=folders)


def test_a_duplicate_is_what_was_seen_under_the_same_handle():
    first = outcome("if anyof (duplicate, duplicate :seconds 99999 :last) { discard; }")
    (sighting,) = first.sightings
    assert first.actions == (sieve.Keep(implicit=True),)
    assert (sighting.seconds, sighting.refresh) == (99999, True)
    seen = {sighting.key}
    assert holds('duplicate :uniqueid "<1@example.org>"', seen=seen)
    assert not holds('duplicate :handle "other"', seen=seen)
    assert not holds("duplicate :seconds 0", seen=seen)
    assert outcome('if duplicate :header "absent" {}').sightings == ()


def test_match_variables_come_from_the_last_pattern_that_matched():
    source = """if header :matches "subject" "[*] ?r*" {}
        if header :matches "subject" "no*" {} if body :matches "*" {}"""
    assert value(source, "${1}|${2}|${3}|${4}") == "list|G|üße from afar|"
    assert value('if string :regex "xabc" "(a|ab)(x)?" {}', "${0}|${1}|${2}") == "ab|ab|"


def test_wildcards_match_as_a_backtracking_search_would():
    chance, meanings = random.Random(1), {"*": "(.*?)", "?": "(.)"}
    for _ in range(500):
        pattern = "".join(chance.choices("ab**?", k=chance.randrange(6)))
        text = "".join(chance.choices("ab", k=chance.randrange(7)))
        found = re.fullmatch("".join(meanings.get(each, each) for each in pattern), text)
        expected = "|".join([text, *found.groups(), *[""] * 5][:6]) if found else "no"
        source = f"""set "r" "no"; if string :matches "{text}" "{pattern}"
            {{ set "r" "${{0}}|${{1}}|${{2}}|${{3}}|${{4}}|${{5}}"; }}"""
        assert value(source, "${r}") == expected, (pattern, text)


@pytest.mark.parametrize(
    "match", [':regex "^(a+)+b"', ':regex "(a|aa)*c"', f':matches "{"*a" * 40}*b*"']
)
def test_a_pattern_that_would_backtrack_for_ever_ends(match):
    assert not holds(f"body :raw {match}", letter="\n" + "a" * 100_000)
