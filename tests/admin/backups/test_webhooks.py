from mailstore.accounts import directory, tokens
from mailstore.service import removal


async def test_a_removed_accounts_webhooks_come_back_switched_off(site, me, backups):
    engine, wish = site.worker.engine, {"url": "https://localhost/", "enabled": False}
    hook = await me.post("/v1/webhooks", wish)
    del hook["secret"]
    await backups.take()
    await removal.remove(site.worker, me.account.id, grace=0)
    await backups.give_back(me)
    account = await directory.find(engine, me.account.address)
    session, _ = await tokens.open_session(engine, account, name="", client="::1")
    assert (await site.client(session).get("/v1/webhooks")).json() == {"items": [hook]}
