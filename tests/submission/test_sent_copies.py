import time
from email.utils import formatdate

import pytest
from pyroaring import BitMap

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from mailstore.mail.model.values import SENT
from mailstore.service.by_uid import folder_reads
from mailstore.service.sign_in import mail_apps
from tests.submission.apps import GRACE, raws, signed_in
from tests.support.imap import Client
from tests.support.servers import eventually
from tests.support.stores import embedded_only

ID = {"Message_ID": "<1@app.test>"}


@pytest.fixture
async def append(site, ports, me):
    """Appends to Sent, and insists that the UID in the answer names those bytes."""

    async def append(raw, person=me, secret=None, received=""):
        imap, address = await Client.connect(ports.imap), person.account.address
        await imap.ok(f'LOGIN {address} "{secret or person.token}"')
        uid = await imap.append(raw, "Sent", f"(\\Seen) {received}")
        await imap.close()
        access = await mail_apps.with_password(
            site.service, address, person.token, protocol="imap", client="::1"
        )
        [entry] = await folder_reads.entries(access, SENT, BitMap([uid]))
        stored = await person.http.get(f"/v1/messages/{access.ids.message(entry.number)}/raw")
        assert stored.content == raw

    return append


async def statuses(me):
    return [one.get("delivery", {}).get("status") for one in await me.walk(in_="sent")]


@pytest.mark.parametrize("appends_first", [False, True])
async def test_apps_own_copy_is_the_only_one_and_has_the_state(site, ports, append, appends_first):
    date = {"Date": formatdate()}
    for submitted, own in [
        (ID | date, ID | date),
        (ID | date, ID | date | {"Bcc": "bo@x.test", "X_Mozilla_Status": "0001"}),
        (ID | date, date),
        (date, ID | date),
        ({}, {}),
        (ID | date, ID | {"Date": formatdate(time.time() + 2), "body": "Encrypted to oneself."}),
    ]:
        async with signed_in(ports.submission, me := await site.person()) as app:
            if appends_first:
                await append(app.letter(**own), me)
            task = await app.send(app.letter(**submitted), GRACE, "bo@x.test")
            if not appends_first:
                await append(app.letter(**own), me)
        await me.finished(task)
        assert await raws(me, "sent") == [app.letter(**own)]
        assert await statuses(me) == ["sent"]


async def test_state_follows_the_copy_that_took_the_place(me, app, append, relay):
    async def is_delayed():
        return await statuses(me) == ["delayed"]

    relay.refusals[GRACE] = "450 Later"
    task = await app.send(app.letter(**ID))
    await eventually(is_delayed)
    await append(app.letter(**ID))
    assert await is_delayed()
    relay.refusals[GRACE] = "550 Never"
    await me.finished(task)
    assert await statuses(me) == ["failed"]


@embedded_only
async def test_old_mail_that_looks_alike_takes_nothings_place(me, app, append):
    await me.finished(await app.send(app.letter(Date=formatdate(), **ID)))
    await append(app.letter(Date=formatdate(), Message_ID="<2@app.test>"))
    await append(app.letter(Date="Mon, 1 Jan 2024 10:00:00 +0000"))
    await append(app.letter(Date="Mon, 1 Jan 2024 10:00:00 +0000", **ID))
    await append(app.letter(), received='"01-Jan-2024 10:00:00 +0000"')
    await append(app.letter("Another", **ID))
    assert len(await raws(me, "sent")) == 6


@embedded_only
async def test_each_copy_pairs_once(me, app, append):
    tasks = [await app.send(app.letter()) for _ in range(2)]
    for _ in range(3):
        await append(app.letter())
    for task in tasks:
        await me.finished(task)
    assert sorted(await statuses(me), key=str) == [None, "sent", "sent"]


@embedded_only
async def test_token_that_may_not_destroy_cannot_rewrite_what_was_sent(me, app, append, engine):
    secret, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ, Scope.INSERT])
    await app.send(app.letter(**ID))
    await append(app.letter(body="Something else.", **ID), secret=secret)
    assert len(await raws(me, "sent")) == 2


@embedded_only
async def test_copy_needs_room_only_once(site, ports, append):
    async with signed_in(ports.submission, me := await site.person(quota=1500)) as app:
        await app.send(raw := app.letter(body="x" * 900))
        await append(raw, me)
    assert await raws(me, "sent") == [raw]


@pytest.mark.parametrize("verb", ["MOVE", "COPY"])
@pytest.mark.parametrize("files_first", [False, True])
async def test_draft_that_is_filed_in_sent_is_the_only_copy(me, app, ports, verb, files_first):
    imap = await Client.connect(ports.imap)
    await imap.ok(f'LOGIN {me.account.address} "{me.token}"')
    await imap.append(earlier := app.letter(body="Half of it", **ID), "Drafts", "(\\Draft)")
    await imap.append(raw := app.letter(**ID, X_Draft="yes"), "Drafts", "(\\Draft)")
    await imap.ok("SELECT Drafts")
    if files_first:
        await imap.ok(f"{verb} 2 Sent")
    await me.finished(await app.send(app.letter(**ID)))
    if not files_first:
        await imap.ok(f"{verb} 1:2 Sent")
    await imap.close()
    assert set(await raws(me, "sent")) == ({raw} if files_first else {raw, earlier})
    assert (await statuses(me)).count("sent") == 1
