import random
from email.message import EmailMessage

import pytest

from mailstore.mail.storage import bodies
from mailstore.search.indexing.upkeep import Sizes
from mailstore.search.query import lookup
from mailstore.search.text import tokens
from tests.search.conftest import found
from tests.support.api import letter, problem_of
from tests.support.servers import serving


@pytest.fixture(params=["tail", "runs"])
async def indexed(request, site, me):
    """Adds mail, and leaves it in the tail or has it put in runs."""

    async def add(*raws):
        if request.param == "tail":
            site.indexer.sizes = Sizes()
        rows = [await me.add(raw) for raw in raws]
        await me.add(letter("Filler", sender="x@y.z", to="x@y.z", body=""))
        await site.indexer.wake(me.account.id)
        return rows

    return add


async def test_what_people_type_finds_what_they_expect(me, indexed):
    attached = EmailMessage()
    attached["Subject"] = "file"
    attached.add_attachment(b"x", "application", "pdf", filename="Résumé 2024.pdf")
    await indexed(
        letter("Re: lunch", body="See https://example.net/menu?day=2 next\r\nweek 🎉"),
        letter("cjk", body="来週は東京大\r\n学で会議", sender="Jo Ann <jo.ann@example.org>"),
        letter("html", body="<style>p{color:red}</style>Cr&egrave;<b>me", Content_Type="text/html"),
        letter("id", Message_ID="<Id-1@example.org>", Cc="Bob <bob@example.net>"),
        attached.as_bytes(),
    )
    for q, subjects in {
        "re: lunch": ["Re: lunch"],
        '"next week': ["Re: lunch"],
        '"next we*"': ["Re: lunch"],
        '"week next"': [],
        '"lunch ann"': [],  # a phrase stays within one field
        "lunch)": ["Re: lunch"],
        "https://example.net/menu?day=2": ["Re: lunch"],
        "🎉": ["Re: lunch"],
        "???": [],
        "大学": ["cjk"],
        "東京大学": ["cjk"],
        '"東京 大学"': ["cjk"],
        "議": ["cjk"],
        "京会": [],
        "CREME": ["html"],
        "color": [],
        "from:ann@example.org": ["Re: lunch", "html", "id"],
        "from:jo.ann": ["cjk"],
        "bob@example.net": ["id"],
        "cc:example.net": ["id"],
        "to:bob": [],
        "rfc822msgid:<Id-1@example.org>": ["id"],
        "filename:resume has:attachment": ["file"],
        "subject:(cjk OR html)": ["cjk", "html"],
    }.items():
        assert await found(me, q) == subjects, q


async def test_a_value_that_cannot_be_meant_is_refused_by_name(me):
    response = await me.http.get("/v1/messages", params={"q": "before:soon"})
    assert problem_of(response) == (422, "invalid_request")
    assert "before:" in response.text


async def test_spam_and_trash_are_searched_only_when_asked_for(me):
    bills = await me.make("folder", "Old Bills", await me.make("folder", "Home"))
    for subject, folder in {"a": "inbox", "b": "spam", "c": "trash", "d": bills}.items():
        await me.add(letter(subject, body="word"), folder=folder)
    assert await found(me, "word") == await found(me, "-in:spam") == ["a", "d"]
    assert await found(me, "word in:spam") == ["b"]
    assert await found(me, "word in:anywhere") == ["a", "b", "c", "d"]
    assert await found(me, "word", in_="trash") == ["c"]
    assert await found(me, "in:nowhere") == []
    for name in (bills, '"old bills"', "old-bills", '"Home/Old Bills"'):
        assert await found(me, f"in:{name}") == ["d"]


async def test_no_account_finds_the_mail_of_another(site, me, indexed):
    await indexed(letter(body="secret"))
    assert await found(await site.person(), "secret") == []


async def test_results_take_position_anchor_and_seek(me):
    rows = [
        await me.add(letter(f"s{n}", body="word " * (n % 2)), received_at=f"201{n}-06-01T00:00:00Z")
        for n in range(10)
    ]

    async def first(**params):
        page = await me.get("/v1/messages", q="word", limit=1, **params)
        return page["total"], page["position"], page["items"][0]["subject"]

    assert await first(position=-1) == (5, 4, "s1")
    assert await first(anchor=rows[3]["id"], sort="subject") == (5, 1, "s3")
    assert await first(seek="2016") == (5, 2, "s5")
    outside = await me.http.get("/v1/messages", params={"q": "word", "anchor": rows[2]["id"]})
    assert problem_of(outside) == (404, "anchor_not_found")


async def test_a_conversation_shows_the_snippet_of_its_match(me, indexed):
    first, _ = await indexed(
        letter("Plan", body="padding " * 3_000 + "the Néedle", Message_ID="<1@t>"),
        letter("Re: Plan", body="Thanks", In_Reply_To="<1@t>"),
    )
    page = await me.get("/v1/threads", q="needle", anchor=first["thread_id"])
    (row,) = page["items"]
    ((start, end),) = row["snippet"]["ranges"]
    assert (row["count"], row["snippet"]["text"][start:end]) == (2, "Néedle")


async def test_a_snippet_does_not_read_a_large_attachment(site, me, monkeypatch):
    mail = EmailMessage()
    mail.set_content("The needle is attached.")
    mail.add_attachment(random.Random(0).randbytes(600_000), "image", "png", filename="a.png")
    await me.add(mail.as_bytes())
    await site.indexer.wake(me.account.id)
    with monkeypatch.context() as patched:
        patched.delattr(bodies, "load_many")
        (item,) = await me.walk(q="needle")
    assert item["snippet"] == {"text": "The needle is attached.", "ranges": [[4, 10]]}


async def test_a_batch_changes_what_a_query_selects(me):
    for subject, folder in {"a x": "inbox", "b": "inbox", "c x": "spam"}.items():
        await me.add(letter(subject), folder=folder)
    batch = {"select": {"in": "all", "q": "x in:anywhere"}, "change": {"starred": True}}
    await me.finished((await me.post("/v1/batch", batch))["task"])
    assert await found(me, "is:starred in:anywhere") == ["a x", "c x"]


async def test_a_prefix_that_is_cut_short_says_so_and_selects_nothing(site, me):
    await me.add(letter(body=" ".join(f"w{n}" for n in range(lookup.MAX_EXPANSION + 3_000))))
    await site.indexer.wake(me.account.id)
    wide, narrow = [await me.get("/v1/messages", q=q) for q in ("w*", "w1*")]
    assert (wide["cut_short"], wide["total_exact"]) == (True, False)
    assert (narrow["cut_short"], narrow["total"]) == (False, 1)
    batch = {"select": {"in": "all", "q": "w*"}, "destroy": True}
    task = await me.finished((await me.post("/v1/batch", batch))["task"])
    assert (task["status"], await found(me, "w1")) == ("failed", ["Hello"])


@pytest.mark.slow
async def test_words_are_found_to_the_end_of_a_huge_text(site, me):
    lines = "lorem ipsum dolor\r\n" * (3 * tokens.MAX_ORDERED_BYTES // 18)
    await me.add(letter(body=f"first words {lines} finally"))
    await site.indexer.wake(me.account.id)
    (item,) = await me.walk(q="finally")
    assert item["snippet"]["text"].endswith("finally")
    assert await found(me, '"first words" "ipsum dolor lorem"') == ["Hello"]


@pytest.mark.slow
async def test_acknowledged_mail_is_found_at_once_through_another_process(store_url, me):
    async with serving(store_url) as server, server.client(me.token) as other:
        for n in range(12):
            await me.add(letter(body=f"word{n} shared"))
            for q, total in {f"word{n}": 1, "shared": n + 1}.items():
                assert (await other.get("/v1/messages", params={"q": q})).json()["total"] == total
