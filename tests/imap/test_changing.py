"""APPEND, STORE, EXPUNGE, COPY and MOVE."""

import re

import pytest

from tests.support.api import letter
from tests.support.imap import fill, literal
from tests.support.stores import embedded_only


@pytest.fixture
async def inbox(imap):
    """With four messages selected."""
    await fill(imap, 4)
    await imap.ok("ENABLE IMAP4rev2")
    await imap.ok("SELECT INBOX")
    return imap


async def raw_of(person):
    ids = [item["id"] for item in await person.walk(in_="all")]
    return {(await person.http.get(f"/v1/messages/{id}/raw")).content for id in ids}


async def test_append_keeps_the_bytes_the_flags_and_the_time(imap, me):
    raw = letter(body="x" * 300_000)  # which is spooled
    imap.write(f'a APPEND Sent (\\seen \\FLAGGED) " 7-jul-1996 02:44:25 -0700" {{{len(raw)}}}\r\n')
    assert (await imap.response()).startswith("+ ")
    imap.write(raw, "\r\n")
    assert re.match(r"OK \[APPENDUID \d+ 1]", (await imap.answer("a")).status)
    [item] = await me.walk(in_="sent")
    assert (item["seen"], item["starred"]) == (True, True)
    assert item["received_at"] == "1996-07-07T09:44:25Z"
    assert await raw_of(me) == {raw}


async def test_several_messages_are_appended_in_any_of_the_three_forms(imap, me):
    plain, binary, utf8 = letter("a"), letter("b", body="\0\1"), letter("Grüße")
    answer = await imap.send(
        *("APPEND ", literal("INBOX"), " ", literal(plain)),
        *(r" (\Seen) ~", literal(binary), " UTF8 (~", literal(utf8), ")"),
    )
    assert answer.code("APPENDUID").endswith(" 1:3")
    assert await raw_of(me) == {plain, binary, utf8}


async def test_if_one_message_is_refused_none_is_appended(site, connect):
    me = await site.person(quota=1000)
    imap, good = await connect(me), literal(letter())
    for rest, status in (
        (literal(""), "NO [CANNOT]"),
        (literal(letter(body="x" * 1000)), "NO [OVERQUOTA]"),
        (b"(\\Nonsense) " + good, "BAD"),
        (b'"30-Feb-2020 00:00:00 +0000" ' + good, "BAD"),
        (b" ".join([good] * 200), "NO [LIMIT]"),
    ):
        assert (await imap.send("APPEND INBOX ", good, " ", rest)).status.startswith(status)
    assert (await imap.send("APPEND Nowhere ", good)).status.startswith("NO [TRYCREATE]")
    assert await raw_of(me) == set()


async def test_store_adds_removes_and_replaces(inbox, me):
    await inbox.says(r"""
        C: STORE 1,* +FLAGS \Seen $Forwarded
        S: * FLAGS (… $Forwarded)
        S: * OK [PERMANENTFLAGS …
        S: * 1 FETCH (UID 1 FLAGS (\Seen $Forwarded))
        S: * 4 FETCH (UID 4 FLAGS (\Seen $Forwarded))
        C: uid store 9:* -flags ($FORWARDED Unheard)
        S: * 4 FETCH (UID 4 FLAGS (\Seen))
        C: STORE 1 FLAGS ()
        S: * 1 FETCH (UID 1 FLAGS ())
        C: UID STORE 7:9 +FLAGS (Unused)
        C: STORE 5 FLAGS ()
        S: BAD The folder has 4 messages.
    """)
    assert [c for c in (await me.collections()).values() if c["kind"] == "tag"] == []


async def test_a_conditional_store_leaves_alone_what_has_changed_since(inbox):
    await inbox.ok("UID MOVE 1 Trash")
    since = (await inbox.send("STATUS INBOX (HIGHESTMODSEQ)")).code("HIGHESTMODSEQ")
    [changed] = await inbox.ok(r"UID STORE 3 +FLAGS.SILENT (\Flagged)")
    assert int(re.fullmatch(r"\* 2 FETCH \(UID 3 MODSEQ \((\d+)\)\)", changed)[1]) > int(since)
    await inbox.says(rf"""
        C: STORE 1:2 (UNCHANGEDSINCE {since}) +FLAGS.SILENT (\Seen)
        S: * 1 FETCH (UID 2 MODSEQ (…))
        S: OK [MODIFIED 2]
        C: UID STORE 1:* (UNCHANGEDSINCE 0) +FLAGS (\Seen)
        S: OK [MODIFIED 2:4]
    """)


async def test_uid_expunge_takes_only_the_deleted_among_those_named(inbox):
    await inbox.says(r"""
        C: STORE 1:3 +FLAGS.SILENT (\Deleted)
        C: UID EXPUNGE 2:4
        S: * 3 EXPUNGE
        S: * 2 EXPUNGE
        C: ENABLE QRESYNC
        S: * ENABLED QRESYNC
        S: * OK [HIGHESTMODSEQ …
        C: EXPUNGE
        S: * VANISHED 1
        S: OK [HIGHESTMODSEQ
    """)


async def test_copy_and_move_give_the_new_uids(inbox):
    await inbox.says(r"""
        C: COPY 4,1:2 Archive
        S: OK [COPYUID … 1:2,4 1:3]
        C: UID MOVE 2:3 Archive
        S: * OK [COPYUID … 2:3 4:5] …
        S: * 3 EXPUNGE
        S: * 2 EXPUNGE
        C: MOVE 1 INBOX
        S: * OK [COPYUID … 1 5] …
        S: * 1 EXPUNGE
        S: * 2 EXISTS
        C: COPY 1 Nowhere
        S: NO [TRYCREATE]
    """)


@embedded_only
async def test_more_messages_than_one_commit_holds_are_flagged_copied_and_moved(imap):
    await fill(imap, 450)
    await imap.ok("ENABLE QRESYNC IMAP4rev2")
    await imap.ok("SELECT INBOX")
    assert len(await imap.ok(r"STORE 1:* +FLAGS (\Seen)")) == 450
    await imap.says("""
        C: COPY 1:* Archive
        S: OK [COPYUID … 1:450 1:450]
        C: MOVE 1:* Archive
        S: * OK [COPYUID … 1:450 451:900] …
        S: * VANISHED 1:450
        C: STATUS Archive (MESSAGES UNSEEN)
        S: * STATUS "Archive" (MESSAGES 900 UNSEEN 0)
    """)


async def test_quota_shows_what_is_used_and_what_an_expunge_would_free(site, connect, imap):
    limited = await connect(await site.person(quota=1 << 20))
    await limited.append(letter(body="x" * 2500), options=r"(\Deleted)")
    await limited.says("""
        C: GETQUOTAROOT inbox
        S: * QUOTAROOT "INBOX" ""
        S: * QUOTA "" (STORAGE 3 1024)
        C: GETQUOTA ""
        S: * QUOTA "" (STORAGE 3 1024)
        C: STATUS INBOX (DELETED DELETED-STORAGE)
        S: * STATUS "INBOX" (DELETED 1 DELETED-STORAGE 3)
        C: SETQUOTA "" (STORAGE 9999)
        S: NO [NOPERM]
    """)
    await imap.says("""
        C: GETQUOTAROOT INBOX
        S: * QUOTAROOT "INBOX"
        C: GETQUOTA ""
        S: NO [NONEXISTENT]
    """)
