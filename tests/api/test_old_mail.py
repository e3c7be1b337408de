"""Adding mail that is no delivery."""

from mailstore.mail.commit.committer import committer_of
from tests.support.api import letter
from tests.support.stores import embedded_only


async def test_old_mail_is_created_but_not_delivered(site, me):
    told, state = [], (await me.get("/v1/collections"))["state"]

    def hook(plan, record):
        if plan.store.account == me.account.id:
            told.append(plan.ids.message(record.number))

    committer_of(site.worker).delivery_hooks.append(hook)
    old, new = await me.add(letter("Old"), delivered=False), await me.add(letter("New"))
    changes = await me.get("/v1/changes", since=state)
    assert set(changes["messages"]["created"]) == {old["id"], new["id"]}
    assert set(changes["delivered"]) == set(told) == {new["id"]}


@embedded_only
async def test_old_mail_is_dated_by_its_header_but_never_in_the_future(me):
    async def year(headers, **params):
        return int((await me.add(letter(**headers), **params))["received_at"][:4])

    sent = {"Date": "1 Jan 2001 09:00:00 +0000"}
    received = sent | {"Received": "by mx.test; 1 Jan 2002 09:00:00 +0000"}
    assert await year(sent, delivered=False) == 2001
    assert await year(received, delivered=False) == 2002
    assert await year(received, delivered=False, received_at="2003-01-01T09:00:00Z") == 2003
    assert 2003 < await year({"Date": "1 Jan 2099 09:00:00 +0000"}, delivered=False) < 2099
    assert await year(sent) > 2003
