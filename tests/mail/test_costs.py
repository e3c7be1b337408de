"""What a request asks of the store does not grow with the mailbox."""

import asyncio
from collections import defaultdict

import pytest

from mailstore.engines.port import Put
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.storage.worker import Tuning
from mailstore.schema.tables import mail as tables
from tests.support.api import letter, problem_of
from tests.support.faults import FaultyEngine
from tests.support.rigs import SORTS, fill, listed, quiet_site, through, totals

SEGMENT = 16
SEEKS = {"date": "2020-06", "sender": "m", "recipient": "me", "subject": "5", "size": "170"}


class Meter(FaultyEngine):
    """Also notes the tables written, the rows sliced, and the deleted rows that slices span."""

    def __init__(self, engine):
        super().__init__(engine)
        self.ever_put = defaultdict(set)

    def reset(self):
        super().reset()
        self.written, self.slices, self.rows = set(), [], 0

    async def apply(self, account, stamp, writes, **options):
        for write in writes:
            self.written.add(write.table.name)
            if write.table is tables.COLLECTION_INDEX and isinstance(write, Put):
                for view, generation, key, *_ in write.rows:
                    self.ever_put[view, generation].add(key)
        await self.engine.apply(account, stamp, writes, **options)

    async def slice(self, table, *args, **options):
        rows = await self.__getattr__("slice")(table, *args, **options)
        if table is tables.COLLECTION_INDEX:
            self.rows += len(rows)
            self.slices.append((args, options))
        return rows

    async def most_dead_rows_in_a_slice(self):
        dead = []
        for (account, prefix), options in self.slices:
            live = await self.engine.slice(
                tables.COLLECTION_INDEX, account, prefix, **options | {"limit": None}
            )
            spanned = [k for k in self.ever_put[prefix] if options["start"] <= k < options["end"]]
            dead.append(len(spanned) - len(live))
        return max(dead)


@pytest.fixture
def meter(engine):
    return Meter(engine)


@pytest.fixture
async def site(meter):
    async with quiet_site(meter, tuning=Tuning(segment_size=SEGMENT)) as site:
        yield site


async def test_first_page_makes_at_most_four_calls(meter):
    async with quiet_site(meter) as writer, quiet_site(meter) as reader:
        me = await writer.person()
        await fill(writer.store_of(me), 600)
        elsewhere = through(reader, me)
        await elsewhere.collections()
        for sort in SORTS:
            for order in ("asc", "desc"):
                meter.reset()
                page = await elsewhere.get("/v1/messages", in_="inbox", sort=sort, order=order)
                assert len(page["items"]) == 50
                assert len(meter.reads) <= 4, meter.reads


@pytest.mark.slow
async def test_finding_a_place_costs_a_few_slices_and_never_a_walk(site, me, meter):
    ids = await fill(site.store_of(me), 400)
    thread = (await me.get(f"/v1/messages/{ids[170]}"))["thread_id"]
    lists = [("/v1/messages", sort, ids[170]) for sort in SORTS] + [("/v1/threads", "date", thread)]
    for path, sort, anchor in lists:
        for order in ("asc", "desc"):
            for start in ({"anchor": anchor}, {"seek": SEEKS[sort]}, {"position": 222}):
                meter.reset()
                await me.get(path, sort=sort, order=order, limit=5, **start)
                assert len(meter.reads) <= 8, meter.reads
                assert meter.rows <= 3 * SEGMENT
            meter.reset()
            marks = await me.get("/v1/landmarks", sort=sort, order=order, threads=anchor == thread)
            assert marks["items"]
            assert len(meter.reads) <= 4, meter.reads
            assert meter.rows <= 2


async def read_every_view_of_the_inbox(me, meter):
    meter.reset()
    for sort in SORTS:
        await listed(me, "inbox", sort=sort)
    await me.walk("/v1/threads", in_="inbox")


@pytest.mark.slow
async def test_slices_pass_few_dead_rows_after_a_folder_is_nearly_emptied(site, me, meter):
    ids = await fill(site.store_of(me), 400)
    leaving = [id for n, id in enumerate(ids) if n % 80]
    await me.post("/v1/batch", {"ids": leaving, "change": {"folder": "archive"}})
    await site.worker.settle()
    await read_every_view_of_the_inbox(me, meter)
    assert await listed(me, "inbox", order="asc") == ids[::80]
    assert await meter.most_dead_rows_in_a_slice() <= SEGMENT
    assert len(meter.slices) <= 7 * 5  # nor is there a trail of empty segments


@pytest.mark.slow
async def test_slices_pass_few_dead_rows_after_mail_has_passed_through(site, me, meter):
    await fill(site.store_of(me), 10)
    for n in range(4 * SEGMENT):
        await me.change((await me.add(letter(f"Passing {n}")))["id"], folder="archive")
    await site.worker.settle()
    await read_every_view_of_the_inbox(me, meter)
    assert await meter.most_dead_rows_in_a_slice() <= SEGMENT


async def test_renaming_and_moving_a_collection_touch_no_message(site, me, meter):
    folder, ids = await me.make("folder", "Old"), await fill(site.store_of(me), 5)
    await me.post("/v1/batch", {"ids": ids, "change": {"folder": folder}})
    await site.worker.settle()
    meter.reset()
    await me.patch(f"/v1/collections/{folder}", {"name": "New", "parent_id": "archive"})
    assert meter.written == {"collections", "collection_names", "changes"}
    assert "headers" not in {call.table for call in meter.calls}


async def test_marking_read_touches_no_view(site, me, meter):
    ids = await fill(site.store_of(me), 40)
    meter.reset()
    await me.change(ids[7], seen=True)
    assert "headers" in meter.written
    assert not {"rulers", "collection_index"} & {*meter.written, *(c.table for c in meter.calls)}


async def test_waiting_changes_share_a_commit_and_one_that_fails_spoils_no_other(site, me):
    gone, *ids = await fill(site.store_of(me), 21)
    await me.delete(f"/v1/messages/{gone}")
    marks = [
        me.http.patch(f"/v1/messages/{id}", json={"starred": True})
        for id in (*ids[:10], gone, *ids[10:])
    ]
    twins = [me.http.post("/v1/collections", json={"kind": "tag", "name": n}) for n in "aA"]
    *marked, first, second = await asyncio.gather(*marks, *twins)
    assert problem_of(marked.pop(10)) == (404, "not_found")
    assert all(response.json()["starred"] for response in marked)
    assert len({response.headers["Mailstore-State"] for response in marked}) <= 10
    assert sorted([first.status_code, second.status_code]) == [201, 409]
    assert (await totals(me))["starred"] == 20


async def test_steady_writers_do_not_settle_into_groups_that_take_turns(engine):
    async with quiet_site(engine, tuning=Tuning(linger=10)) as site:
        store, seqs = site.store_of(await site.person()), set()

        async def slow(plan):
            await asyncio.sleep(0.1)

        async def write(after):
            await asyncio.sleep(after)
            for n in range(5):
                _, head = await commit(store, slow, once=IdempotencyKey(f"{after} {n}", b"", None))
                seqs.add(head.seq)

        await asyncio.gather(write(0), write(0.05))
    assert len(seqs) <= 7  # in turns, there would be ten


async def test_deliveries_in_one_commit_see_each_other(site):
    raws = [letter("Plans", References="<root@x>", body=f"{n:02}") for n in range(12)]
    me = await site.person(quota=10 * len(raws[0]))
    await me.collections()
    responses = await asyncio.gather(*(me.http.post("/v1/messages", content=raw) for raw in raws))
    assert sorted(response.status_code for response in responses) == [201] * 10 + [507] * 2
    assert [row["count"] for row in await me.walk("/v1/threads")] == [10]


async def test_deliveries_that_wait_together_share_a_pack(site, meter):
    raws = [letter(f"Note {n}", body=f"text {n}") for n in range(12)]
    me = await site.person()
    await me.collections()
    meter.reset()
    added = await asyncio.gather(*map(me.add, raws))
    assert sum(call.method == "write" for call in meter.calls) < len(raws)
    for message, raw in zip(added, raws, strict=True):
        assert (await me.http.get(f"/v1/messages/{message['id']}/raw")).content == raw
