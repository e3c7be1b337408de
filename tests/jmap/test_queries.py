"""Email/query and SearchSnippet/get. `test_three_protocols.py` follows queries through changes."""

from tests.support.api import letter
from tests.support.faults import FaultyEngine
from tests.support.jmap import Jmap
from tests.support.rigs import fill, listed, quiet_site

INBOX = {"inMailbox": "inbox"}
SORTS = {
    "date": ("receivedAt", False),
    "sender": ("from", True),
    "recipient": ("to", True),
    "subject": ("subject", True),
    "size": ("size", False),
}
LISTED = ["threadId", "mailboxIds", "keywords", "from", "subject", "receivedAt", "preview"]


def by(property, is_ascending):
    return [{"property": property, "isAscending": is_ascending}]


async def found(jmap, **arguments):
    """By the ids that REST has for them."""
    return [id.partition("-")[0] for id in (await jmap.call("Email/query", **arguments))["ids"]]


async def test_each_sort_is_that_of_rest_from_a_view_and_from_a_search(site, me, jmap):
    await fill(site.store_of(me), 40, thread_size=3)
    for name, (property, is_ascending) in SORTS.items():
        expected, sort = await listed(me, "inbox", sort=name), by(property, is_ascending)
        assert await found(jmap, filter=INBOX, sort=sort) == expected
        assert await found(jmap, filter=INBOX | {"minSize": 1}, sort=sort) == expected
        assert (
            await found(jmap, filter=INBOX, sort=by(property, not is_ascending)) == expected[::-1]
        )


async def test_page_by_position_and_by_anchor(site, me, jmap):
    await fill(site.store_of(me), 30, thread_size=3)
    for filter in (INBOX, INBOX | {"minSize": 1}):
        for collapse, total in ((False, 30), (True, 10)):
            query = {"filter": filter, "collapseThreads": collapse, "calculateTotal": True}
            ids = (await jmap.call("Email/query", **query))["ids"]
            for start, position in [
                ({"position": 4}, 4),
                ({"position": -2}, total - 2),
                ({"position": -99}, 0),
                ({"anchor": ids[5], "anchorOffset": -2}, 3),
                ({"anchor": ids[1], "anchorOffset": -5}, 0),
            ]:
                page = await jmap.call("Email/query", **query, **start, limit=3)
                assert (page["position"], page["total"]) == (position, total)
                assert page["ids"] == ids[position : position + 3]
    elsewhere = await jmap.add(letter(), mailboxIds={"archive": True})
    assert await jmap.error("Email/query", filter=INBOX, anchor=elsewhere) == "anchorNotFound"


async def test_conditions(jmap):
    ferry = await jmap.add(
        letter("Ferry times", body="The boat leaves at nine.", Message_ID="<f@x>", X_Kind="plan"),
        receivedAt="2020-01-01T00:00:00Z",
        keywords={"$flagged": True, "Travel": True},
    )
    reply = await jmap.add(
        letter("Re: Ferry times", sender="Zoë <zoe@example.org>", References="<f@x>", Cc="c@y.z"),
        receivedAt="2021-01-01T00:00:00Z",
        mailboxIds={"archive": True},
    )
    spam = await jmap.add(letter("Boats", body="x " * 500), mailboxIds={"spam": True})
    for filter, expected in [
        ({"text": "boat"}, [ferry]),
        ({"text": '"leaves at" nine'}, [ferry]),
        ({"body": '"nine boat"'}, []),
        ({"subject": "boat"}, [spam]),
        ({"from": "ZOË"}, [reply]),
        ({"cc": "c@y.z"}, [reply]),
        ({"header": ["x-kind"]}, [ferry]),
        ({"header": ["X-Kind", "other"]}, []),
        ({"before": "2021-01-01T00:00:00Z"}, [ferry]),
        ({"after": "2021-01-01T00:00:00Z", "maxSize": 1000}, [reply]),
        ({"hasKeyword": "travel"}, [ferry]),
        ({"notKeyword": "unheard-of", "hasAttachment": False}, [spam, reply, ferry]),
        ({"someInThreadHaveKeyword": "$flagged", "inMailbox": "archive"}, [reply]),
        ({"allInThreadHaveKeyword": "$flagged"}, []),
        ({"noneInThreadHaveKeyword": "$flagged"}, [spam]),
        ({"inMailboxOtherThan": ["spam", "trash"]}, [reply, ferry]),
        ({"operator": "NOT", "conditions": [INBOX, {"minSize": 1000}]}, [reply]),
        ({"operator": "OR", "conditions": [INBOX, {"minSize": 1000}]}, [spam, ferry]),
    ]:
        assert (await jmap.call("Email/query", filter=filter))["ids"] == expected, filter
    starred_first = [{"property": "hasKeyword", "keyword": "$flagged", "isAscending": False}]
    assert (await jmap.call("Email/query", sort=starred_first))["ids"] == [ferry, spam, reply]


async def test_snippet_marks_the_words_and_escapes_the_rest(jmap):
    id = await jmap.add(letter("<b>Tea</b> & cake", body="é & " * 200 + "tea <script> " * 50))
    [snippet] = (await jmap.call("SearchSnippet/get", emailIds=[id], filter={"text": "tea"}))[
        "list"
    ]
    assert snippet["subject"] == "&lt;b&gt;<mark>Tea</mark>&lt;/b&gt; &amp; cake"
    assert "<mark>tea</mark> &lt;script&gt;" in snippet["preview"]
    assert len(snippet["preview"].encode()) <= 255


async def test_page_makes_the_three_queries_of_a_rest_page(engine):
    async with quiet_site(meter := FaultyEngine(engine)) as site:
        me = await site.person()
        await fill(site.store_of(me), 120)
        ids = {"resultOf": "q", "name": "Email/query", "path": "/ids"}
        for sort in SORTS.values():
            query = {"filter": INBOX, "sort": by(*sort), "limit": 50, "calculateTotal": True}
            for position in (0, 60):  # the first teaches the worker the ruler
                meter.reset()
                _, (_, page, _) = await Jmap(me).request(
                    ["Email/query", query | {"position": position}, "q"],
                    ["Email/get", {"#ids": ids, "properties": LISTED}, "g"],
                )
            assert len(page["list"]) == 50
            assert [call.table for call in meter.reads] == ["collection_index", "headers", "heads"]
