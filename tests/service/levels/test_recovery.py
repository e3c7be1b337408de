import asyncio

from mailstore.engines.port import Level, Put
from mailstore.schema.tables.mail import HEADS
from tests.service.levels.conftest import ONE
from tests.support.api import letter, problem_of
from tests.support.servers import mailstore


def recovery_of(person):
    return "recover", person.account.address, "--keep-tokens"


async def test_recovery_voids_the_states_of_the_old_history(store_url, engine, me):
    await me.add(letter("Before", body="Soup."))
    old = await me.get("/v1/messages", q="soup")
    # A site can be told that a commit was applied, and never hear of the commit.
    await engine.write(me.account.id, [Put(HEADS, [(9,)], ("finished",))], level=Level.QUORUM)
    done = await asyncio.to_thread(mailstore, *recovery_of(me), "--store", store_url)
    new = await me.get("/v1/messages", q="soup")
    assert new["items"] == old["items"]
    assert new["state"] in done.stdout
    assert new["state"].endswith("-10")
    changes = await me.http.get("/v1/changes", params={"since": old["state"]})
    assert problem_of(changes) == (410, "state_too_old")
    added = await me.add(letter("After"))
    assert (await me.get("/v1/changes", since=new["state"]))["delivered"] == [added["id"]]


async def test_recovery_commits_what_was_deferred(store_url, store, me):
    store.up = 1
    assert (await me.http.post("/v1/messages", content=letter(), headers=ONE)).status_code == 202
    await asyncio.to_thread(mailstore, *recovery_of(me), "--store", store_url)
    assert (await me.http.get("/v1/messages", headers=ONE)).json()["total"] == 1


def test_the_embedded_store_has_no_site_to_lose(tmp_path):
    done = mailstore("recover", "--store", tmp_path, "--lost-dc", "dc1", check=False)
    assert done.returncode == 1
    assert "no datacenters" in done.stderr
