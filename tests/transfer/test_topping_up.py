"""A second import of a source that has changed, into an account that has changed too."""

import asyncio
import shutil

import pytest
from pyroaring import BitMap

from mailstore.admin.checking.checker import Report, check
from mailstore.engines.port import Put
from mailstore.errors import Unavailable
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.model.values import ARCHIVE, INBOX, MessageState
from mailstore.mail.storage import bodies
from mailstore.mail.writes import intake, messages
from mailstore.schema.tables.origins import ORIGINS
from mailstore.service.by_uid import folder_writes
from mailstore.transfer.inbound.importing import Mode
from tests.admin.test_checking import plant, stored
from tests.support.api import letter
from tests.support.stores import embedded_only
from tests.transfer.accounts import import_paths, paths, summaries
from tests.transfer.mailboxes import mail, mbox, tags, tree
from tests.transfer.servers import Server

both_modes = pytest.mark.parametrize("mode", [Mode.TOP_UP, Mode.MIRROR])


async def listing(person):
    """Each message as `Folder subject`, and then its flags and tags."""
    folders, names = await paths(person, "folder"), await paths(person, "tag")
    return sorted(
        " ".join(
            ["/".join(folders[item["folder"]]), item["subject"]]
            + [flag for flag in ("seen", "starred", "answered") if item[flag]]
            + sorted(names[tag][-1] for tag in item["tags"])
        )
        for item in await summaries(person)
    )


async def id_of(person, subject):
    return next(item["id"] for item in await summaries(person) if item["subject"] == subject)


async def collection(person, name):
    found = (id for id, each in (await person.collections()).items() if each["name"] == name)
    return next(found, None)


async def destroy(site, person, *uids):
    await folder_writes.destroy(await site.access_of(person), INBOX, BitMap(uids))


def takeout(top, **labels):
    each = (mail(s, f"X-GM-THRID: {ord(s)}", f"X-Gmail-Labels: {to}") for s, to in labels.items())
    return tree(top, {"All.mbox": mbox(*each)})


async def test_a_top_up_fetches_only_new_mail_and_undoes_nothing(site, me, server, bring):
    server.add("Inbox", "a", "b", "c", "d")
    server.add("Work", "e", seen=True, tags=tags("Old"))
    await bring(server)
    await me.change(await id_of(me, "a"), folder="archive", starred=True)
    await me.change(await id_of(me, "e"), seen=False)
    await destroy(site, me, 2)
    for old, new in (("Work", "Job"), ("Old", "Older")):
        await me.patch(f"/v1/collections/{await collection(me, old)}", {"name": new})
    server.mark("Inbox", 1, seen=True)
    server.mark("Work", 1, answered=True)
    server.remove("Inbox", 4)
    server.add("Work", "f", tags=tags("Old"))
    server.add("Work/Plans", "g")
    server.fetched()

    tally = await bring(server)
    assert server.fetched() == ["f", "g"]
    assert (tally.added, tally.already_there, tally.updated, tally.deleted) == (2, 4, 2, 0)
    assert await listing(me) == [
        "Archive a seen starred",
        "Inbox c",
        "Inbox d",
        "Job e answered Older",
        "Job f Older",
        "Job/Plans g",
    ]
    assert await collection(me, "Work") is None
    assert await check(site.store_of(me)) == Report()


async def test_a_mirror_follows_what_a_top_up_has_left(site, me, server, bring):
    server.add("Inbox", "a", "b", "c", seen=True, tags=tags("Old"))
    server.add("Work", "d")
    server.add("Gone", "e")
    await bring(server)
    await me.add(letter("own"))
    await me.change(await id_of(me, "c"), starred=True)
    server.move("Inbox", 1, "Work")
    server.remove("Inbox", 2)
    server.mark("Inbox", 3, seen=False, tags=())
    server.rename("Work", "Job")
    del server.folders["Gone"]
    before = await listing(me)
    server.fetched()

    assert (await bring(server)).added == 0
    assert (await listing(me), server.fetched()) == (before, ["a"])
    tally = await bring(server, mode=Mode.MIRROR)
    assert (tally.added, tally.moved, tally.updated, tally.deleted) == (0, 1, 1, 2)
    assert tally.renumbered == 1
    assert await listing(me) == ["Inbox c starred", "Inbox own", "Job a", "Job d"]
    assert (await collection(me, "Gone"), server.fetched()) == (None, [])
    assert await check(site.store_of(me)) == Report()


@embedded_only
async def test_a_copy_at_the_source_is_no_move(me, server, bring):
    server.add("Early")
    server.add("Inbox", "a", "a")
    await bring(server)
    server.add("Early", "a")
    server.add("Inbox", "a")
    await bring(server, mode=Mode.MIRROR)
    assert await listing(me) == ["Early a", "Inbox a", "Inbox a", "Inbox a"]


@embedded_only
async def test_new_uids_at_the_source_double_nothing(me, server, bring):
    server.add("Inbox", "a", "b")
    await bring(server)
    server.folders.clear()
    server.add("Work", "a")
    server.add("Inbox", "b", "a")
    tally = await bring(server, mode=Mode.MIRROR)
    assert (await listing(me), tally.moved) == (["Inbox a", "Inbox b", "Work a"], 0)


@embedded_only
@pytest.mark.parametrize("fault", ["refused", "cut off", "empty"])
async def test_a_mirror_deletes_nothing_unless_it_has_seen_all(me, server, bring, notices, fault):
    server.add("Inbox", "a")
    server.add("Work", "b")
    await bring(server)
    server.remove("Inbox", 1)
    server.folders["Work"].fault = fault
    if fault == "empty":
        server.folders.clear()
    if fault == "cut off":
        with pytest.raises(Unavailable):
            await bring(server, mode=Mode.MIRROR)
    else:
        await bring(server, mode=Mode.MIRROR)
        assert notices[-1].startswith("Nothing was deleted")
    assert await listing(me) == ["Inbox a", "Work b"]


@embedded_only
async def test_a_mirror_leaves_the_mail_of_other_sources(me, server, bring, tmp_path):
    other = Server(tmp_path / "other")
    other.add("Inbox", "x", "y", "both")
    server.add("Inbox", "a", "both")
    await bring(other)
    await bring(server)
    server.folders["Inbox"].messages.clear()
    await bring(server, mode=Mode.MIRROR)
    assert await listing(me) == ["Inbox both", "Inbox x", "Inbox y"]


@embedded_only
async def test_a_deleted_folder_comes_back_only_for_new_mail(me, server, bring):
    server.add("Work")
    server.add("Inbox", "a")
    await bring(server)
    await me.http.delete(f"/v1/collections/{await collection(me, 'Work')}")
    await bring(server)
    assert await collection(me, "Work") is None
    server.add("Work", "b")
    await bring(server)
    assert await listing(me) == ["Inbox a", "Work b"]


@embedded_only
async def test_restoring_adds_what_the_account_lacks_however_it_came(site, me, bring, tmp_path):
    top = tree(tmp_path / "mail", {"Inbox": mbox(mail("a"), mail("b"))})
    await bring(top)
    await destroy(site, me, 1)
    await me.add(mail("c"), folder="archive")
    tree(top, {"Inbox": mbox(mail("a"), mail("b", "Status: RO"), mail("c"))})
    assert (await bring(top, mode=Mode.RESTORE)).added == 1
    assert await listing(me) == ["Archive c", "Inbox a", "Inbox b"]


@embedded_only
@both_modes
async def test_a_later_takeout_with_other_labels_doubles_nothing(me, bring, tmp_path, mode):
    await bring(takeout(tmp_path / "may", a="Inbox,Unread", b="Inbox,Old"))
    await bring(takeout(tmp_path / "june", a="Archived,New", b="Inbox", c="Sent"), mode=mode)
    kept = ["Inbox a seen New", "Inbox b seen Old"]
    followed = ["Archive a seen New", "Inbox b seen"]
    assert await listing(me) == [*(followed if mode is Mode.MIRROR else kept), "Sent c seen"]


@embedded_only
@both_modes
async def test_a_newer_copy_of_files_is_known_under_any_name(me, bring, tmp_path, mode):
    files = {"Inbox": mbox(mail("a"), mail("b")), "Work": mbox(mail("c"))}
    await bring(tree(tmp_path / "old", files))
    files = {"Inbox": mbox(mail("a", "Status: RO")), "Job": mbox(*map(mail, "bcd"))}
    await bring(tree(tmp_path / "new", files), mode=mode)
    kept, followed = ["Inbox b", "Work c", "Work d"], ["Job b", "Job c", "Job d"]
    assert await listing(me) == ["Inbox a seen", *(followed if mode is Mode.MIRROR else kept)]


@embedded_only
async def test_a_mirror_of_one_part_deletes_nothing_of_the_others(me, bring, notices, tmp_path):
    whole = tree(tmp_path / "whole", {"Inbox": mbox(mail("a"), mail("b")), "Work": mbox(mail("c"))})
    await bring(whole)
    part = shutil.copytree(whole, tmp_path / "part", ignore=shutil.ignore_patterns("Work"))
    await bring(part, mode=Mode.MIRROR)
    assert notices[0].endswith("came from another path or server (1 in all).")
    assert await listing(me) == ["Inbox a", "Inbox b", "Work c"]


async def test_mail_that_format_1_imported_is_known_by_its_fingerprint(site, me, bring, tmp_path):
    labelled = mail("c", "X-GM-THRID: 99", "X-Gmail-Labels: Inbox")
    store = site.store_of(me)
    for raw, folder in ((mail("a"), INBOX), (mail("b"), ARCHIVE), (labelled, INBOX)):
        prepared, state = prepare_raw(raw, received_at=0), MessageState(folder)
        [body] = await bodies.save(store, [prepared])
        old = messages.Stored(prepared, body, state, intake.fingerprint_of(prepared, state))
        await commit(store, lambda plan, old=old: messages.add(plan, old, quota=None))
    await me.change(await id_of(me, "a"), folder="trash")
    top = tree(takeout(tmp_path / "mail", c="Archived"), {"Inbox": mbox(mail("a"), mail("b"))})
    for _ in range(2):
        assert (await bring(top)).already_there == 3
    assert await listing(me) == ["Archive b", "Inbox c", "Trash a"]


@embedded_only
async def test_two_runs_at_once_add_each_message_once(site, me, tmp_path):
    top = tree(tmp_path / "mail", {"Inbox": mbox(mail("a"), mail("a"), mail("b"))})
    await asyncio.gather(import_paths(site, me, top), import_paths(site, me, top))
    assert await listing(me) == ["Inbox a", "Inbox a", "Inbox b"]


async def test_damaged_origins_are_found_and_their_mail_is_not_doubled(site, me, server, bring):
    server.add("Inbox", "a")
    await bring(server)
    store = site.store_of(me)
    rows = await stored(store, ORIGINS)
    await plant(store, Put(ORIGINS, [(*row[:-1], b"\xc1") for row in rows]))
    assert (await check(store, repair=True)).mended == ["origins has a damaged row"] * len(rows)
    assert (await bring(server)).added == 0
