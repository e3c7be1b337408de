import asyncio
import hashlib
import json
from types import SimpleNamespace

import pytest

from tests.formats import frozen
from tests.support.api import Person, letter
from tests.support.servers import mailstore, serving
from tests.support.stores import ENGINES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=ENGINES)
def upgraded(request, tmp_path_factory):
    """A frozen store after the changelog's upgrade steps, and what its own release answered."""
    if request.param == "sqlite":
        yield frozen.embedded(tmp_path_factory.mktemp("frozen") / "store"), frozen.answers("sqlite")
        return
    with frozen.keyspace(request.getfixturevalue("cassandra_session")) as name:
        url = f"{request.getfixturevalue('cluster_url')}/{name}"
        assert (
            "Then upgrades each account" in mailstore("migrate", "--store", url, "--dry-run").stdout
        )
        assert "upgraded to format 2: 3" in mailstore("migrate", "--store", url).stderr
        yield url, frozen.answers("cassandra")


@pytest.fixture(scope="module")
async def opened(upgraded):
    url, answers = upgraded
    async with serving(url, "--trash-days", 0) as server:
        people = {
            name: Person(None, token := answers[name]["token"], server.client(token))
            for name in ("ada", "ben", "cat")
        }
        yield SimpleNamespace(server=server, answers=answers, **people)
        await asyncio.gather(*(person.http.aclose() for person in people.values()))
    await asyncio.to_thread(mailstore, "check", "--store", url)


def as_released(now, then):
    """Later releases may answer with more fields."""
    return [{field: new[field] for field in old} for new, old in zip(now, then, strict=True)]


async def test_lists_and_counts_are_as_they_were(opened):
    ada, then = opened.ada, opened.answers["ada"]
    messages = [m for name in ("all", "trash", "spam") for m in await ada.walk(in_=name)]
    assert as_released(messages, then["messages"]) == then["messages"]
    assert as_released(await ada.walk("/v1/threads"), then["threads"]) == then["threads"]
    collections = (await ada.collections()).values()
    assert as_released(collections, then["collections"]) == then["collections"]


async def test_every_message_has_its_bytes(opened):
    for id, digest in opened.answers["ada"]["sha256"].items():
        raw = await opened.ada.http.get(f"/v1/messages/{id}/raw")
        assert hashlib.sha256(raw.content).hexdigest() == digest


async def test_search_finds_old_mail(opened):
    assert [m["subject"] for m in await opened.ada.walk(q="soup15")] == ["Topic 5"]
    assert [m["subject"] for m in await opened.ada.walk(q="filename:large")] == ["Large"]


async def test_a_draft_opens(opened):
    then = opened.answers["ada"]["draft"]
    now = await opened.ada.get(f"/v1/drafts/{then['id']}")
    fields = ("id", "to", "subject", "text", "reply_to_id")
    assert [now[field] for field in fields] == [then[field] for field in fields]
    assert as_released(now["attachments"], then["attachments"]) == then["attachments"]


async def test_the_password_an_alias_and_a_narrow_token_hold(opened):
    then = opened.answers["ada"]
    async with opened.server.client() as stranger:
        sign_in = {"address": "postmaster@example.com", "password": then["password"]}
        assert (await stranger.post("/v1/sessions", json=sign_in)).is_success
    async with opened.server.client(then["read_token"]) as reader:
        assert (await reader.get("/v1/messages")).status_code == 200
        assert (await reader.post("/v1/messages", content=letter())).status_code == 403


def test_the_domains_of_accounts_and_catch_alls_are_hosted(upgraded):
    listed = json.loads(mailstore("domain", "list", "--json", "--store", upgraded[0]).stdout)
    fields = ("name", "confirmed", "accounts", "aliases", "catch_all")
    assert [[each[field] for field in fields] for each in listed["domains"]] == [
        ["example.com", True, 3, 1, None],
        ["lovelace.example", True, 0, 1, "ada@example.com"],
    ]


async def test_pending_tasks_are_done(opened):
    for task in opened.answers["ben"]["tasks"]:
        assert (await opened.ben.finished(task))["status"] == "done"
    assert len(await opened.ben.walk(in_="archive")) == 3
    assert [m["subject"] for m in await opened.ben.walk(in_="inbox")] == ["Queued"]


async def test_an_unapplied_commit_and_deferred_writes_land(opened):
    for task in opened.answers["cat"]["tasks"]:
        assert (await opened.cat.finished(task))["status"] == "done"
    found = {m["subject"]: (m["seen"], m["starred"]) for m in await opened.cat.walk()}
    assert found == {
        "Committed": (True, True),
        "Parked": (False, False),
        "Unapplied": (False, False),
    }


async def test_an_old_state_leads_to_new_changes(opened):
    ada, then = opened.ada, opened.answers["ada"]
    trashed = next(m["id"] for m in then["messages"] if m["folder"] == "trash" and m["seen"])
    home = (await ada.change(trashed, restore=True))["folder"]
    assert (await ada.collections())[home]["name"] == "Work"
    assert (await ada.get("/v1/changes", since=then["state"]))["messages"]["updated"] == [trashed]
    await ada.change(trashed, folder="trash")
