"""Lists whose rows have more fields, or are whole messages."""

import pytest

from mailstore.api.detailed_rows import FIELDS, MAX_IN_FULL
from mailstore.mail.storage import bodies
from tests.support.api import letter, problem_of
from tests.support.stores import embedded_only

PLAIN = letter(Cc="=?utf-8?q?Zo=C3=AB?= <zoe@x.test>, b@x.test", Message_ID="<1@x.test>")
AWKWARD = [
    letter(Cc=", ".join(f"u{n}@x.test" for n in range(3000)), X_Filler="x" * 40_000),
    b"From ann@x.test Mon Jan 15 09:00:00 2024\n" + PLAIN,
    b"\xef\xbb\xbf" + PLAIN,
    b"\r\n" + PLAIN,
    PLAIN.replace(b"\r\n", b"\r"),
    "Cc: Юля <u@x.test>\nContent-Type: multipart/mixed; boundary=b\n\n--b\n"
    "Content-Type: text/plain; charset=koi8-r\n\nПривет\n--b--\n".encode("koi8-r"),
    b"No header at all.",
]


async def test_rows_have_the_fields_that_were_asked_for_as_full_messages_have_them(me):
    for raw in (*AWKWARD, PLAIN):
        await me.add(raw)
    page = await me.get("/v1/messages")
    full = [await me.get(f"/v1/messages/{row['id']}") for row in page["items"]]
    for names in (["message_id", "cc"], FIELDS):
        items = [
            row | {name: whole[name] for name in names}
            for row, whole in zip(page["items"], full, strict=True)
        ]
        assert await me.get("/v1/messages", fields=",".join(names)) == page | {"items": items}
    assert await me.get("/v1/messages", view="full") == page | {"items": full}
    assert await me.walk(view="full", limit=3) == full


@embedded_only
async def test_fields_of_ordinary_mail_are_given_without_reading_it(me, monkeypatch):
    await me.add(PLAIN)
    monkeypatch.delattr(bodies, "load_many")
    [row] = await me.walk(fields="message_id,cc")
    assert (row["message_id"], row["cc"][0]["name"]) == ("1@x.test", "Zoë")


@pytest.mark.parametrize("params", [{}, {"view": "full"}, {"fields": "cc"}])
async def test_messages_come_in_the_order_asked_for_and_the_missing_are_named(site, me, params):
    first, gone, last = [(await me.add(letter(subject)))["id"] for subject in "abc"]
    theirs = (await (await site.person()).add(letter()))["id"]
    await me.delete(f"/v1/messages/{gone}")
    page = await me.get("/v1/messages", ids=f"{last},{gone},junk,{first},{theirs}", **params)
    assert [row["id"] for row in page["items"]] == [last, first]
    assert page["not_found"] == [gone, "junk", theirs]
    assert (await me.get("/v1/messages", ids=gone, **params))["items"] == []


@embedded_only
async def test_a_search_in_full_keeps_its_snippets(me):
    await me.add(letter(body="The ferry leaves."))
    [row] = await me.walk(q="ferry")
    [full] = await me.walk(q="ferry", view="full", limit=5)
    assert (full["snippet"], full["text"].strip()) == (row["snippet"], "The ferry leaves.")


@embedded_only
async def test_what_cannot_be_shown_is_refused(me):
    many = ",".join(map(str, range(MAX_IN_FULL + 1)))
    for query in ("fields=text", "images=remote", "view=full&limit=101", f"view=full&ids={many}"):
        assert problem_of(await me.http.get(f"/v1/messages?{query}")) == (422, "invalid_request")
