"""What a client shows of an error has no id, no name of a parameter and no errno."""

import re

import orjson
import pytest

from mailstore.api.problems import internal_error, problem
from mailstore.errors import OutcomeUnknown, Unavailable
from mailstore.server.settings import MailSettings
from tests.api.calls import ADMIN_TOKEN, CALLS, ENDLESS, NOT_IDS, furnished
from tests.api.test_every_route import entitled
from tests.support.accounts import cheapen_hashes
from tests.support.api import running_site
from tests.support.servers import eventually, free_port
from tests.support.stores import embedded_only

TECHNICAL = re.compile(r"`|\w_\w|[0-9a-f]{9}|Errno|/v1|\bq\b|Input should|Cassandra|127\.0")


def shown(document):
    text = document.get("user_message", document["detail"])
    assert not TECHNICAL.search(re.sub(r"\S+(@\S+|\.example)", "an address", text)), text
    return text


@pytest.fixture
async def site(engine, monkeypatch):
    cheapen_hashes(monkeypatch)
    mail = MailSettings(relay=f"smtp://127.0.0.1:{free_port()}")
    async with running_site(engine, admin_token=ADMIN_TOKEN, mail=mail) as site:
        yield site


@embedded_only
async def test_no_route_shows_an_id_that_is_unknown_or_a_field_that_is_wrong(site):
    (me, mine), (_, theirs) = await furnished(site, "mine"), await furnished(site, "theirs")
    refusals = []
    for call in CALLS:
        if call.needs == "admin" or call.line == ENDLESS:
            continue
        client = await entitled(site, me, call)
        for blank in call.blanks - NOT_IDS - {"address"}:
            refusals.append(await call.send(client, mine | {blank: theirs[blank]}))
        if isinstance(call.body, dict):
            method, path = re.sub(r"<(\w+)>", lambda blank: mine[blank[1]], call.line).split()
            for body in ({"no_field": 1}, {name: [[]] for name in call.body} or []):
                refusals.append(await client.request(method, path, json=body))
    assert len([shown(each.json()) for each in refusals if each.is_error]) > 100


@embedded_only
async def test_what_a_user_has_typed_wrongly_is_said_in_their_words(site):
    me = await site.person()
    for query, said in (
        ({"q": "larger:`x`"}, "In a search, larger: takes a size such as 500K or 10M, not '`x`'."),
        ({"seek": "soon"}, "Give a date such as 2019 or 2019-03-12, not 'soon'."),
    ):
        document = (await me.http.get("/v1/messages", params=query)).json()
        assert (document["detail"], document.get("user_message")) == (said, None)
    long = (await me.http.post("/v1/uploads", params={"name": "n" * 300})).json()
    assert long["detail"].startswith("`name`")
    assert shown(long) == "The name may have at most 255 characters."
    gone = (await me.http.get("/v1/threads/t0123456789")).json()
    assert shown(gone) == "There is no such conversation. It may have been deleted."
    assert gone["id"] == "t0123456789"


@embedded_only
async def test_a_relay_that_is_away_is_told_without_its_errno(site):
    me = await site.person()
    task = (await me.post("/v1/send", {"to": [{"email": "out@example.org"}]}))["task"]

    async def why():
        return (await me.get(f"/v1/tasks/{task}"))["error"]

    assert await eventually(why) == "The relay cannot be used: it refuses connections."


def test_the_servers_own_troubles_are_not_spelled_out():
    away = "Cassandra at 127.0.0.1:9042 is unavailable: [Errno 111]"
    for response in (
        problem(Unavailable(away)),
        problem(OutcomeUnknown(away)),
        internal_error("0123456789abcdef"),
    ):
        assert shown(orjson.loads(response.body)).startswith(("The server", "Something"))
