import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstore.search.query.language import parse
from mailstore.search.query.snippets import LENGTH, Marker


def marked(query, text):
    snippet = Marker(parse(query)).snippet(text)
    assert len(snippet.text) <= LENGTH + 1
    return [snippet.text[start:end] for start, end in snippet.ranges]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("lunch", "Lunch? lunchtime, LUNCH", ["Lunch", "LUNCH"]),
        ("lun*", "lunch, not a blunder", ["lunch"]),
        ('"next week"', "next day, or next\r\n> week", ["next > week"]),
        ("creme strasse", "😀 Crème in der Straße", ["Crème", "Straße"]),
        ("creme", "Cre\u0300me", ["Crème"]),
        ("京大", "私は東京大学です", ["京大"]),
        ("👍", "fine👍🏽!", ["👍🏽"]),
        ("ann@example.com", "write to <Ann@Example.com>", ["Ann@Example.com"]),
        ('a "a b"', "a b", ["a b"]),
        ("tea OR -milk from:sugar", "tea, milk and sugar", ["tea"]),
    ],
)
def test_ranges_cover_what_matched(query, text, expected):
    assert marked(query, text) == expected


@pytest.mark.parametrize("filler", ["word ", "wört\n", "文字"])
@pytest.mark.parametrize("depth", [20_000, *range(8_180, 8_200, 5), *range(10_225, 10_245, 5)])
def test_a_match_is_shown_however_deep_it_lies(filler, depth):
    text = (filler * depth)[:depth] + " the Needle " + filler * 3_000
    snippet = Marker(parse("needle")).snippet(text)
    assert marked("needle", text) == ["Needle"]
    assert snippet.text[0] == snippet.text[-1] == "…"


def test_part_of_a_word_is_not_taken_for_the_match():
    for padding in range(12):
        assert marked("need", " " * padding + "needless " * 3_000 + "need") == ["need"]


def test_without_a_match_the_text_starts_from_its_beginning():
    snippet = Marker(parse("is:unread")).snippet("\n  Dear  Ann,\n\nhello")
    assert (snippet.text, snippet.ranges) == ("Dear Ann, hello", ())


@given(st.text(max_size=300), st.text(max_size=300))
def test_the_match_is_marked_whatever_surrounds_it(before, after):
    assert any("needle" in each for each in marked("needle", f"{before} needle {after}"))
