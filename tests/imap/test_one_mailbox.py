"""What IMAP changes shows in REST at once, and the reverse."""

from tests.support.api import letter
from tests.support.rigs import totals


async def test_flags_are_marks_and_keywords_are_tags(imap, me):
    id = (await me.add(letter()))["id"]
    await imap.ok("SELECT INBOX")
    await imap.ok(r"STORE 1 +FLAGS (\Seen \Flagged \Answered Holiday $Forwarded)")
    message, collections = await me.get(f"/v1/messages/{id}"), await me.collections()
    assert (message["seen"], message["starred"], message["answered"]) == (True, True, True)
    assert [collections[tag]["name"] for tag in message["tags"]] == ["Holiday"]


async def test_marks_tags_and_moves_reach_an_app(imap, me):
    id = (await me.add(letter()))["id"]
    await imap.ok("ENABLE IMAP4rev2")
    await imap.ok("SELECT INBOX")
    tag = await me.make("tag", "To read")
    await me.change(id, starred=True, add_tags=[tag])
    assert (await imap.ok("NOOP"))[-1] == r"* 1 FETCH (UID 1 FLAGS (\Flagged To=20read))"
    await me.delete(f"/v1/collections/{tag}")
    assert await imap.ok("NOOP") == [r"* 1 FETCH (UID 1 FLAGS (\Flagged))"]
    await me.change(id, folder="archive")
    await me.change(id, folder="inbox")
    await imap.says("""
        C: NOOP
        S: * 1 EXPUNGE
        S: * 1 EXISTS
        C: UID STORE 1:* +FLAGS ()
        S: * 1 FETCH (UID 2 …
    """)


async def test_a_moved_message_keeps_its_id(imap, me):
    id = (await me.add(letter()))["id"]
    await imap.ok("SELECT INBOX")
    await imap.ok("MOVE 1 Archive")
    assert (await me.get(f"/v1/messages/{id}"))["folder"] == "archive"


async def test_copy_delete_and_expunge_look_like_a_move(imap, me):
    await imap.ok("CREATE Home")
    await imap.append(letter(Message_ID="<1@example.org>"), "Home", r"(\Flagged)")
    await imap.ok("SELECT Home")
    await imap.ok("COPY 1 Trash")
    await imap.ok(r"STORE 1 +FLAGS (\Deleted)")
    assert await totals(me) == {"trash": 1}  # even before the expunge, which some apps put off
    await imap.ok("EXPUNGE")
    [item] = await me.walk(in_="trash")
    assert item["starred"]
    assert len((await me.get(f"/v1/threads/{item['thread_id']}"))["messages"]) == 1
    await me.change(item["id"], restore=True)
    assert "* 1 EXISTS" in await imap.ok("NOOP")


async def test_a_message_comes_back_when_it_is_no_longer_deleted(imap, me):
    id = (await me.add(letter()))["id"]
    await imap.ok("SELECT INBOX")
    await imap.ok(r"STORE 1 +FLAGS (\Deleted)")
    assert await me.walk(in_="inbox") == []
    await imap.ok(r"STORE 1 -FLAGS (\Deleted)")
    assert [item["id"] for item in await me.walk(in_="inbox")] == [id]


async def test_the_mail_of_a_deleted_folder_goes_to_the_trash(imap, me):
    await imap.ok("CREATE Brief")
    await imap.append(letter(), "Brief")
    await imap.ok("DELETE Brief")
    assert await totals(me) == {"trash": 1}


async def test_no_account_sees_anothers_folders(imap, site, connect):
    await imap.ok("CREATE Mine")
    await imap.append(letter())
    stranger = await connect(await site.person())
    assert (await stranger.send("SELECT Mine")).status.startswith("NO [NONEXISTENT]")
    assert "* 0 EXISTS" in await stranger.ok("SELECT INBOX")
