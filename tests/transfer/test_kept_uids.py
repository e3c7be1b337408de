"""Apps that have synced with the old server download nothing again, and are never misled."""

import pytest

from mailstore.admin.checking.checker import Report, check
from mailstore.errors import OverQuota
from mailstore.mail.model.values import INBOX
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.by_uid import folder_reads
from mailstore.transfer.formats.dovecot import UidList, read_uid_list
from mailstore.transfer.inbound.importing import Mode, import_mail
from tests.support.api import letter
from tests.support.stores import embedded_only
from tests.transfer.accounts import summaries
from tests.transfer.mailboxes import mail, tree
from tests.transfer.servers import opened, uids


async def test_uids_are_kept_through_top_ups_and_moves(site, me, server, bring, notices):
    server.add("Inbox", "a", "b", "c", "d")
    server.add("Work", "e")
    server.add("Sent", "f")
    for name, uid in (("Inbox", 2), ("Inbox", 4), ("Sent", 1)):
        server.remove(name, uid)
    await bring(server)
    server.add("Work", "g")
    server.move("Inbox", 1, "Work")
    server.move("Work", 1, "Work")
    server.add("Work", "h")
    assert (await bring(server, mode=Mode.MIRROR)).renumbered == 0
    for name in server.folders:
        assert await uids(site, me, name) == server.uids(name)
    assert (notices, await check(site.store_of(me))) == ([], Report())


async def test_a_uid_that_both_servers_gave_names_nothing(site, me, server, bring, notices):
    server.add("Inbox", "a")
    await bring(server)
    await me.add(letter("here"))
    server.add("Inbox", "b", "c")
    tally = await bring(server)
    validity, _, subjects = await uids(site, me, "Inbox")
    assert (validity, subjects) == (server.uids("Inbox")[0], {1: "a", 3: "c", 4: "here", 5: "b"})
    assert (tally.renumbered, len(notices)) == (2, 1)

    assert (await bring(server)).renumbered == 0
    assert (await uids(site, me, "Inbox"))[2] == subjects
    assert await check(site.store_of(me)) == Report()


@embedded_only
async def test_mail_that_was_moved_here_gives_up_a_disputed_uid(site, me, server, bring):
    server.add("Inbox")
    server.add("Work", "moved")
    await bring(server)
    [message] = await summaries(me)
    await me.change(message["id"], folder="inbox")
    server.add("Inbox", "new")
    await bring(server)
    assert (await uids(site, me, "Inbox"))[2] == {2: "moved", 3: "new"}


@embedded_only
@pytest.mark.parametrize("is_same", [False, True])
async def test_a_folder_in_use_never_has_the_sources_uid_validity(
    site, me, server, bring, notices, is_same
):
    await me.add(letter("here"))
    before, _, _ = await uids(site, me, "Inbox")
    server.add("Inbox", "a")
    if is_same:
        server.folders["Inbox"].uid_validity = before
    assert (await bring(server)).renumbered == 1
    after, _, subjects = await uids(site, me, "Inbox")
    assert (after > before, subjects) == (is_same, {1: "here", 2: "a"})
    assert notices[0].startswith('"Inbox" cannot keep its UIDs, because it already holds mail')


@embedded_only
async def test_a_folder_that_is_made_again_gets_another_uid_validity(site, me, server, bring):
    server.add("Work")
    await bring(server)
    [id] = (id for id, each in (await me.collections()).items() if each["name"] == "Work")
    await me.http.delete(f"/v1/collections/{id}")
    server.add("Work", "a")
    for _ in range(2):
        await bring(server)
        assert (await uids(site, me, "Work"))[0] != server.uids("Work")[0]


@embedded_only
async def test_an_import_that_was_cut_short_keeps_the_rest(site, me, server, bring, reader):
    server.add("Inbox", "a", "b", "c")
    small = AccountStore(site.worker, me.account.id, quota=100)
    with pytest.raises(OverQuota):
        await import_mail(small, server, name=str(server.log), reader=reader)
    await me.add(letter("here"))
    await bring(server)
    assert (await uids(site, me, "Inbox"))[2] == {1: "a", 2: "b", 3: "c", 4: "here"}


@pytest.mark.parametrize("modseq", [70, 2**55])
async def test_an_app_that_resumes_from_the_old_servers_modseq_misses_nothing(
    site, me, server, bring, modseq
):
    server.add("Inbox", "a", "b")
    server.remove("Inbox", 1)
    server.highest_modseq = modseq
    await bring(server)
    assert (await opened(site, me, "Inbox")).modseq > modseq
    news = await folder_reads.changes_since(await site.access_of(me), INBOX, modseq)
    assert (list(news.vanished), news.changed.uids.tolist()) == ([1], [2])


@embedded_only
async def test_a_maildirs_uids_are_kept_in_whatever_order_it_is_read(site, me, bring, tmp_path):
    files = {
        "cur/1.x,S=9:2,S": mail("late"),
        "cur/2.x:2,T": mail("deleted"),
        "new/3.x": mail("early"),
        "new/4.x": mail("unlisted"),
        "dovecot-uidlist": b"3 V1500000000 N2 Gab\n3 :3.x\n5 W9 :2.x\n8 :1.x,S=9\n",
        ".Empty/cur/": b"",
        ".Empty/dovecot-uidlist": b"3 V1500000001 N7\n",
    }
    await bring(top := tree(tmp_path / "Maildir", files))
    subjects = {3: "early", 5: None, 8: "late", 9: "unlisted"}
    assert await uids(site, me, "Inbox") == (1500000000, 10, subjects)
    assert await uids(site, me, "Empty") == (1500000001, 7, {})

    more = files["dovecot-uidlist"] + b"9 :4.x\n10 :0.x\n"
    tally = await bring(tree(top, {"dovecot-uidlist": more, "new/0.x": mail("new")}))
    assert (tally.added, tally.renumbered) == (1, 0)
    assert await uids(site, me, "Inbox") == (1500000000, 11, subjects | {10: "new"})


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"1 7 3\n1 a:2,S\n2 b\n", UidList(7, 3, {"a": (1, ""), "b": (2, "")})),
        (b"3 V7 N1\n4 Px:y W5 :a\n5 :half", UidList(7, 5, {"a": (4, "x:y")})),
        (b"3 V7 N9\n2 :a\n2 :b\n", None),
        (b"3 V0 N9\n", None),
        (b"3 V4294967296 N9\n", None),
        (b"3 V7 N9\n\0\0\0\n", None),
        (b"", None),
    ],
)
def test_a_uid_list_is_read_whole_or_not_at_all(data, expected):
    assert read_uid_list(data) == expected
