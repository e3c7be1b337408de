"""The indexing of other accounts never keeps a search waiting."""

import asyncio

from mailstore.search.indexing import building
from tests.search.conftest import found
from tests.support.api import letter
from tests.support.servers import eventually


async def test_a_search_gets_its_index_while_other_accounts_hold_every_turn(site, me, monkeypatch):
    site.worker.listeners.remove(site.indexer.hear)
    others = [await site.person() for _ in range(3)]
    for person in (*others, me):
        for number in range(8):
            await person.add(letter(f"Common {number}"))
    build, held = building.build, []

    async def stalling(store, *args):
        if store.account != me.account.id:
            held.append(store.account)
            await asyncio.Event().wait()
        return await build(store, *args)

    async def turns_are_taken():
        return len(held) >= 2

    monkeypatch.setattr(building, "build", stalling)
    for person in others:
        site.indexer.wake(person.account.id)
    await eventually(turns_are_taken)
    assert len(await found(me, "common")) == 8
    assert len(held) == 2
