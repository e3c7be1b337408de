import pytest

from mailstore.service.marking import MAX_CHARACTERS, MAX_RANGES


@pytest.mark.parametrize(
    ("q", "text", "marked"),
    [
        ("cafe", "😀 Café, cafeteria", ["Café"]),
        ("café strasse", "e\u0301e\u0301 CAFE\u0301 Straße", ["CAFE\u0301", "Straße"]),
        ('"next week" sched*', "next, next\n> week Schedule", ["next\n> week", "Schedule"]),
        ("ガス", "ﾊﾞｽとｶﾞｽ", ["ｶﾞｽ"]),
        ("한 b", "\u1112\u1161\u11ab b", ["\u1112\u1161\u11ab", "b"]),
        ("a -b from:c is:unread", "a b c unread", ["a"]),
        ("a", "a " * (MAX_RANGES + 1), ["a"] * MAX_RANGES),
        ("", "a", []),
    ],
    ids=range(8),
)
async def test_ranges_are_places_in_the_text_as_it_was_given(me, q, text, marked):
    answer = await me.http.post("/v1/marks", json={"q": q, "text": text})
    assert [text[start:end] for start, end in answer.json()["ranges"]] == marked


async def test_a_bad_search_or_too_long_a_text_is_refused(me):
    for q, text in [("before:soon", "a"), ("a", "a" * (MAX_CHARACTERS + 1))]:
        answer = await me.http.post("/v1/marks", json={"q": q, "text": text})
        assert answer.json()["code"] == "invalid_request"
