import pytest

from mailstore.accounts import tokens
from mailstore.cache import Cache
from mailstore.engines.port import Level, Replicas
from mailstore.errors import InvalidRequest
from tests.service.levels.conftest import ALL, ONE
from tests.support.api import letter, problem_of, running_site
from tests.support.outages import Replicated


async def test_every_read_works_on_one_replica_and_says_so(store, site):
    person = await site.person()
    first = await person.add(letter("Lunch", body="Soup today."))
    state = (await person.get("/v1/collections"))["state"]
    await person.add(letter("Dinner"))
    store.up = 1
    stranger = site.client(person.token)
    with site.service.grants.changing(person.account.id):  # so the token is looked up again
        pass
    for path in (
        "/v1/account",
        "/v1/collections",
        "/v1/messages?sort=subject",
        "/v1/messages?q=soup",
        "/v1/threads",
        "/v1/landmarks",
        "/v1/addresses?prefix=a",
        f"/v1/changes?since={state}",
        f"/v1/messages/{first['id']}",
        f"/v1/messages/{first['id']}/raw",
        f"/v1/threads/{first['thread_id']}?view=full",
    ):
        answer = await stranger.get(path, headers=ONE)
        assert (answer.status_code, answer.headers["Mailstore-Stale"]) == (200, "true"), path
        assert problem_of(await stranger.get(path)) == (503, "unavailable"), path
    found = (await stranger.get("/v1/messages?q=soup", headers=ONE)).json()
    assert [item["id"] for item in found["items"]] == [first["id"]]


async def test_a_mailbox_that_was_never_opened_is_empty_on_one_replica(store, me):
    store.up = 1
    assert (await me.http.get("/v1/messages", headers=ONE)).json()["total"] == 0


async def test_a_read_below_a_quorum_fills_no_cache(site, me, monkeypatch):
    added = await me.add(letter(body="Soup today."))
    await site.worker.settle()
    kept = []
    monkeypatch.setattr(Cache, "put", lambda self, key, value, size: kept.append(key))
    for path in ("/v1/messages", f"/v1/messages/{added['id']}", "/v1/messages?q=soup"):
        assert (await me.http.get(path, headers=ONE)).is_success
    assert kept == []
    await me.get("/v1/messages")
    assert kept


async def test_a_read_below_a_quorum_leaves_a_commit_unfinished(store, me):
    added = await me.add(letter())
    before = await me.get("/v1/messages")
    store.fall(after="compare_and_set")
    lost = await me.http.patch(f"/v1/messages/{added['id']}", json={"seen": True})
    assert problem_of(lost) == (503, "outcome_unknown")
    store.calls.clear()
    assert (await me.http.get("/v1/messages", headers=ONE)).json() == before
    assert {method for method, _ in store.calls} <= {"get", "get_many", "slice"}
    store.up = 3
    assert (await me.get("/v1/messages"))["items"][0]["seen"]


async def test_a_revoked_token_is_judged_by_a_quorum_while_there_is_one(store, me):
    await tokens.revoke_all(store, me.account)
    store.calls.clear()
    assert problem_of(await me.http.get("/v1/messages", headers=ONE)) == (401, "unauthorized")
    assert ("get", Level.ONE) not in store.calls


async def test_min_state_is_read_at_a_quorum_or_refused(store, me):
    state = (await me.http.post("/v1/messages", content=letter())).headers["Mailstore-State"]

    async def listed(state):
        return await me.http.get("/v1/messages", headers=ONE | {"Mailstore-Min-State": state})

    answer = await listed(state)
    assert answer.json()["total"] == 1
    assert "Mailstore-Stale" not in answer.headers
    assert problem_of(await listed(state + "00")) == (410, "state_too_old")
    assert problem_of(await listed("yesterday")) == (422, "invalid_request")
    store.up = 1
    assert problem_of(await listed(state)) == (503, "unavailable")


async def test_two_of_three_is_a_quorum(me):
    answer = await me.http.get("/v1/messages", headers={"Mailstore-Consistency": "TWO"})
    assert answer.is_success
    assert "Mailstore-Stale" not in answer.headers


async def test_all_waits_for_every_replica(store, me):
    added = await me.http.post("/v1/messages", content=letter(), headers=ALL)
    assert added.status_code == 201
    assert ("apply", Level.ALL) in store.calls
    store.up = 2
    path = f"/v1/messages/{added.json()['id']}"
    for refused in (
        await me.http.get(path, headers=ALL),
        await me.http.patch(path, json={"seen": True}, headers=ALL),
        await me.http.post("/v1/messages", content=letter(), headers=ALL),
    ):
        assert problem_of(refused) == (503, "unavailable")
    assert [item["seen"] for item in await me.walk()] == [False]


async def test_a_commit_that_falls_short_of_all_is_not_called_unavailable(store, me):
    await me.get("/v1/messages")
    store.fall(after="compare_and_set", to=2)
    answer = await me.http.post("/v1/messages", content=letter(), headers=ALL)
    assert problem_of(answer) == (503, "outcome_unknown")
    assert (await me.get("/v1/messages"))["total"] == 1


@pytest.mark.parametrize("name", ["serial", "", "1", "local_quorum"])
async def test_an_unknown_level_is_refused(me, name):
    answer = await me.http.get("/v1/messages", headers={"Mailstore-Consistency": name})
    assert problem_of(answer) == (422, "invalid_request")


async def test_three_of_two_replicas_can_never_be_met(engine):
    store = Replicated(engine, Replicas(2, 2, is_embedded=False))
    async with running_site(store) as site:
        person = await site.person()
        answer = await person.http.get("/v1/messages", headers={"Mailstore-Consistency": "three"})
    assert problem_of(answer) == (422, "invalid_request")
    assert "needs 3 replicas, and the keyspace has 2" in answer.json()["detail"]
    with pytest.raises(InvalidRequest, match="needs 3 replicas"):
        async with running_site(store, write_level=Level.THREE):
            pass


async def test_a_single_copy_is_never_stale(engine):
    names = ["one", "quorum", "all", *["two", "three"] * engine.replicas.is_embedded]
    async with running_site(engine) as site:
        http = (await site.person()).http
        for count, name in enumerate(names, 1):
            level = {"Mailstore-Consistency": name}
            added = await http.post("/v1/messages", content=letter(), headers=level)
            page = await http.get("/v1/messages", headers=level)
            assert (added.status_code, page.json()["total"]) == (201, count)
            assert "Mailstore-Stale" not in page.headers


@pytest.mark.parametrize(
    ("settings", "status"),
    [({}, 503), ({"read_level": Level.ONE}, 200), ({"write_level": Level.ONE}, 200)],
)
async def test_readiness_follows_the_lower_level(store, settings, status):
    async with running_site(store, **settings) as site:
        store.up = 1
        assert (await site.client().get("/readyz")).status_code == status


async def test_the_headers_are_described(site):
    listing = (await site.client().get("/openapi.json")).json()["paths"]["/v1/messages"]["get"]
    names = [each["name"] for each in listing["parameters"] if each["in"] == "header"]
    assert names[-2:] == ["Mailstore-Consistency", "Mailstore-Min-State"]
    assert "Mailstore-Stale" in listing["responses"]["200"]["headers"]
