"""The tables that find a message, a thread or a collection by something other than its number."""

import pytest

from mailstore.admin.checking.checker import Report, check
from mailstore.admin.checking.expectations import BLOCK
from mailstore.engines.port import Delete, DeleteRange, Put
from mailstore.schema.tables.mail import COLLECTION_NAMES, FINGERPRINTS, THREAD_LINKS, THREADS
from mailstore.schema.tables.writing import DRAFTS
from mailstore.service import folders
from tests.admin.test_checking import lose_a_row, plant, stored
from tests.support.api import TINY, letter
from tests.support.rigs import fill, listed, quiet_site

UNUSED_KEYS = {
    THREAD_LINKS: (7,),
    COLLECTION_NAMES: (0, b"unused"),
    FINGERPRINTS: (b"unused",),
    DRAFTS: ("unused",),
}


@pytest.fixture
async def site(engine):
    async with quiet_site(engine, tuning=TINY) as site:
        yield site


@pytest.mark.parametrize("route", ["draft", "message", "batch"])
async def test_drafts_row_goes_with_its_message(site, me, route):
    draft = await me.post("/v1/drafts", {"subject": "Going"})
    (message,) = await listed(me, "drafts")
    kept = await me.post("/v1/drafts", {"subject": "Staying"})
    if route == "batch":
        await me.change(message, folder="trash")
        await me.post("/v1/batch", {"ids": [message], "destroy": True})
    else:
        await me.delete(f"/v1/{route}s/{draft['id'] if route == 'draft' else message}")
    await site.worker.settle()
    assert [row[0] for row in await stored(site.store_of(me), DRAFTS)] == [kept["id"]]


@pytest.mark.parametrize("damage", ["missing", "wrong", "stray", "ownerless"])
@pytest.mark.parametrize("table", UNUSED_KEYS, ids=lambda table: table.name)
async def test_damaged_row_is_found_and_mended(site, me, table, damage):
    store, width = site.store_of(me), len(table.clustering)
    await fill(store, 4, thread_size=2)
    for name in ("One", "Two"):
        await me.make("tag", name)
        await me.post("/v1/drafts", {"subject": name})
    await site.worker.settle()
    truth = await stored(store, table)
    first = truth[0]
    other = next(row for row in truth if row[width] != first[width])
    writes = {
        "missing": Delete(table, [first[:width]]),
        "wrong": Put(table, [first[:width] + other[width:]]),
        "stray": Put(table, [UNUSED_KEYS[table] + first[width:]]),
        "ownerless": Put(table, [(*UNUSED_KEYS[table], 999, *first[width + 1 :])]),
    }
    await plant(store, writes[damage])

    found = (await check(store)).differences
    assert found
    assert all(line.startswith(table.name) for line in found)
    assert await stored(store, table) != truth
    assert await check(store, repair=True) == Report(mended=found)
    assert await stored(store, table) == truth


async def test_table_that_is_read_in_several_ranges_is_made_again_whole(engine):
    async with quiet_site(engine) as site:
        store = site.store_of(await site.person())
        await fill(store, BLOCK + 1, thread_size=100)
        for table in (THREAD_LINKS, FINGERPRINTS):
            truth = await stored(store, table)
            await plant(store, DeleteRange(table))
            assert len((await check(store, repair=True)).mended) == len(truth)
            assert await stored(store, table) == truth


async def test_lost_thread_gets_its_links_back(site, me):
    first = await me.add(letter("Plans", Message_ID="<a@x>"))
    await lose_a_row(THREADS, [], 0, site.store_of(me))
    assert (await check(site.store_of(me), repair=True)).differences == []
    reply = await me.add(letter("Re: Plans", References="<a@x>"))
    assert reply["thread_id"] == first["thread_id"]


async def test_link_that_was_taken_while_lost_stays_with_one_thread(site, me):
    store, first = site.store_of(me), await me.add(letter("Plans", Message_ID="<a@x>"))
    await plant(store, DeleteRange(THREAD_LINKS))
    second = await me.add(letter("Re: Plans", References="<a@x>"))
    assert (await check(store, repair=True)).differences == []
    await me.delete(f"/v1/messages/{first['id']}")
    third = await me.add(letter("Re: Plans", References="<a@x>"))
    assert third["thread_id"] == second["thread_id"]


async def test_name_that_was_taken_while_lost_stays_with_one_folder(site, me):
    store, first = site.store_of(me), await me.make("folder", "Work")
    await plant(store, DeleteRange(COLLECTION_NAMES))
    second = await me.make("folder", "Work")
    assert (await check(store, repair=True)).differences == []
    found = await me.collections()
    assert (found[first]["name"], found[second]["name"]) == (f"Work ({first})", "Work")


async def test_keyword_that_was_taken_while_lost_stays_with_one_tag(site, me):
    store, first = site.store_of(me), await me.make("tag", "$due")
    await plant(store, DeleteRange(COLLECTION_NAMES))
    await me.make("tag", "_$due")
    assert (await check(store, repair=True)).differences == []
    assert [*(await folders.tree(await site.access_of(me))).keywords.values()] == [
        "_$due_2",
        "_$due",
    ]
    assert (await me.collections())[first]["name"] == "$due"


async def test_row_that_outlived_its_drafts_message_is_removed(site, me):
    store = site.store_of(me)
    await me.post("/v1/drafts", {"subject": "Going"})
    (message,) = await listed(me, "drafts")
    left = await stored(store, DRAFTS)
    await me.delete(f"/v1/messages/{message}")
    await plant(store, Put(DRAFTS, left))
    assert (await check(store, repair=True)).mended == [f"drafts has a stray row for {message}"]
    assert await stored(store, DRAFTS) == []
