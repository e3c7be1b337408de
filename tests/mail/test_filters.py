from functools import partial

import pytest
from msgspec.structs import replace

from mailstore.errors import TooLarge
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.filters import MAX_BYTES, Filters, Script
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.filters import load
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import filters
from tests.support.accounts import fresh_account


async def change(store, **fields):
    await commit(store, partial(filters.change, edit=lambda old: replace(old, **fields)))


async def test_a_change_holds_at_once_on_a_worker_that_has_the_old_filters_in_memory(engine):
    account = await fresh_account(engine)
    one, other = (AccountStore(Worker(engine), account.id) for _ in range(2))
    assert (await read(other, load))[0] == Filters()
    for blocked in (("a@example.org",), ("b@example.org",), ()):
        await change(one, blocked=blocked)
        assert (await read(other, load))[0] == Filters(blocked=blocked)


async def test_filters_that_one_commit_could_not_hold_are_refused(engine):
    store = AccountStore(Worker(engine), (await fresh_account(engine)).id)
    with pytest.raises(TooLarge, match="scripts and rules"):
        await change(store, scripts=(Script("huge", "#" * MAX_BYTES),))
    assert (await read(store, load))[0] == Filters()
