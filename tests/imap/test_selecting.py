import re

from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import INBOX
from mailstore.mail.writes.collections import renew_uid_validity
from tests.support.api import letter
from tests.support.imap import fill, literal


async def test_select_describes_the_folder_exactly(imap):
    await imap.append(letter(), options=r"(\Seen Work)")
    await imap.append(letter())
    await imap.says(r"""
        C: select inbox
        S: * FLAGS (\Answered \Flagged \Deleted \Seen \Draft Work)
        S: * OK [PERMANENTFLAGS (\Answered \Flagged \Deleted \Seen \Draft Work \*)] …
        S: * 2 EXISTS
        S: * 2 RECENT
        S: * OK [UNSEEN 2] …
        S: * OK [UIDVALIDITY …] …
        S: * OK [UIDNEXT 3] …
        S: * OK [HIGHESTMODSEQ …] …
        S: OK [READ-WRITE]
        C: STORE 1 +FLAGS (\Deleted)
        S: * 1 FETCH (UID 1 FLAGS (\Deleted \Seen \Recent Work))
        C: EXPUNGE
        S: * 1 EXPUNGE
        S: * 1 RECENT
    """)


async def test_examine_changes_nothing_and_leaves_mail_recent(imap):
    await imap.append(letter(), options=r"(\Deleted)")
    answer = await imap.send("EXAMINE INBOX")
    assert answer.status.startswith("OK [READ-ONLY]")
    assert answer.code("PERMANENTFLAGS") == "()"
    await imap.says(r"""
        C: STORE 1 +FLAGS (\Seen)
        S: NO [READ-ONLY]
        C: EXPUNGE
        S: NO [READ-ONLY]
        C: MOVE 1 Trash
        S: NO [READ-ONLY]
        C: CLOSE
        C: STATUS INBOX (MESSAGES RECENT UNSEEN)
        S: * STATUS "INBOX" (MESSAGES 1 RECENT 1 UNSEEN 1)
    """)


async def test_a_message_is_recent_to_one_session_only(imap, connect, me):
    await imap.append(letter())
    assert "* 1 RECENT" in await imap.ok("SELECT INBOX")
    assert "* 0 RECENT" in await (await connect(me)).ok("SELECT INBOX")
    assert await imap.ok("STATUS INBOX (RECENT)") == ['* STATUS "INBOX" (RECENT 1)']


async def test_a_second_select_closes_the_first_even_if_it_fails(imap):
    await imap.ok("SELECT INBOX")
    assert (await imap.ok("SELECT Sent"))[0].startswith("* OK [CLOSED]")
    await imap.says("""
        C: SELECT Nowhere
        S: * OK [CLOSED] …
        S: NO [NONEXISTENT]
        C: CHECK
        S: BAD Select a folder first.
    """)


async def test_close_expunges_in_silence_and_unselect_does_not(imap):
    await imap.append(letter(), options=r"(\Deleted)")
    for command, left in (("UNSELECT", 1), ("CLOSE", 0)):
        await imap.ok("SELECT INBOX")
        assert await imap.ok(command) == []
        assert await imap.ok("STATUS INBOX (MESSAGES)") == [f'* STATUS "INBOX" (MESSAGES {left})']


async def test_imap4rev2_has_no_recent_and_names_the_folder(imap):
    await imap.append(letter(), "Sent")
    await imap.says(r"""
        C: ENABLE imap4rev2 X-UNKNOWN
        S: * ENABLED IMAP4rev2
        C: SELECT sent
        S: * FLAGS (…)
        S: * OK [PERMANENTFLAGS …
        S: * 1 EXISTS
        S: * OK [UIDVALIDITY …
        S: * OK [UIDNEXT 2] …
        S: * OK [HIGHESTMODSEQ …
        S: * LIST (\HasNoChildren \Sent) "/" "Sent"
        C: STORE 1 FLAGS (\Seen)
        S: * 1 FETCH (UID 1 FLAGS (\Seen))
    """)


async def test_qresync_tells_what_changed_while_the_app_was_away(imap, connect, me):
    await fill(imap, 5)
    before = await imap.send("SELECT INBOX")
    since = f"{before.code('UIDVALIDITY')} {before.code('HIGHESTMODSEQ')}"
    await imap.ok(r"UID STORE 4 +FLAGS (\Seen)")
    await imap.ok("UID MOVE 1:2 Trash")
    await imap.append(letter())

    back = await connect(me)
    await back.says(f"""
        C: SELECT INBOX (QRESYNC ({since}))
        S: BAD Enable QRESYNC first.
        C: ENABLE QRESYNC
        S: * ENABLED QRESYNC
    """)

    async def resync(arguments):
        told = await back.ok(f"SELECT INBOX (QRESYNC ({arguments}))")
        return [line.partition(" MODSEQ")[0] for line in told if re.search("VANISHED|FETCH", line)]

    seen, new = r"* 2 FETCH (UID 4 FLAGS (\Seen)", "* 4 FETCH (UID 6 FLAGS ()"
    assert await resync(since) == ["* VANISHED (EARLIER) 1:2", seen, new]
    assert await resync(f"{since} 2:4 (1,2 3,4)") == ["* VANISHED (EARLIER) 2", seen]
    assert await resync(f"{since} 3:5") == [seen]  # and no empty VANISHED
    assert await resync(f"7 {before.code('HIGHESTMODSEQ')}") == []


async def test_a_folder_that_is_deleted_elsewhere_ends_the_connection(imap, connect, me):
    await imap.ok("CREATE Brief")
    await imap.ok("SELECT Brief")
    other = await connect(me)
    await other.ok("SELECT Brief")
    await other.says("""
        C: DELETE Brief
        S: * OK [CLOSED] …
        C: NOOP
    """)
    await imap.ok("NOOP")
    assert (await imap.response()).startswith("* BYE [NONEXISTENT]")
    assert await imap.response() is None


async def test_a_new_uidvalidity_ends_the_connection(imap, site, me):
    await imap.ok("SELECT INBOX")
    await commit(
        site.store_of(me), lambda plan: renew_uid_validity(plan, INBOX)
    )  # as a repair does
    await imap.ok("NOOP")
    assert await imap.response() == "* BYE [UNAVAILABLE] The folder must be selected again."


async def test_a_renamed_folder_stays_selected(imap):
    await imap.ok("CREATE Old")
    await imap.ok("SELECT Old")
    await imap.ok("RENAME Old New")
    assert "* 1 EXISTS" in await imap.ok("APPEND New ", literal(letter()))
