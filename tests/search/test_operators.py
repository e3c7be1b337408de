import time
from email.message import EmailMessage
from types import SimpleNamespace

import pytest

from mailstore.mail.model.summaries import rfc3339
from mailstore.search.query import viewpoints
from tests.search.conftest import found
from tests.support.api import letter, problem_of

DAY = 86_400


async def starred_by(me, **select):
    batch = {"select": {"in": "all", **select}, "change": {"starred": True}}
    await me.finished((await me.post("/v1/batch", batch))["task"])
    return await found(me, "is:starred")


async def test_fields_are_searched_by_their_operators(site, me):
    own = me.account.address
    await me.add(letter("blind", Bcc="Cy <cy@example.net>", Reply_To="di@example.net"))
    await me.add(letter("list", List_Id="Tea <brew.lists.test>", List_Post="<mailto:pot@x.test>"))
    await me.add(letter("routed", Delivered_To=own.replace("@", "+shop@")))
    await me.add(letter("mine", sender=own.upper(), to="me@example.net"))
    await me.add(letter("for me", to=f"Someone <{own}>"))
    await site.indexer.wake(me.account.id)
    for q, subjects in {
        "bcc:cy": ["blind"],
        "bcc:cy@example.net": ["blind"],
        "bcc:di": [],
        "list:brew@lists.test": ["list"],
        "list:pot@x.test list:bre*": ["list"],
        "brew OR shop": [],
        "deliveredto:shop deliveredto:me": ["routed"],
        f"deliveredto:{own.replace('@', '+shop@')}": ["routed"],
        "from:me": ["mine"],
        "to:me": ["for me"],
        'to:"me" subject:(mine OR for)': ["mine"],
        "{from:me bcc:cy} AND NOT subject:mine": ["blind"],
    }.items():
        assert await found(me, q) == subjects, q
        assert "warnings" not in await me.get("/v1/messages", q=q)
    assert await starred_by(me, q="from:me OR to:me") == ["for me", "mine"]


async def test_a_lists_name_finds_that_list_alone(me):
    for name in ("dev.example.org", "dev.example.org.uk", "python-dev.example.org"):
        await me.add(letter(name, List_Id=f"About dev.example.org <{name}>"))
    await me.add(letter("ezmlm", Mailing_List="list tea@x.test; contact owner@y.test"))
    await me.add(letter("posted", List_Post="<mailto:Pot@X.test?subject=hi> (moderated)"))
    for q, subjects in {
        "list:dev.example.org": ["dev.example.org"],
        "list:<DEV@example.org>": ["dev.example.org"],
        "list:example.org": ["dev.example.org", "python-dev.example.org"],
        "list:python-dev": ["python-dev.example.org"],
        "list:tea@x.test OR list:pot.x.test": ["ezmlm", "posted"],
    }.items():
        assert await found(me, q) == subjects, q
    [warning] = (await me.get("/v1/messages", q="tea list:"))["warnings"]
    assert warning == "list: has nothing after it, so it was read as text."


async def test_answered_mail_and_drafts_are_found_and_selected_as_they_were_seen(me):
    early, late = [await me.add(letter(s), folder="archive") for s in ("early", "late")]
    await me.add(letter("draft"), folder="drafts")
    await me.change(early["id"], answered=True)
    page = await me.get("/v1/messages", q="is:answered")
    await me.change(late["id"], answered=True)
    assert await found(me, "is:answered") == ["early", "late"]
    assert await found(me, "is:draft") == await found(me, "-is:answered") == ["draft"]
    assert await starred_by(me, q="is:answered", state=page["state"]) == ["early"]


async def test_an_age_moves_with_the_clock_but_not_under_a_selection(me, monkeypatch):
    for subject, days in {"old": 3, "new": 1}.items():
        await me.add(letter(subject), received_at=rfc3339(int(time.time()) - days * DAY))
    page = await me.get("/v1/messages", q="older_than:2d")
    assert (await found(me, "older_than:2d"), await found(me, "newer_than:2d")) == (
        ["old"],
        ["new"],
    )
    monkeypatch.setattr(viewpoints, "time", SimpleNamespace(time=lambda: time.time() + 2 * DAY))
    assert await found(me, "older_than:2d") == ["new", "old"]
    assert await starred_by(me, q="older_than:2d", as_of=page["as_of"]) == ["old"]
    assert await starred_by(me, q="older_than:2d") == ["new", "old"]


async def test_an_as_of_that_no_page_gave_is_refused(me):
    batch = {"select": {"in": "all", "q": "a", "as_of": "today"}, "destroy": True}
    assert problem_of(await me.http.post("/v1/batch", json=batch)) == (422, "invalid_request")


async def test_html_that_says_more_than_the_plain_text_is_searched_and_shown(me):
    mail = EmailMessage()
    mail["Subject"] = "News"
    mail.set_content("Use an HTML viewer.")
    mail.add_alternative('<a href="https://x.test/hidden">An autumn sale</a>', "html")
    await me.add(mail.as_bytes())
    (item,) = await me.walk(q='"an autumn sale"')
    assert item["snippet"]["text"].startswith("An autumn sale")
    assert await found(me, '"viewer an"') == []


@pytest.mark.parametrize("domain", ["bücher.example", "xn--bcher-kva.example"])
async def test_an_international_domain_is_found_in_either_spelling(me, domain):
    await me.add(f"From: jan@{domain}\r\nSubject: Books\r\n\r\nHello".encode())
    for q in ("from:jan@bücher.example", "from:jan@xn--bcher-kva.example", "from:bücher"):
        assert await found(me, q) == ["Books"], q
