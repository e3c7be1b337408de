"""The operator's list of accounts: what a page costs, and that it is right after any crash."""

import asyncio
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from mailstore.accounts import directory, index, lifecycle, tallies
from mailstore.engines.connect import open_engine
from mailstore.errors import Conflict, StoreError
from mailstore.service.admin import admins
from mailstore.service.admin.administration import list_accounts
from tests.support.accounts import fresh_account, fresh_address
from tests.support.api import running_site
from tests.support.faults import FaultyEngine


class Counting(FaultyEngine):
    """Counts the rows that are read."""

    def __init__(self, engine):
        super().__init__(engine)
        self.rows = Counter()

    async def get(self, table, *args, **options):
        self.rows[table.name] += 1
        return await self.engine.get(table, *args, **options)

    async def slice(self, table, *args, **options):
        rows = await self.engine.slice(table, *args, **options)
        self.rows[table.name] += len(rows)
        return rows

    async def scan(self, table, **options):
        async for row in self.engine.scan(table, **options):
            self.rows[table.name] += 1
            yield row


@pytest.fixture
async def engine(own_store_url):
    engine = await open_engine(own_store_url)
    yield engine
    await engine.close()


async def assert_listed_rightly(engine):
    truth = await directory.all_accounts(engine)
    assert (await tallies.total(engine)).accounts == len(truth)
    assert await index.accounts_after(engine, "", len(truth) + 1) == truth


async def unannounced(engine, monkeypatch, accounts):
    """As 0.1.0 makes them."""

    async def nothing(*_):
        pass

    with monkeypatch.context() as patch:
        patch.setattr(index, "add", nothing)
        patch.setattr(tallies, "announce", nothing)
        return [await fresh_account(engine) for _ in range(accounts)]


async def test_a_page_reads_its_own_rows_and_the_tallies(engine):
    made = [await fresh_account(engine) for _ in range(60)]
    counting, seen, after = Counting(engine), [], ""
    await tallies.total(engine)
    async with running_site(counting, admin_token="token") as site:
        operator = await admins.with_token(site.service, "token", client="::1")
        while after is not None:
            counting.rows.clear()
            page = await list_accounts(operator, after, 5)
            assert counting.rows["account_index"] <= 6
            assert counting.rows["account_tallies"] == 16
            assert counting.rows["accounts"] <= 6 + 16
            assert page.total == 60
            seen, after = seen + [item.account for item in page.items], page.next
    assert seen == sorted(made, key=lambda account: account.address)


async def test_a_store_from_before_the_index_gains_it(engine, monkeypatch):
    old = await unannounced(engine, monkeypatch, 12)
    await asyncio.gather(
        lifecycle.end(engine, old[0].id),
        tallies.total(engine),
        *(fresh_account(engine) for _ in range(8)),
    )
    await assert_listed_rightly(engine)


async def test_accounts_that_an_older_server_made_are_taken_in_after_a_day(engine, monkeypatch):
    await fresh_account(engine)
    assert await tallies.total(engine) == (1, False)
    await unannounced(engine, monkeypatch, 2)
    monkeypatch.setattr(tallies, "DAY", -1)
    async with running_site(engine, admin_token="token") as site:
        await list_accounts(await admins.with_token(site.service, "token", client="::1"), "", 5)
        await site.worker.settle()
    await assert_listed_rightly(engine)


@pytest.mark.parametrize("after", [False, True])
async def test_the_list_is_right_wherever_making_or_ending_stops(engine, after):
    await tallies.total(engine)
    for step in count():
        account_id = f"{step:032x}"  # all in one tally, where each settles the last
        address, faulty = fresh_address(), FaultyEngine(engine)
        faulty.fail(step, after=after, times=100)
        with suppress(StoreError):
            account = await lifecycle.create(faulty, address, id=account_id)
            await lifecycle.end(faulty, account.id)
            await lifecycle.erase(faulty, account.id)
        await assert_listed_rightly(engine)
        if not faulty.failed:
            break
        await lifecycle.end(engine, account_id)
    assert step > 10


async def test_entries_of_those_who_lost_an_address_hide_no_account(engine):
    account = await lifecycle.create(engine, "b@example.com")
    with pytest.raises(Conflict):
        await lifecycle.create(engine, account.address)
    await index.add(engine, [("a@example.com", "0" * 32), (account.address, "0" * 32)])
    assert await index.accounts_after(engine, "", 1) == [account]
    await assert_listed_rightly(engine)
