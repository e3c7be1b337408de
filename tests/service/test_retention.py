import asyncio
import time

import pytest

from loadtest.harness.filling import import_prepared
from mailstore.engines.connect import open_engine
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import INBOX, SPAM, TRASH, MessageState
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.service.bulk import retention
from mailstore.service.deferred import accepting
from tests.support.api import Person, letter, new_account, running_site
from tests.support.rigs import ids_of, listed
from tests.support.servers import eventually

DAY = 24 * 3600


async def test_mail_is_destroyed_by_how_long_it_has_been_in_trash_or_spam(site, me, monkeypatch):
    old = {"received_at": "2001-01-01T00:00:00Z"}
    kept, trashed, spam, restored, late = [(await me.add(letter(), **old))["id"] for _ in range(5)]
    now = time.time
    with monkeypatch.context() as a_month_ago:
        a_month_ago.setattr(time, "time", lambda: now() - 30.1 * DAY)
        for id, folder in (
            (kept, "archive"),
            (trashed, "trash"),
            (spam, "spam"),
            (restored, "spam"),
        ):
            await me.change(id, folder=folder)
        a_month_ago.setattr(time, "time", lambda: now() - 29.9 * DAY)
        await me.change(late, folder="trash")
    await me.change(restored, restore=True)
    await me.change(trashed, seen=True)

    await retention.purge(site.worker, 30, me.account.id)
    assert await listed(me, "all") == [restored, kept]
    assert await listed(me, "trash") == [late]
    assert await listed(me, "spam") == []


@pytest.mark.slow
async def test_server_empties_the_trash_in_its_round(own_store_url):
    engine = await open_engine(own_store_url)
    worker = Worker(engine)
    try:
        account, token = await new_account(engine)
        store = AccountStore(worker, account.id)
        for folder in (INBOX, TRASH):
            await accepting.add(
                store, prepare_raw(letter(), received_at=0), MessageState(folder), None
            )
        await asyncio.sleep(1)  # times are whole seconds
        async with running_site(engine, trash_days=0.5 / DAY) as site:
            me = Person(account, token, site.client(token))

            async def is_emptied():
                return not await listed(me, "trash")

            await eventually(is_emptied)
            assert len(await listed(me, "inbox")) == 1
    finally:
        await worker.close()


async def test_imported_trash_stays_until_its_owner_has_moved_it(site, me):
    store = site.store_of(me)
    found = [
        (prepare_raw(letter(f"Old {n}"), received_at=n), MessageState(folder))
        for n, folder in enumerate((TRASH, SPAM, INBOX))
    ]
    records = await import_prepared(store, found)
    trash, spam, binned = await ids_of(store, records)
    await me.change(binned, folder="trash")
    await me.change(trash, seen=True)
    await retention.purge(site.worker, 0, me.account.id)
    assert (await listed(me, "trash"), await listed(me, "spam")) == ([trash], [spam])
    assert (await me.get("/v1/collections"))["trash_days"] == 30
