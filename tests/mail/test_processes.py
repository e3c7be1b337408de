"""Two server processes on one store."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from mailstore.admin.checking.checker import check
from mailstore.mail.storage.worker import AccountStore
from tests.support.api import letter
from tests.support.rigs import at_servers, fill, listed, totals
from tests.support.servers import PATIENCE, eventually, serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def servers(module_store_url):
    async with serving(module_store_url) as one, serving(module_store_url) as two:
        yield one, two


@pytest.fixture
async def pair(module_worker, servers):
    """One person at both servers."""
    async with at_servers(module_worker.engine, *servers) as people:
        yield people
    assert (await check(AccountStore(module_worker, people[0].account.id))).differences == []


async def test_writers_at_both_lose_nothing(pair):
    async def write(person, name):
        ids = []
        for n in range(10):
            added = await person.add(letter(f"Topic {n}", body=name, References="<root@x>"))
            await person.change(added["id"], folder="archive", seen=True)
            ids.append(added["id"])
        return ids

    written = await asyncio.gather(*(write(pair[n % 2], f"writer {n}") for n in range(8)))
    for person in pair:
        assert sorted(await listed(person, "archive")) == sorted(
            id for ids in written for id in ids
        )
        archive = (await person.collections())["archive"]
        assert (archive["total"], archive["unread"], archive["threads"]) == (80, 0, 10)


async def test_one_key_sent_to_both_at_once_adds_one_message(pair):
    for n in range(5):
        request = {"content": letter(), "headers": {"Idempotency-Key": f"key {n}"}}
        one, two = await asyncio.gather(*(p.http.post("/v1/messages", **request) for p in pair))
        assert (one.status_code, one.json()) == (201, two.json())
        assert (await pair[1].http.get(f"/v1/messages/{one.json()['id']}/raw")).content == letter()
    assert await totals(pair[0]) == {"inbox": 5, "all": 5}


@asynccontextmanager
async def events(person, last=None):
    """Gives a function that waits for the next event's id."""
    headers = {"Last-Event-ID": last} if last else {}
    async with person.http.stream("GET", "/v1/events", headers=headers) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        lines = response.aiter_lines()

        async def next_id():
            fields = {}
            async with asyncio.timeout(PATIENCE):
                while (line := await anext(lines)) or "data" not in fields:
                    name, _, value = line.partition(": ")
                    fields[name] = value
            assert json.loads(fields["data"]) == {"state": fields["id"]}
            return fields["id"]

        yield next_id
        await lines.aclose()


async def state_after_a_change(person, name):
    response = await person.http.post("/v1/collections", json={"kind": "tag", "name": name})
    return response.headers["Mailstore-State"]


async def test_events_tell_of_changes_made_at_either(pair):
    async with events(pair[0]) as next_id:
        assert await next_id() == (await pair[1].get("/v1/collections"))["state"]
        for n in range(4):
            made = await state_after_a_change(pair[n % 2], f"tag {n}")
            assert await next_id() == made


async def test_events_go_on_from_the_last_event_id(pair):
    old, latest = [await state_after_a_change(pair[0], name) for name in "ab"]
    async with events(pair[1], old) as next_id:
        assert await next_id() == latest
    async with events(pair[1], latest) as next_id:
        await asyncio.sleep(0.2)  # time enough for a repeat of `latest`, which would be wrong
        made = await state_after_a_change(pair[0], "c")
        assert await next_id() == made


ARCHIVE_THE_INBOX = {"select": {"in": "inbox"}, "change": {"folder": "archive"}}


async def test_selection_outlives_its_worker_while_a_walk_elsewhere_is_exact(
    module_store_url, module_worker, servers
):
    async with (
        serving(module_store_url) as doomed,
        at_servers(module_worker.engine, doomed, servers[0]) as (there, here),
    ):
        store = AccountStore(module_worker, here.account.id)
        ids = await fill(store, 3000)
        task = (await there.post("/v1/batch", ARCHIVE_THE_INBOX))["task"]

        async def has_begun():
            return (await there.get(f"/v1/tasks/{task}"))["done"]

        await eventually(has_begun)
        doomed.kill()
        late = await here.add(letter(), received_at="2001-01-01T00:00:00Z")
        assert 1 < (await totals(here))["inbox"] < 3000

        async def has_moved_on():
            return (await here.get(f"/v1/tasks/{task}"))["done"] > at_death

        at_death = (await here.get(f"/v1/tasks/{task}"))["done"]
        await eventually(has_moved_on)
        assert await listed(here, "all", order="asc", limit=200) == [late["id"], *ids]
        state = await here.finished(task)
        assert (state["status"], state["done"], state["total"]) == ("done", 3000, 3000)
        assert await totals(here) == {"inbox": 1, "archive": 3000, "all": 3001}
    assert (await check(store)).differences == []


async def test_bulk_work_and_a_stream_of_small_changes_both_get_their_turns(module_worker, pair):
    bulk, small = pair
    await fill(AccountStore(module_worker, bulk.account.id), 2400)
    own = [(await small.add(letter(), folder="sent"))["id"] for _ in range(3)]
    finishing = asyncio.create_task(
        bulk.finished((await bulk.post("/v1/batch", ARCHIVE_THE_INBOX))["task"])
    )
    progress = set()

    async def keep_changing(id):
        seen = False
        while not finishing.done():
            await small.change(id, seen=(seen := not seen))
            if id == own[0]:
                progress.add((await totals(small)).get("archive", 0))

    await asyncio.gather(*map(keep_changing, own))
    assert (await finishing)["status"] == "done"
    assert len(progress - {0, 2400}) >= 2  # so a small change came between two of its commits
