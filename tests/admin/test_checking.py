"""Damage is planted through the port, as a lost write or a bad restore would leave it."""

import asyncio
import json
import time
from functools import partial

import pytest
from msgspec.structs import replace

from mailstore.admin.checking.checker import Report, check
from mailstore.engines.port import Delete, DeleteRange, Level, Put
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.orders import Order, age_key, view_of
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import FIRST_OWN, INBOX, UNREAD
from mailstore.mail.storage import bodies, heads, ledger, rows
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.schema.tables.mail import (
    COLLECTION_INDEX,
    COLLECTIONS,
    HEADERS,
    LEDGER,
    MEMBERS,
    MESSAGES,
    RULERS,
    THREADS,
)
from tests.support.api import TINY, letter, new_account, problem_of
from tests.support.rigs import NEW_YEAR_2020, SORTS, at_servers, fill, quiet_site, through
from tests.support.servers import mailstore, serving
from tests.undelete.steps import erase_all

BY_DATE = view_of(INBOX, Order.DATE)
DAY = 24 * 3600


async def stored(store, table, *prefix):
    return await store.engine.slice(table, store.account, prefix, level=Level.QUORUM)


async def plant(store, write, partition=None):
    """A commit's stamp lets the write through on both engines, and it changes nothing else."""

    async def operation(plan):
        plan.write(write)

    if partition:
        await store.engine.write(partition, [write], level=Level.QUORUM)
    else:
        await commit(store, operation, bulk=True)


async def lose_a_row(table, prefix, index, store):
    row = (await stored(store, table, *prefix))[index]
    await plant(store, Delete(table, [row[: len(table.clustering)]]))


async def raise_a_number(table, prefix, column, store):
    row = list((await stored(store, table, *prefix))[0])
    row[table.columns.index(column)] += 3
    await plant(store, Put(table, [tuple(row)]))


async def add_an_index_row(number, store):
    view, generation, _, _ = (await stored(store, COLLECTION_INDEX, BY_DATE))[0]
    key = age_key(NEW_YEAR_2020 + 999 * DAY, number)
    await plant(store, Put(COLLECTION_INDEX, [(view, generation, key, True)]))


async def mark_a_member_read(store):
    thread = rows.thread_of((await stored(store, THREADS))[2])
    members = (replace(thread.members[0], seen=True), *thread.members[1:])
    await plant(store, Put(THREADS, [rows.thread_row(replace(thread, members=members))]))


async def inflate_usage(store):
    async def operation(plan):
        plan.head = replace(plan.head, usage=plan.head.usage + 1)

    await commit(store, operation)


BY_THREAD = view_of(INBOX, Order.CONVERSATION)
DAMAGE = {
    "lost index row": (partial(lose_a_row, COLLECTION_INDEX, [BY_DATE], 5), "inbox by date lacks"),
    "lost conversation": (partial(lose_a_row, COLLECTION_INDEX, [BY_THREAD], 1), "conversation"),
    "row of no message": (partial(add_an_index_row, 999), "belongs to no message"),
    "second row of a message": (partial(add_an_index_row, 3), "belongs to no message"),
    "wrong count": (partial(raise_a_number, COLLECTIONS, [], "unread"), "counts of inbox"),
    "wrong usage": (inflate_usage, "usage"),
    "wrong ruler": (partial(raise_a_number, RULERS, [BY_DATE], "live"), "ruler of inbox"),
    "wrong generation": (partial(raise_a_number, RULERS, [BY_DATE], "generation"), "inbox by date"),
    "lost first segment": (partial(lose_a_row, RULERS, [BY_DATE], 0), "first segment"),
    "lost later segment": (partial(lose_a_row, RULERS, [BY_DATE], 2), "ruler of inbox"),
    "lost set": (partial(lose_a_row, MEMBERS, [UNREAD], 0), "unread mail"),
    "lost thread": (partial(lose_a_row, THREADS, [], 2), "does not match its messages"),
    "wrong thread": (mark_a_member_read, "does not match its messages"),
}


@pytest.fixture
async def site(engine):
    async with quiet_site(engine, tuning=TINY) as site:
        yield site


async def everything(engine, me):
    """Through a worker that has nothing cached."""
    async with quiet_site(engine, tuning=TINY) as site:
        me = through(site, me)
        lists = [await me.walk(in_="inbox", sort=sort, limit=20) for sort in SORTS]
        middle = (await me.get("/v1/messages", in_="inbox", position=13, limit=3))["items"]
        return lists, middle, await me.walk("/v1/threads", in_="inbox"), await me.collections()


@pytest.mark.parametrize("kind", DAMAGE)
async def test_damage_is_found_and_mended(engine, site, me, kind):
    store, (damage, words) = site.store_of(me), DAMAGE[kind]
    await fill(store, 24, thread_size=3)
    truth = await everything(engine, me)
    await damage(store)
    damaged = await heads.current(store)

    found = await check(store)
    assert any(words in line for line in found.differences), found
    assert await heads.current(store) == damaged
    repaired = await check(store, repair=True)
    assert repaired.mended
    assert repaired.differences == []
    assert await everything(engine, me) == truth


async def test_lost_record_takes_its_rows_and_counts_with_it(engine, site, me):
    ids = await fill(site.store_of(me), 24, thread_size=3)
    await lose_a_row(HEADERS, [], 4, site.store_of(me))
    assert (await check(site.store_of(me))).differences
    assert (await check(site.store_of(me), repair=True)).differences == []
    lists, _, _, collections = await everything(engine, me)
    assert [item["id"] for item in lists[0]] == [id for id in ids[::-1] if id != ids[4]]
    assert collections["inbox"]["total"] == 23


@pytest.mark.parametrize("cell", ["summary", "traits", "filing"])
async def test_a_record_that_cannot_be_read_is_named_and_nothing_is_touched(site, me, cell):
    store = site.store_of(me)
    await fill(store, 3)
    whole = (await stored(store, HEADERS))[1]
    cells = {name: each for name, each in zip(HEADERS.columns, whole, strict=True) if name != cell}
    await plant(store, Delete(HEADERS, [whole[:1]]))
    await plant(store, Put(HEADERS, [tuple(cells.values())], tuple(cells)))
    for repair in (False, True):
        (difference,) = (await check(store, repair=repair)).differences
        assert difference.startswith("Row 2 of the account's headers is incomplete")
    await plant(store, Put(HEADERS, [whole]))
    assert await check(store) == Report()


async def test_lost_folder_comes_back_with_its_mail(site, me):
    folder = await me.make("folder", "Work")
    await me.add(letter(), folder=folder)
    await plant(site.store_of(me), Delete(COLLECTIONS, [(FIRST_OWN,)]))
    assert (await check(site.store_of(me), repair=True)).differences == []
    assert (await me.collections())[folder]["total"] == 1
    await me.patch(f"/v1/collections/{folder}", {"name": "Work"})


async def test_lost_body_is_named_and_stays_a_difference_until_its_message_goes(site, me):
    store, id = site.store_of(me), (await me.add(letter()))["id"]
    (record,) = map(rows.record_of, await stored(store, HEADERS))
    await plant(store, DeleteRange(MESSAGES), record.fixed.body.pack)
    for repair in (False, True):
        assert await check(store, repair=repair) == Report([f"the body of {id} is lost"])
    assert problem_of(await me.http.get(f"/v1/messages/{id}/raw")) == (404, "not_found")
    await me.delete(f"/v1/messages/{id}")
    assert await check(store, repair=True) == Report([], [f"the body of destroyed {id} is lost"])


async def age_every_pack(store, days):
    noted = int(time.time() - days * DAY)
    packs = [(MESSAGES.name, pack, noted) async for pack, _ in ledger.entries(store, MESSAGES)]
    await plant(store, Put(LEDGER, packs), store.account)


async def test_bodies_that_nothing_names_go_only_after_a_week(site, me):
    store, prepared = site.store_of(me), prepare_raw(letter("Stray"), received_at=0)
    _, *kept = await fill(store, 3)
    strays = await bodies.save(store, [prepared, prepared])
    strays.append(rows.record_of((await stored(store, HEADERS))[0]).fixed.body)
    await lose_a_row(HEADERS, [], 0, store)  # its pack holds the two others too

    await age_every_pack(store, 6.9)
    assert (await check(store, repair=True)).bodies_removed == 0
    await age_every_pack(store, 7.1)
    assert await check(store) == Report()
    assert all(await bodies.load_many(store, strays))
    assert (await check(store, repair=True)).bodies_removed == 3
    assert not any(await bodies.load_many(store, strays))
    assert len(await stored(store, LEDGER, MESSAGES.name)) == 1
    for id in kept:
        assert (await me.http.get(f"/v1/messages/{id}/raw")).is_success


async def test_erased_refused_and_repeated_mail_leaves_no_body(site):
    me = await site.person(quota=len(letter()) + 10)
    request = {"content": letter(), "headers": {"Idempotency-Key": "k"}}
    first, _ = [await me.http.post("/v1/messages", **request) for _ in range(2)]
    assert problem_of(await me.http.post("/v1/messages", content=letter())) == (507, "over_quota")
    await me.delete(f"/v1/messages/{first.json()['id']}")
    await erase_all(site.store_of(me))
    await site.worker.settle()
    assert await stored(site.store_of(me), LEDGER, MESSAGES.name) == []


@pytest.mark.slow
async def test_check_is_clean_and_repair_idle_while_another_process_works(store_url, engine):
    async with serving(store_url) as server, at_servers(engine, server) as (me,):
        store = AccountStore(Worker(engine), me.account.id)
        ids, changes = await fill(store, 500, thread_size=4), 0

        async def work():
            nonlocal changes
            while not checking.done():
                added = await me.add(letter("0 things", References=f"<{changes % 7}@example.org>"))
                move = {
                    "folder": ("archive", "inbox", "trash")[changes % 3],
                    "seen": changes % 2 > 0,
                }
                await me.post("/v1/batch", {"ids": ids[changes % 5 :: 20], "change": move})
                if changes % 2:
                    await me.delete(f"/v1/messages/{added['id']}")
                changes += 1

        async def keep_checking():
            reports = []
            while len(reports) < 4 or changes < 15:
                reports.append(await check(store, repair=len(reports) % 2 > 0))
            return reports

        checking = asyncio.create_task(keep_checking())
        await work()
        assert all(report == Report() for report in await checking), checking.result()


@pytest.mark.slow
async def test_command_names_damage_exits_with_1_and_repairs(store_url, engine):
    account, _ = await new_account(engine)
    store = AccountStore(Worker(engine), account.id)
    ids = await fill(store, 3)
    await lose_a_row(COLLECTION_INDEX, [BY_DATE], 0, store)
    run = partial(asyncio.to_thread, mailstore, "check", "--store", store_url, check=False)

    found = await run(account.address, "--json")
    (report,) = json.loads(found.stdout)["accounts"]
    assert (found.returncode, report["address"]) == (1, account.address)
    assert f"inbox by date lacks {ids[-1]}" in report["differences"]
    repaired = await run(account.address, "--repair")
    assert repaired.returncode == 0
    assert repaired.stdout.startswith(f"{account.address}: clean\n  mended: inbox by date lacks")
    assert await check(store) == Report()
    unknown = await run("nobody@example.com")
    assert (unknown.returncode, len(unknown.stderr.splitlines())) == (1, 1)
