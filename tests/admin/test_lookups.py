"""The tables that find a message, a thread or a collection by something other than its number."""

import pytest

from mailstore.schema.tables.writing import DRAFTS
from tests.admin.test_checking import stored
from tests.support.api import TINY
from tests.support.rigs import listed, quiet_site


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
