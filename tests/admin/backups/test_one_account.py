import pytest

from mailstore.accounts import directory, lifecycle
from mailstore.errors import Conflict, InvalidRequest, NotFound, OverQuota
from mailstore.mail.storage import heads
from mailstore.service import removal
from tests.admin.backups.conftest import (
    Backups,
    damage,
    destroyed_subjects,
    mail_of,
    signed_in,
    worker_on,
)
from tests.submission import apps
from tests.support.accounts import PASSWORD
from tests.support.api import letter, running_site
from tests.support.imap import Client
from tests.support.later import scheduled, snoozed
from tests.support.rigs import quiet_site
from tests.support.servers import free_port


async def destroy(person, *messages):
    for message in messages:
        await person.delete(f"/v1/messages/{message['id']}")


async def places(person):
    return [(subject, *paths) for subject, paths, _, _ in await mail_of(person)]


async def test_only_what_the_account_lacks_is_added(own_store_url, tmp_path):
    async with worker_on(own_store_url) as worker, quiet_site(worker.engine) as site:
        me, backups = await site.person(), Backups(worker, tmp_path / "backups")
        work, urgent = await me.make("folder", "Work"), await me.make("tag", "urgent")
        lost, moved, again = [await me.add(letter(name), folder=work) for name in "abc"]
        await me.change(lost["id"], add_tags=[urgent], starred=True, seen=True)
        [(_, _, *as_it_was), *_] = await mail_of(me)
        await backups.take()
        await destroy(me, lost, again)
        await me.change(moved["id"], folder="trash", starred=True)
        await me.add(letter("c"), folder="archive")
        await me.add(letter("d"))
        await me.patch(f"/v1/collections/{work}", {"name": "Office"})
        others = await mail_of(me)

        added = await backups.give_back(me)
        assert (added.messages, added.already_there, added.made) == (1, 2, [])
        assert await mail_of(me) == [("a", ["Office", "urgent"], *as_it_was), *others]
        assert await destroyed_subjects(me) == ["c"]
        [back] = await me.walk(in_=work)
        await me.change(back["id"], folder="inbox")
        assert (await backups.give_back(me)).messages == 0


async def test_a_snooze_goes_on_and_scheduled_mail_comes_back_as_a_draft(me, backups):
    asleep, waiting = await snoozed(me), await scheduled(me)
    [before] = await me.walk("/v1/snoozed")
    await backups.take()
    await destroy(me, {"id": asleep}, waiting)
    await backups.give_back(me)
    [again] = await me.walk("/v1/snoozed")
    assert again["snoozed_until"] == before["snoozed_until"]
    assert await me.walk("/v1/scheduled") == []
    assert [draft["subject"] for draft in await me.walk(in_="drafts")] == ["Plans"]


async def test_a_folder_comes_back_with_its_subfolders_and_tags(site, me, backups, command):
    work, urgent = await me.make("folder", "Work"), await me.make("tag", "urgent")
    plans, empty = await me.make("folder", "Plans", work), await me.make("folder", "Empty", work)
    mail = [
        await me.add(letter(n), folder=f)
        for n, f in zip("abc", (work, plans, "inbox"), strict=True)
    ]
    await me.change(mail[1]["id"], add_tags=[urgent])
    name = (await backups.take()).name
    await destroy(me, *mail)
    for collection in (plans, empty, work, urgent):
        await me.delete(f"/v1/collections/{collection}")
    await backups.take()
    restore = ("restore", backups.top, me.account.address, "--folder", "work", "--from", name)

    head = await heads.current(site.store_of(me))
    _, rehearsed = await command(*restore, "--dry-run")
    assert await heads.current(site.store_of(me)) == head
    assert rehearsed.splitlines() == [
        *(f"Would make {path}" for path in ("Work", "urgent", "Work/Plans", "Work/Empty")),
        f"Would add 2 messages to {me.account.address} from {name}; 0 already there",
    ]
    done = rehearsed.replace("Would make", "Made").replace("Would add", "Added")
    assert await command(*restore) == (0, done)
    assert await places(me) == [("a", "Work"), ("b", "Work/Plans", "urgent")]
    assert (await command(*restore))[1].startswith("Added 0 messages")


async def test_copies_are_counted(me, backups):
    copies = [await me.add(letter(), folder=folder) for folder in ("inbox", "inbox", "archive")]
    await me.add(letter(), folder="sent")
    await backups.take()
    before = await places(me)
    await destroy(me, *copies)
    added = [
        (await backups.give_back(me, folder=name)).messages for name in ("Archive", "Inbox", None)
    ]
    assert (added, await places(me)) == ([1, 2, 0], before)


async def test_a_removed_account_is_made_again_as_often_as_it_is_removed(site, backups):
    engine, ada = site.worker.engine, await site.person(password=PASSWORD, name="Ada", quota=10**6)
    for alias in ("kept@example.com", "taken@example.com"):
        await lifecycle.add_alias(engine, ada.account.id, alias)
    await ada.add(letter(), folder=await ada.make("folder", "Work"), seen=True)
    mail = await mail_of(ada)
    await backups.take()
    for turn in range(2):
        await removal.remove(site.worker, ada.account.id, grace=0)
        if not turn:
            await site.person("taken@example.com")
        rehearsed = await backups.give_back(ada, dry_run=True)
        assert (rehearsed.made_account, rehearsed.messages, rehearsed.made) == (True, 1, ["Work"])
        assert await directory.holder(engine, ada.account.address) is None
        [fault] = (await backups.give_back(ada)).faults
        assert "taken@example.com" in fault
        ada = await signed_in(site, await directory.find(engine, "kept@example.com"))
        assert (ada.account.name, ada.account.quota, await mail_of(ada)) == ("Ada", 10**6, mail)
        assert (await backups.give_back(ada)).messages == 0
    await ada.post("/v1/sessions", {"address": ada.account.address, "password": PASSWORD})


async def test_a_new_holder_of_the_address_gets_the_mail_only_when_named(site, me, backups):
    await me.add(letter(), folder=await me.make("folder", "Work"))
    await backups.take()
    await removal.remove(site.worker, me.account.id, grace=0)
    other = await site.person(me.account.address)
    await other.make("folder", "Private")
    with pytest.raises(Conflict, match="belongs to another account"):
        await backups.give_back(me)
    assert await places(other) == []
    await backups.give_back(me, into=other.account.address)
    assert await places(other) == [("Hello", "Work")]


async def test_what_cannot_be_restored_is_said(site, me, backups):
    for parent in ("inbox", "archive"):
        await me.make("folder", "Old", parent)
    mail = [await me.add(letter(name)) for name in "ab"]
    await backups.take()
    await destroy(me, *mail)
    with pytest.raises(NotFound, match="has no account"):
        await backups.give_back(await site.person())
    with pytest.raises(NotFound, match="no folder 'Wrok'"):
        await backups.give_back(me, folder="Wrok")
    with pytest.raises(InvalidRequest, match="Inbox/Old or Archive/Old"):
        await backups.give_back(me, folder="Old")
    await lifecycle.update(site.worker.engine, me.account.id, quota=100)
    with pytest.raises(OverQuota, match="No mail was restored"):
        await backups.give_back(me)

    await lifecycle.update(site.worker.engine, me.account.id, quota=None)
    damage(min(backups.files("accounts/*/bodies/*/*")))
    added = await backups.give_back(me)
    assert (added.messages, len(added.faults), len(await places(me))) == (1, 1, 1)


async def test_mail_that_was_lost_twice_is_not_left_to_be_undeleted_as_well(me, backups):
    first = await me.add(letter("a"))
    await backups.take()
    await destroy(me, first)
    await me.post(f"/v1/destroyed/{first['id']}/undelete", None)
    for _ in ("undeleted", "restored"):
        await destroy(me, *await me.walk(in_="inbox"))
        assert (await backups.give_back(me)).messages == 1
        assert await destroyed_subjects(me) == []


async def test_a_draft_that_was_saved_again_or_sent_does_not_come_back(me, backups):
    drafts = [await me.add(letter(name), folder="drafts") for name in ("edited", "lost", "sent")]
    await backups.take()
    await destroy(me, *drafts)
    await me.add(letter("edited") + b"More.", folder="drafts")
    await me.add(letter("sent") + b"The end.", folder="sent")
    assert (await backups.give_back(me)).messages == 1
    assert await places(me) == [("edited", "Drafts"), ("lost", "Drafts"), ("sent", "Sent")]


async def test_the_servers_copy_in_sent_stays_away_once_the_app_has_its_own(tmp_path):
    ports = {"imap": free_port(), "submission": free_port()}
    listeners = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    async with (
        worker_on(tmp_path / "live") as worker,
        running_site(worker.engine, **listeners) as site,
        apps.signed_in(ports["submission"], me := await site.person()) as app,
    ):
        backups = Backups(worker, tmp_path / "backups")
        headers = {"Message_ID": "<1@app.test>", "Date": "Tue, 12 Mar 2024 12:00:00 +0000"}
        await app.send(app.letter(**headers), me.account.address)
        await backups.take()
        imap = await Client.connect(ports["imap"])
        await imap.ok(f'LOGIN {me.account.address} "{me.token}"')
        await imap.append(own := app.letter(**headers, X_Mozilla_Status="0001"), "Sent")
        await imap.close()
        await backups.give_back(me, folder="Sent")
        assert await apps.raws(me, "sent") == [own]
