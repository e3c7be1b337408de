"""A page that starts near a date or some letters, and says whether any row has them."""

import pytest

from tests.support.api import letter


@pytest.mark.parametrize(
    ("order", "seek", "position", "subjects", "matched"),
    [
        ("asc", "m", 1, ["Apple", "Mango"], True),
        ("desc", "m", 1, ["Pear", "Melon"], True),
        ("asc", "n", 3, ["Melon", "Pear"], False),
        ("asc", "z", 4, ["Pear"], False),
        ("desc", "p", 0, ["Pear", "Melon"], True),
    ],
)
async def test_seeking_with_an_offset(me, order, seek, position, subjects, matched):
    for subject in ("Apple", "Mango", "Melon", "Pear"):
        await me.add(letter(subject, body="fruit"))
    for q in ("", "fruit"):
        where = {"seek": seek, "anchor_offset": -1, "limit": 2}
        page = await me.get("/v1/messages", q=q, sort="subject", order=order, **where)
        assert [row["subject"] for row in page["items"]] == subjects
        assert (page["anchor_position"], page["seek_matched"]) == (position, matched)
