"""A mailbox that never holds still is read from a mix of states. No older mail may fall out."""

import pytest

from mailstore.schema.tables.mail import COLLECTION_INDEX
from tests.support.api import letter
from tests.support.rigs import fill, quiet_site, through


class Overtaken:
    """Before each slice of a view, mail arrives that sorts among the oldest."""

    def __init__(self, engine, person):
        self._engine = engine
        self._person = person

    def __getattr__(self, name):
        return getattr(self._engine, name)

    async def slice(self, table, *args, **options):
        if table is COLLECTION_INDEX:
            await self._person.add(letter("Late"), received_at="2020-01-01T12:00:00Z")
        return await self._engine.slice(table, *args, **options)


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("limit", [8, 500])
async def test_list_keeps_its_old_mail_when_every_look_is_overtaken(engine, order, limit):
    async with quiet_site(engine) as writing:
        me = await writing.person()
        old = await fill(writing.store_of(me), 5)
        async with quiet_site(Overtaken(engine, me)) as reading:
            page = await through(reading, me).get("/v1/messages", order=order, limit=limit)
        rows = page["items"]
        assert len(rows) <= limit
        if page["next"]:
            rows += (await me.get("/v1/messages", order=order, cursor=page["next"]))["items"]
        found = [row["id"] for row in rows if row["subject"] != "Late"]
        assert found == (old if order == "asc" else old[::-1])
