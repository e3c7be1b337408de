"""SORT, THREAD and SEARCH beside Dovecot's, on real mail.

Each rule below picks the messages on which the two may differ. docs/imap.md gives the reasons.
"""

import re

import pytest

from mailstore.imap.syntax.sequences import format_set

pytestmark = pytest.mark.slow

DATE = re.compile(
    r"\s*(\w{3}, *)?\d\d? \w{3} (19[89]\d|20\d\d) \d\d:\d\d(:\d\d)? +"
    r"([+-][01]\d[0-5]\d|GMT|UT|[ECMP][SD]T)( \(.*\))?\s*"
)
WORDS, ADDRESS = r"[\w.'!&$*+/-]+( [\w.'!&$*+/-]+)*", r"[\w.+=-]+@[\w.-]+"
FIRST_MAILBOX = re.compile(
    rf'\s*(((("[^\s"\\]+( [^\s"\\]+)*"|{WORDS})\s*)?<{ADDRESS}>|{ADDRESS}( \({WORDS}\))?)\s*(,|$)'
    rf"|{WORDS}: ?;)",
    re.ASCII,
)


def field(raw, name):
    """The values of all fields of that name, unfolded."""
    header = b"\n" + raw.partition(b"\n\n")[0]
    values = re.findall(rb"(?i)\n%b:(.*(?:\n[ \t].*)*)" % name.encode(), header)
    return b",".join(values).replace(b"\n", b"").decode("latin-1").strip(" \t")


def no_difference(raw):
    return False


def irregular_date(raw):
    return not DATE.fullmatch(field(raw, "Date"))


def raw_bytes_in_subject(raw):
    return not field(raw, "Subject").isascii()


def irregular_address(name):
    def rule(raw):
        value = field(raw, name)
        return value and not (value.isascii() and FIRST_MAILBOX.match(value) and "=?" not in value)

    return rule


def has_carriage_returns(raw):
    return b"\r" in raw


def has_html(raw):
    return re.search(rb"(?i)content-type:\s*text/html", raw)


def in_a_trace_field(word):
    return lambda raw: has_html(raw) or word in field(raw, "Received")


async def assert_alike(oracle, command, *rules):
    """`command` ends in its keys, to which the messages that no rule picks are added."""
    uids = [n for n, raw in enumerate(oracle.raws, 1) if not any(rule(raw) for rule in rules)]
    assert len(uids) > len(oracle.raws) * (0.6 if re.search("BODY|TEXT", command) else 0.9)
    while (await oracle.ours.send("SEARCH 1 SUBJECT x")).status.startswith("NO [UNAVAILABLE]"):
        pass  # each try waits a long while for the index
    answers = await oracle.both(f"{command} {format_set(uids)}")
    ours, dovecots = ([line for line in each if not line.startswith("* OK")] for each in answers)
    assert re.findall(r"\d+|[()]", *ours) == re.findall(r"\d+|[()]", *dovecots) != []


@pytest.mark.parametrize(
    ("order", "rule"),
    [
        ("REVERSE ARRIVAL", no_difference),
        ("DATE", irregular_date),
        ("SIZE", has_carriage_returns),
        ("SUBJECT", raw_bytes_in_subject),
        ("REVERSE SUBJECT REVERSE ARRIVAL", raw_bytes_in_subject),
        ("FROM", irregular_address("From")),
        ("TO", irregular_address("To")),
        ("CC", irregular_address("Cc")),
        ("DISPLAYFROM", irregular_address("From")),
        ("DISPLAYTO", irregular_address("To")),
    ],
)
async def test_sort(oracle, order, rule):
    await assert_alike(oracle, f"SORT ({order}) UTF-8", rule)


@pytest.mark.parametrize("algorithm", ["REFERENCES", "ORDEREDSUBJECT"])
async def test_thread(oracle, algorithm):
    await assert_alike(oracle, f"THREAD {algorithm} UTF-8", irregular_date, raw_bytes_in_subject)


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ("FROM yahoo.co", no_difference),
        ("OR TO ilug@ TO undisclosed", no_difference),
        ("CC exmh", no_difference),
        ('OR SUBJECT "re: [" SUBJECT "e of"', no_difference),
        ('SUBJECT "É"', raw_bytes_in_subject),
        ("HEADER Message-ID .JavaMail.", no_difference),
        ('NOT HEADER X-Mailer ""', no_difference),
        ('HEADER X-Mailer "Express 6"', no_difference),
        ("HEADER References @linuxmafia", no_difference),
        ("LARGER 3000 SMALLER 4000", has_carriage_returns),
        ("OR ON 3-May-2002 SINCE 1-Dec-2002 BEFORE 9-Dec-2002", no_difference),
        ("OR SENTON 22-Aug-2002 OR SENTBEFORE 1-Jul-2002 SENTSINCE 1-Oct-2002", irregular_date),
        ('OR BODY ernel OR BODY "razor agent" BODY /etc/', has_html),
        ("BODY perl NOT BODY python", has_html),
        ("TEXT sourceforg", in_a_trace_field("sourceforg")),
    ],
)
async def test_search(oracle, keys, rule):
    await assert_alike(oracle, f"SEARCH CHARSET UTF-8 {keys}", rule)
