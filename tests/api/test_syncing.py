"""States, the change log and Idempotency-Key, beyond what the model covers."""

import pytest

from tests.support.api import letter, problem_of
from tests.support.rigs import fill, listed, totals

KEY = {"Idempotency-Key": "once"}


async def test_repeat_gives_the_first_answer_and_undoes_nothing_since(me):
    id = (await me.add(letter()))["id"]
    writes = [
        ("PATCH", f"/v1/messages/{id}", {"folder": "archive"}),
        ("POST", "/v1/batch", {"ids": [id], "change": {"folder": "archive"}}),
        ("POST", "/v1/batch", {"select": {"in": "inbox"}, "change": {"folder": "archive"}}),
        ("POST", "/v1/collections", {"kind": "tag", "name": "Red"}),
    ]
    for n, (method, url, body) in enumerate(writes):
        request = {"json": body, "headers": {"Idempotency-Key": str(n)}}
        first = await me.http.request(method, url, **request)
        if first.status_code == 202:
            await me.finished(first.json()["task"])
        await me.change(id, folder="inbox")
        again = await me.http.request(method, url, **request)
        assert (again.status_code, again.json()) == (first.status_code, first.json())
        assert again.headers["Mailstore-State"] == first.headers["Mailstore-State"]
        assert await listed(me, "inbox") == [id]


async def test_a_thread_is_updated_by_a_flag_that_only_its_messages_show(me):
    added = await me.add(letter())
    state = (await me.get("/v1/account"))["state"]
    await me.change(added["id"], answered=True)
    assert (await me.get("/v1/changes", since=state))["threads"]["updated"] == [added["thread_id"]]


async def test_key_belongs_to_one_request_of_one_account(site, me):
    other = await site.person()
    for person in (me, other):
        assert (await person.http.post("/v1/messages", content=letter(), headers=KEY)).is_success
    for url, raw in (("/v1/messages", letter("Other")), ("/v1/messages?seen=true", letter())):
        assert problem_of(await me.http.post(url, content=raw, headers=KEY)) == (409, "conflict")
    assert await totals(me) == await totals(other) == {"inbox": 1, "all": 1}


async def test_refused_request_does_not_use_up_its_key(me):
    taken, new = await me.make("tag", "Red"), {"kind": "tag", "name": "Red"}
    assert (await me.http.post("/v1/collections", json=new, headers=KEY)).status_code == 409
    await me.delete(f"/v1/collections/{taken}")
    assert (await me.http.post("/v1/collections", json=new, headers=KEY)).status_code == 201


async def test_reading_and_changing_nothing_keep_the_state(me):
    added = await me.http.post("/v1/messages", content=letter())
    url, state = f"/v1/messages/{added.json()['id']}", added.headers["Mailstore-State"]
    for path in (url, f"{url}/raw", f"{url}/html", "/v1/threads", "/v1/landmarks"):
        assert (await me.http.get(path)).headers["Mailstore-State"] == state
    assert (await me.http.patch(url, json={"seen": False})).headers["Mailstore-State"] == state


@pytest.mark.slow
async def test_long_history_comes_in_parts_and_imports_are_not_deliveries(site, me):
    state = (await me.get("/v1/collections"))["state"]
    ids = await fill(site.store_of(me), 2200)
    fresh, parts = (await me.add(letter()))["id"], []
    while not parts or parts[-1]["has_more"]:
        parts.append(await me.get("/v1/changes", since=state))
        state = parts[-1]["state"]
    assert len(parts) > 1
    assert [id for part in parts for id in part["messages"]["created"]] == [*ids, fresh]
    assert [id for part in parts for id in part["delivered"]] == [fresh]
