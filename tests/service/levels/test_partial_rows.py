"""The one replica that is left may hold only some cells of a row."""

import random

import pytest

from mailstore.engines.port import Delete, Level, Put
from mailstore.schema.tables import TABLES
from mailstore.schema.tables.accounts import ACCOUNTS
from mailstore.schema.tables.mail import HEADERS
from tests.service.levels.conftest import ONE
from tests.support.api import TINY, letter, running_site
from tests.support.outages import Replicated

Q = Level.QUORUM


class Gappy(Replicated):
    """Below a quorum, a `share` of the rows of `table` lack the `missing` cells."""

    table, missing, share = None, (), 1

    def __init__(self, engine):
        super().__init__(engine)
        self.seen = set()
        self.random = random.Random(1)

    def __getattr__(self, method):
        call = super().__getattr__(method)
        if method not in ("get", "get_many", "slice"):
            return call

        async def read(table, *args, level, **options):
            found = await call(table, *args, level=level, **options)
            if level is not Level.ONE or not found:
                return found
            self.seen.add(table)
            if table is not self.table:
                return found
            names = options.get("columns") or table.columns
            rows = [
                tuple(None if n in self.missing else v for n, v in zip(names, row, strict=True))
                if self.random.random() < self.share
                else row
                for row in ([found] if method == "get" else found)
            ]
            return rows[0] if method == "get" else rows

        return read


async def test_replica_with_only_the_filing_of_a_message_lists_the_others(engine, store, site, me):
    lost, kept = [await me.add(letter(subject)) for subject in ("Lost", "Kept")]
    await site.worker.settle()
    whole = await engine.get(HEADERS, me.account.id, (1,), level=Q)
    for write in (Delete(HEADERS, [(1,)]), Put(HEADERS, [(1, whole[-1])], ("number", "filing"))):
        await engine.write(me.account.id, [write], level=Q)
    store.up = 1
    for path in ("/v1/messages", "/v1/messages?q=from:ann"):
        page = (await me.http.get(path, headers=ONE)).json()
        assert [item["id"] for item in page["items"]] == [kept["id"]]
    assert (await me.http.get(f"/v1/messages/{lost['id']}", headers=ONE)).status_code == 404
    await engine.write(me.account.id, [Put(HEADERS, [whole])], level=Q)


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_no_missing_cell_of_any_table_breaks_a_request_on_one_replica(engine):
    store = Gappy(engine)
    async with running_site(store, tuning=TINY, cache_bytes=0) as site:
        me = await site.person()
        state = (await me.get("/v1/collections"))["state"]
        tag = await me.make("tag", "Food")
        first, *_ = [await me.add(letter(f"Lunch {n % 3}", body="Soup.")) for n in range(10)]
        await me.change(first["id"], add_tags=[tag])
        draft = await me.post("/v1/drafts", {"subject": "Later"})
        select = {"in": tag, "state": (await me.get("/v1/collections"))["state"]}
        task = (await me.post("/v1/batch", {"select": select, "change": {"seen": True}}))["task"]
        await me.finished(task)
        await site.service.indexer.wake(me.account.id)
        store.up = 1
        message = f"/v1/messages/{first['id']}"
        keyed = {**ONE, "Idempotency-Key": "again"}
        parked = (await me.http.patch(message, json={"starred": True}, headers=keyed)).json()
        paths = [
            *("/v1/account", "/v1/collections", "/v1/landmarks", "/v1/addresses?prefix=a"),
            *("/v1/messages?sort=subject", f"/v1/messages?in={tag}", "/v1/messages?position=8"),
            *("/v1/messages?q=soup", "/v1/messages?q=is:unread&sort=size", "/v1/threads?q=soup"),
            *("/v1/threads", f"/v1/threads/{first['thread_id']}?view=full"),
            *(message, f"{message}/raw", f"/v1/changes?since={state}", f"/v1/drafts/{draft['id']}"),
            *(f"/v1/tasks/{task}", f"/v1/tasks/{parked['task']}"),
        ]

        async def statuses():
            with site.service.grants.changing(me.account.id):  # so the token is looked up again
                pass
            answers = {path: await me.http.get(path, headers=ONE) for path in paths}
            answers["parking"] = await me.http.patch(message, json={"starred": True}, headers=keyed)
            return {path: answer.status_code for path, answer in answers.items()}

        assert {path for path, status in (await statuses()).items() if status >= 300} == set()
        assert len(store.seen) >= 12
        for store.table in [table for table in TABLES.values() if table in store.seen]:
            names = tuple(store.table.values)
            gaps = {(names[:1], 1), (names[1:], 1), (names[:-1], 1), (names, 0.3), (names, 0.6)}
            for store.missing, store.share in sorted(gap for gap in gaps if gap[0]):
                assert 500 not in (await statuses()).values(), (store.table.name, store.missing)
        store.up = 3


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
async def test_an_account_from_before_its_row_gained_columns_is_found_on_one_replica(engine):
    store = Gappy(engine)
    async with running_site(store) as site:
        me = await site.person()
        store.table = ACCOUNTS
        store.missing = ACCOUNTS.columns[ACCOUNTS.columns.index("administers") :]
        store.up = 1
        assert (await me.http.get("/v1/account", headers=ONE)).status_code == 200
        store.up = 3
