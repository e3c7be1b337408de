"""Pages and deliveries cost the same few reads at any worker, whatever it remembers."""

import random
from dataclasses import replace
from uuid import uuid4

import pytest

from mailstore.admin.checking.checker import check
from mailstore.mail.model.orders import Order, view_of
from mailstore.mail.model.rulers import Ruler, Segment, Strip
from mailstore.mail.model.values import INBOX
from mailstore.mail.reads import pages
from mailstore.mail.reads.listings import open_view
from mailstore.mail.reads.reading import WARY_LOOKS, read, read_cached
from mailstore.mail.storage import heads
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Tuning, Worker
from mailstore.schema.tables.mail import RULERS
from mailstore.service.delivery import final
from tests.support.api import letter, new_account
from tests.support.faults import FaultyEngine
from tests.support.rigs import fill

SMALL_SEGMENTS = Tuning(segment_size=16)
VIEWS = [view_of(INBOX, order) for order in Order]


class Meter(FaultyEngine):
    """Also notes how many rows each read of rulers gives."""

    def reset(self):
        super().reset()
        self.ruler_rows = []

    async def slice(self, table, *args, **options):
        rows = await self.__getattr__("slice")(table, *args, **options)
        if table is RULERS:
            self.ruler_rows.append(len(rows))
        return rows


def new_worker(engine, account, tuning=SMALL_SEGMENTS):
    return AccountStore(Worker(Meter(engine), tuning=tuning), account.id)


async def page(store):
    """The total and the messages of a page that lies within one segment."""

    async def look(snapshot):
        view = await open_view(snapshot, INBOX, Order.SENDER)
        found = await pages.page_of(view, 20, 1, mirrored=False, may_mix=False)
        return found.total, await pages.records_at(snapshot, found.keys, Order.SENDER)

    store.engine.reset()
    return (await read(store, look))[0]


def tables_read(store):
    return [call.table for call in store.engine.calls]


async def deliver(store, account):
    store.engine.reset()
    await final.deliver(store.worker, account, letter(uuid4().hex), sender="a@example.org")
    await store.worker.settle()


async def segments_at(store):
    rulers = await Snapshot(store, await heads.current(store)).rulers(VIEWS)
    return [ruler.segments() for ruler in rulers.values()]


@pytest.mark.parametrize("size", [40, 400])
async def test_what_pages_and_deliveries_read(engine, size):
    account, _ = await new_account(engine)
    await fill(new_worker(engine, account), size)
    roomy = Tuning(segment_size=32)  # so that no delivery here splits a segment
    one, other = new_worker(engine, account, roomy), new_worker(engine, account, roomy)
    warm = ["collection_index", "headers", "heads"]

    await page(one)
    assert tables_read(one) == ["heads", "rulers", *warm]
    assert one.engine.ruler_rows == [1]
    await page(one)
    assert tables_read(one) == warm

    for store in (one, other):
        await deliver(store, account)
        assert sorted(store.engine.ruler_rows) == [6, 6]
    for store in (one, one, other):  # in turns, and warm
        await deliver(store, account)
        assert store.engine.ruler_rows == []

    await page(one)  # which finds out that it is not alone
    assert one.engine.ruler_rows == []
    await deliver(other, account)
    found = await page(one)
    assert tables_read(one) == ["heads", *warm]
    assert found == await page(new_worker(engine, account))
    assert found[0] == size + 6

    for _ in range(WARY_LOOKS):
        await page(one)
    assert tables_read(one) == warm


async def test_a_cached_answer_costs_a_wary_worker_one_look_at_the_head(engine):
    account, _ = await new_account(engine)
    one, other = new_worker(engine, account), new_worker(engine, account)

    async def look(snapshot):
        return b"%d" % snapshot.head.next_message

    for expected in (b"2", b"3"):
        await deliver(other, account)
        assert (await read_cached(one, "next", look))[0] == expected
    one.engine.reset()
    assert (await read_cached(one, "next", look))[0] == b"3"
    assert tables_read(one) == ["heads"]


async def test_remembered_rulers_stay_true_however_far_behind_a_worker_is(engine):
    account, _ = await new_account(engine)
    tiny = Tuning(segment_size=4, strip_size=4)
    one, other = new_worker(engine, account, tiny), new_worker(engine, account, tiny)
    for behind in (1, 2, 1, 3, 12, 1):
        await deliver(one, account)
        for _ in range(behind):
            await deliver(other, account)
        assert await segments_at(one) == await segments_at(new_worker(engine, account))
    assert (await check(one)).differences == []


def test_a_ruler_answers_as_the_plain_list_of_its_segments():
    chance = random.Random(1)
    segments = [Segment(bytes([2 * n]), n % 3, chance.choice([0, 1, 300]), n) for n in range(100)]
    ruler = Ruler(Strip(*segment) for segment in segments)  # a row for each, as format 1 has
    while ruler.is_loose(16):
        ruler = ruler.repacked(segments, 16, joins=30)
    assert len(ruler.strips) <= 100 // 4
    ruler = ruler.recounted({0: (7, 1), 55: (0, 9)})
    segments[0] = segments[0]._replace(live=7, dead=1)
    segments[55] = segments[55]._replace(live=0, dead=9)

    assert ruler.segments() == [ruler[index] for index in range(len(ruler))] == segments
    owners = [index for index, segment in enumerate(segments) for _ in range(segment.live)]
    assert [ruler.at(position) for position in range(ruler.total)] == owners
    for index, segment in enumerate(segments):
        assert ruler.start(index) == sum(before.live for before in segments[:index])
        assert ruler.holding(segment.first) == ruler.holding(bytes([2 * index + 1])) == index


def test_a_replica_that_has_counts_without_their_split_can_be_read():
    segments = [Segment(bytes([n]), 0, 5, 0) for n in range(3)]
    before, after = Strip.of(segments[:2]), Strip.of(segments)
    assert Ruler([before._replace(later_counts=after.later_counts)]).segments() == segments[:2]
    assert len(Ruler([after._replace(later_counts=before.later_counts)]).segments()) == 3


async def test_a_ruler_with_a_row_for_each_segment_is_packed_by_the_next_commit(engine):
    account, _ = await new_account(engine)
    await fill(new_worker(engine, account, replace(SMALL_SEGMENTS, strip_size=2)), 100)
    store = new_worker(engine, account, replace(SMALL_SEGMENTS, max_writes=60))
    await deliver(store, account)
    await page(cold := new_worker(engine, account))
    assert cold.engine.ruler_rows == [1]
    assert (await check(store)).differences == []
