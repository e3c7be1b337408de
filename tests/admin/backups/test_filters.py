from functools import partial

from mailstore.accounts import directory
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import Filters, Named, Rule, Script
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.filters import load
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import filters
from mailstore.service import removal


async def filters_for(store):
    """A rule that names the account's folder and its tag, by their numbers there."""
    every, _ = await read(store, all_collections)
    work, urgent = (next(c.number for c in every if c.name == name) for name in ("Work", "urgent"))
    named = (Named("urgent", True, (urgent,)),)
    rule = Rule(id="r", query="label:urgent", named=named, folder=work, tags=(urgent,))
    return Filters(scripts=(Script("main", "keep;"),), active="main", rules=(rule,))


async def test_a_removed_account_gets_back_its_filters_for_its_new_folders(site, me, backups):
    await me.delete(f"/v1/collections/{await me.make('folder', 'Shifts the numbers')}")
    await me.make("folder", "Work")
    await me.make("tag", "urgent")
    then = await filters_for(site.store_of(me))
    await commit(site.store_of(me), partial(filters.change, edit=lambda _: then))
    await backups.take()
    await removal.remove(site.worker, me.account.id, grace=0)

    await backups.give_back(me)
    again = await directory.find(site.worker.engine, me.account.address)
    store = AccountStore(site.worker, again.id)
    assert (await read(store, load))[0] == await filters_for(store) != then
