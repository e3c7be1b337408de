"""What real mail apps do, or need, beyond the RFCs' plain words."""

from tests.support.api import letter
from tests.support.imap import fill, literal
from tests.support.stores import embedded_only

pytestmark = embedded_only


async def test_ios_sends_more_commands_in_the_packet_that_holds_done(imap):
    await imap.ok("SELECT INBOX")
    imap.write("a IDLE\r\n")
    await imap.response()
    imap.write("DONE\r\nb NOOP\r\nc IDLE\r\nDONE\r\n")
    assert [(await imap.answer(tag)).status[:2] for tag in "abc"] == ["OK"] * 3


async def test_apple_mail_needs_exists_to_be_exact(imap):
    await fill(imap, 5)
    await imap.ok("SELECT INBOX")
    await imap.ok(r"STORE 1:2 +FLAGS (\Deleted)")  # which REST no longer counts
    await imap.ok("MOVE 5 Trash")
    assert "* 4 EXISTS" in await imap.ok("SELECT INBOX")
    assert len(await imap.ok("STORE 1:* +FLAGS ()")) == 4


async def test_gmail_ignores_a_new_uidvalidity_so_a_folder_keeps_its_own(imap, me):
    folder = await me.make("folder", "Old")
    validity = (await imap.send("SELECT Old")).code("UIDVALIDITY")
    await imap.ok(f"UID MOVE {await imap.append(letter(), 'Old')} Trash")
    await me.patch(f"/v1/collections/{folder}", {"name": "New"})
    again = await imap.send("SELECT New")
    assert (again.code("UIDVALIDITY"), again.code("UIDNEXT")) == (validity, "2")


async def test_outlook_finds_special_folders_by_xlist(imap):
    await imap.says(r"""
        C: XLIST "" "%"
        S: * XLIST (\HasNoChildren \Inbox) "/" "INBOX"
        S: * XLIST (\HasNoChildren \Sent) "/" "Sent"
        S: * XLIST (\HasNoChildren \Drafts) "/" "Drafts"
        S: * XLIST (\HasNoChildren \Archive) "/" "Archive"
        S: * XLIST (\HasNoChildren \Spam \Junk) "/" "Spam"
        S: * XLIST (\HasNoChildren \Trash) "/" "Trash"
    """)


async def test_outlook_goes_straight_on_after_a_refused_literal(imap):
    await imap.says("""
        C: APPEND INBOX {99999999}
        S: NO [TOOBIG]
        C: NOOP
    """)


async def test_thunderbird_sends_a_bare_ampersand_once_utf8_is_enabled(imap, connect, me):
    await imap.ok("enable UTF8=ACCEPT")
    await imap.ok('create "R&D 📬"')
    assert await imap.ok('list "" R*') == [r'* LIST (\HasNoChildren) "/" "R&D 📬"']
    older = await connect(me)
    assert await older.ok('LIST "" R&-*') == [r'* LIST (\HasNoChildren) "/" "R&-D &2D3c7A-"']
    await older.ok('SELECT "R&-D &2D3c7A-"')


async def test_thunderbird_shows_only_subscribed_folders(imap, me):
    await me.make("folder", "From the browser")
    every = await imap.ok('list "" "*" return (subscribed)')
    assert await imap.ok('list (subscribed) "" "*" return (special-use)') == every
    assert len(await imap.ok('lsub "" "*"')) == len(every) == 7


async def test_thunderbird_may_end_a_name_with_the_separator(imap):
    await imap.says("""
        C: create "Work/"
        C: subscribe "Work/"
        C: lsub "" W*
        S: * LSUB (…) "/" "Work"
    """)


async def test_thunderbird_is_upset_by_a_status_that_it_did_not_ask_for(imap):
    await imap.ok("select INBOX")
    await imap.append(letter(), "Drafts")
    assert await imap.ok("noop") == []


async def test_thunderbirds_fixed_keywords_are_tags_with_its_names(imap, me):
    await imap.append(letter(), options="($label1 NonJunk)")
    tags = [each["name"] for each in (await me.collections()).values() if each["kind"] == "tag"]
    assert tags == ["Important"]


async def test_k9_needs_names_in_quotes_and_no_namespace_prefix(imap):
    await imap.ok("ENABLE UTF8=ACCEPT")
    await imap.ok("CREATE ", literal("Entwürfe"))
    await imap.says("""
        C: NAMESPACE
        S: * NAMESPACE (("" "/")) (("Other Users/" "/")) NIL
        C: LIST "" E*
        S: * LIST (…) "/" "Entwürfe"
    """)
    [offered] = await imap.ok("CAPABILITY")
    wanted = "IDLE CONDSTORE UIDPLUS MOVE SPECIAL-USE LIST-EXTENDED UTF8=ACCEPT"
    assert set(wanted.split()) <= set(offered.split())


async def test_empty_lines_are_ignored_and_a_bare_lf_ends_a_command(imap):
    imap.write("\r\n\na NOOP\n")
    assert await imap.response() == "a OK Done."


async def test_copying_or_moving_missing_uids_succeeds(imap):
    await imap.ok("SELECT iNbOx")
    for command in ("COPY", "MOVE"):
        answer = await imap.send(f"UID {command} 7:9 Trash")
        assert (answer.untagged, answer.status[:2], "[" in answer.status) == ([], "OK", False)


async def test_qresync_implies_condstore(imap):
    await fill(imap, 1)
    await imap.ok("ENABLE QRESYNC")
    await imap.ok("SELECT INBOX")
    assert " MODSEQ (" in (await imap.ok(r"STORE 1 +FLAGS (\Seen)"))[0]
