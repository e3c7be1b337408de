"""Sending as a mailbox that is shared with `me`."""

from mailstore.accounts import shares
from mailstore.accounts.shares import Rights
from tests.support.post import until


async def test_the_from_field_picks_the_mailbox_while_the_right_lasts(engine, site, app, me, relay):
    team = await site.person()
    support, mine = team.account.address, me.account.address
    await shares.grant(engine, team.account, me.account, Rights.SEND)
    await app.send(app.letter("As", sender=support), sender=support)
    await app.send(app.letter("For", sender=support, Sender=mine))
    await app.send(app.letter("Receipt", sender=support), sender="")
    await app.send(app.letter("Mine"))
    sent = {item["subject"]: item["sent_by"] for item in await team.walk(in_="sent")}
    assert sent == {"As": mine, "For": mine, "Receipt": mine}
    assert [item["subject"] for item in await me.walk(in_="sent")] == ["Mine"]
    await until(lambda: len(relay.received) == 4)

    stranger = (await site.person()).account.address
    assert (await app.offer(app.letter(sender=support, Sender=stranger)))[:3] == "550"

    await app.begin(sender=support)
    await shares.grant(engine, team.account, me.account, Rights.ORGANISE)
    app.client.writer.write(app.letter(sender=support) + b".\r\n")
    assert (await app.client.line())[:3] == "550"
    assert (await app.client.ask(f"MAIL FROM:<{support}>"))[:3] == "550"
    await app.send(app.letter("Mine again"))
    assert len(await team.walk(in_="sent")) == 3
