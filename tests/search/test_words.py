import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailstore.search.text import words


def split(text):
    return [word.decode() for word in words.split(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Re: Lunch,\r\ntomorrow?", "re lunch tomorrow"),
        ("ann.lee@example.com", "ann lee example com"),
        ("Crème BRÛLÉE", "creme brulee"),
        (unicodedata.normalize("NFD", "Crème"), "creme"),
        ("Straße STRASSE", "strasse strasse"),
        ("Łódź København İSTANBUL ılık", "lodz kobenhavn istanbul ilik"),
        ("ΟΔΥΣΣΕΎΣ Ёлка", "οδυσσευσ елка"),
        ("ﬁnal Ｆｕｌｌ 𝐁𝐨𝐥𝐝", "final full bold"),
        ("don’t—stop\u00a0now", "don t stop now"),
        ("hy\u00adphen zero\u200bwidth", "hyphen zero width"),
        ("Acme™ 5€", "acme 5"),
        ("שָׁלוֹם مَرْحَبًا", "שלום مرحبا"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("party🎉🎉 👍🏽 ❤️", "party 🎉 🎉 👍 ❤"),
        ("東京大学", "東京 京大 大学 学"),
        ("東京\r\n大学", "東京 京大 大学 学"),
        ("東京。大学", "東京 京 大学 学"),
        ("新iPhone15です", "新 iphone15 です す"),
        ("ﾃﾞｰﾀ", "デー ータ タ"),
        (unicodedata.normalize("NFD", "한국어"), "한국 국어 어"),
        ("ไทย", "ไท ทย ย"),
    ],
)
def test_text_is_folded_and_cut_into_words(text, expected):
    assert split(text) == expected.split()


def test_long_words_are_cut():
    assert split("a" * 100 + " b") == ["a" * words.MAX_WORD_BYTES, "b"]


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_gives_the_same_words_beside_other_scripts(text):
    assert split(f"é {text}") == ["e", *split(text)]


def test_endless_combining_marks_hide_no_word():
    """Ordering them in one call would take quadratic time, and time out."""
    assert split("Cre" + "\u0301" * 300_000 + "\u0316" * 300_000 + "me caf\xe9") == [
        "creme",
        "cafe",
    ]
