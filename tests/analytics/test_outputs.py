"""What a sender wrote stays text, wherever a result goes."""

import csv
from dataclasses import asdict
from datetime import UTC, datetime
from html.parser import HTMLParser

import pyarrow.parquet
import pytest

from mailstore.analytics import charts, files, report
from mailstore.analytics.results import (
    AccountUsage,
    DomainUsage,
    MonthAndDomainUsage,
    MonthUsage,
    Topic,
    Topics,
    Usage,
    Verdict,
    Verdicts,
)
from mailstore.cli.output.analyses import print_result

NOW = datetime(2024, 6, 1, tzinfo=UTC)
MARKUP = '"><script>alert(1)</script>{{ 7 * 7 }}'


def usage_with(text, months=("2024-03",)):
    count = len(months)
    accounts = [AccountUsage(text, count, 900 * count)]
    return Usage(
        accounts,
        accounts,
        30,
        [MonthUsage(month, 1, 900) for month in months],
        [DomainUsage(text, count, 900 * count)],
        [MonthAndDomainUsage(month, text, 1, 900) for month in months],
    )


def verdicts_with(text):
    return Verdicts([Verdict("clean@example.com", []), Verdict(text, [text])])


def topics_with(text):
    return Topics([Topic(text, 5, ["word"], [text], [text, "Second"])], 6, 1, 2)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize("result_with", [usage_with, verdicts_with, topics_with])
def test_report_shows_markup_as_text_and_refers_to_nothing(result_with, tmp_path):
    report.write(result_with(MARKUP), path := tmp_path / "report.html", about=MARKUP, now=NOW)
    page = Page(path)
    assert [text.strip() for text in page.texts].count(MARKUP) >= 3
    assert not page.tags & {"script", "link", "img"}
    assert not page.attributes & {"src", "href"}
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (Usage([], [], 30, [], [], []), "There are no accounts."),
        (Usage([AccountUsage("a@b.c", 0, 0)], [], 30, [], [], []), "0 messages, 0 bytes, in 1"),
        (Verdicts([]), "There are no accounts."),
        (Topics([], 0, 0, 10), "There is no mail."),
        (Topics([], 3, 3, 10), "Too little mail for 10 topics: 3 messages."),
        (Topics([], 3, 3, 2), "Too few shared words for 2 topics in 3 messages."),
    ],
)
def test_an_empty_result_is_a_plain_answer_everywhere(result, answer, tmp_path, capsys):
    print_result(result)
    assert capsys.readouterr().out.startswith(answer)
    report.write(result, tmp_path / "report.html", about="", now=NOW)
    assert answer in "".join(Page(tmp_path / "report.html").texts)
    files.write_csv(result, tmp_path)
    files.write_parquet(result, tmp_path)
    for path in tmp_path.glob("*.csv"):
        heading = next(csv.reader(path.read_text("utf-8-sig").splitlines()))
        assert pyarrow.parquet.read_schema(path.with_suffix(".parquet")).names == heading


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        (" =1", "' =1"),
        ("a;=1", "a;'=1"),
        ('Zoë, "a-b"@c', 'Zoë, "a-b"@c'),
    ],
)
def test_csv_holds_no_formula(text, cell, tmp_path):
    files.write_csv(topics_with(text), tmp_path)
    with (tmp_path / "topics.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["name"], row["senders"], row["subjects"]) == (cell, cell, f"{cell}\nSecond")


@pytest.mark.parametrize("result_with", [usage_with, verdicts_with, topics_with])
def test_parquet_holds_every_table_unchanged(result_with, tmp_path):
    result = result_with("=Zoë")
    files.write_parquet(result, tmp_path)
    found = {p.stem: pyarrow.parquet.read_table(p).to_pylist() for p in tmp_path.iterdir()}
    assert found == {name: rows for name, rows in asdict(result).items() if isinstance(rows, list)}


@pytest.mark.parametrize("result_with", [usage_with, topics_with])
def test_a_sender_cannot_steer_the_terminal(result_with, capsys):
    print_result(result_with("a\x1b[2J\x9b\u202eb"))
    assert "a\ufffd[2J\ufffd\ufffdb" in capsys.readouterr().out


def test_chart_keeps_empty_months_and_leaves_out_absurd_ones():
    usage = usage_with("example.org", ["0102-01", "2023-12", "2024-02", "2099-01"])
    chart = charts.by_month(usage, "bytes", "2024-06")
    columns = {column.month: column.parts for column in chart.columns}
    assert columns == {"2023-12": [900], "2024-01": [0], "2024-02": [900]}
    assert (chart.ticks, chart.left_out) == ([0, 500, 1000], 1800)
