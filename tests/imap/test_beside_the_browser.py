"""Work that begins in a mail app and goes on in the browser, or the reverse."""

import pytest

from mailstore.accounts import tokens
from mailstore.accounts.model import Scope
from tests.imap.apps import by_subject, provider_fixtures
from tests.support.api import letter
from tests.support.dialogues import connected
from tests.support.post import until
from tests.support.rigs import totals

provider, site = provider_fixtures("imap", "pop3")


@pytest.fixture
def port(provider):
    return provider.ports["imap"]


async def tag_names(me):
    return [each["name"] for each in (await me.collections()).values() if each["kind"] == "tag"]


async def usage(me):
    return (await me.get("/v1/account"))["usage"]


async def test_an_apps_reply_is_finished_in_the_browser(provider, imap, me):
    await me.add(letter("Lunch", Message_ID="<lunch@example.org>"))
    fields = {"Reply_To": "team@example.com", "In_Reply_To": "<lunch@example.org>"}
    await imap.append(letter("Re: Lunch", sender=me.account.address, **fields), "Drafts")
    [draft] = await me.walk(in_="drafts")
    finished = {"to": [{"email": "ann@example.org"}], "subject": "Re: Lunch", "text": "Gladly."}
    (await me.http.put(f"/v1/drafts/{draft['id']}", json=finished)).raise_for_status()
    await me.post("/v1/send", {"draft_id": draft["id"]})

    [sent] = await until(lambda: provider.relay.received)
    assert b"\nReply-To: team@example.com\r" in sent.content
    assert b"\nIn-Reply-To: <lunch@example.org>\r" in sent.content
    assert (await by_subject(me, "inbox"))["Lunch"]["answered"]
    assert "* 0 EXISTS" in await imap.ok("SELECT Drafts")


async def test_a_tag_of_one_name_in_thunderbird_and_the_browser_is_one_tag(imap, me):
    names = ["Work", "To read", "Büro (R&D)"]
    tags = [await me.make("tag", name) for name in names]
    await imap.append(letter(), options="($label2 to=20read b=c3=bcro=20=28r=26d=29)")
    [item] = await me.walk()
    assert item["tags"] == tags
    assert await tag_names(me) == names


async def test_a_tag_from_thunderbird_has_a_readable_name(imap, me):
    keywords = "f=c3=bcr=20sp=c3=a4ter size=50 bad=c3 line=0afeed =20"
    await imap.append(letter(), options=f"({keywords})")
    assert await tag_names(me) == ["für später", *keywords.split()[1:]]
    await imap.ok("EXAMINE INBOX")
    assert keywords in (await imap.ok("FETCH 1 FLAGS"))[-1]


async def test_a_tag_that_is_renamed_under_an_open_app_stays_the_same_tag(imap, me):
    await imap.append(letter("First"), options="($label2)")
    await imap.append(letter("Second"))
    await imap.ok("SELECT INBOX")
    [tag] = (await by_subject(me))["First"]["tags"]
    await me.patch(f"/v1/collections/{tag}", {"name": "Job"})
    await me.make("tag", "Work")
    await imap.ok("STORE 2 +FLAGS ($label2)")
    assert sorted(await by_subject(me, tag)) == ["First", "Second"]


async def test_a_folder_that_is_deleted_from_the_trash_leaves_no_mail_there(imap, me):
    await imap.ok("CREATE Old/Older")
    for folder in ("Old", "Old/Older"):
        await imap.append(letter(), folder)
    for command in ("RENAME Old Trash/Old", "DELETE Trash/Old/Older", "DELETE Trash/Old"):
        await imap.ok(command)
    assert (await totals(me), await usage(me)) == ({}, 0)


async def test_a_token_that_may_not_destroy_cannot_by_way_of_the_trash(imap, connect, me, engine):
    await imap.ok("CREATE Trash/Old")
    await imap.append(letter(), "Trash/Old")
    token, _ = await tokens.issue(engine, me.account, scopes=[Scope.READ, Scope.MODIFY])
    await (await connect(me, token)).ok("DELETE Trash/Old")
    assert await totals(me) == {"trash": 1}


async def test_a_full_mailbox_is_freed_by_copying_to_the_trash_and_emptying_it(site, connect):
    me = await site.person(quota=3000)
    imap = await connect(me)
    for _ in range(2):
        await imap.append(letter(body="x" * 1400))
    await imap.ok("SELECT INBOX")
    for command in ("COPY 1:2 Trash", r"STORE 1:2 +FLAGS (\Deleted)", "CLOSE", "SELECT Trash"):
        await imap.ok(command)
    await imap.ok(r"STORE 1 +FLAGS (\Deleted)")  # which the browser then does not list
    seen = (await me.get("/v1/account"))["state"]
    await imap.append(late := letter("Late"), "INBOX")
    await imap.ok("SELECT INBOX")
    await imap.ok(r"STORE 1 +FLAGS (\Deleted)")
    await imap.ok("MOVE 1 Trash")

    everything = {"select": {"in": "trash", "state": seen}, "destroy": True}
    await me.finished((await me.post("/v1/batch", everything))["task"])
    assert await usage(me) == len(late)


async def test_undo_and_pop_leave_alone_what_an_app_has_moved_since(provider, imap, me):
    undone, popped = [(await me.add(letter(name)))["id"] for name in ("Undone", "Popped")]
    trashing = await me.post("/v1/batch", {"ids": [undone], "change": {"folder": "trash"}})
    async with connected(provider.ports["pop3"]) as pop:
        for command in (f"USER {me.account.address}", f"PASS {me.token}", "DELE 1"):
            assert (await pop.ask(command)).startswith("+OK")
        for folder in ("INBOX", "Trash"):
            await imap.ok(f"SELECT {folder}")
            await imap.ok("MOVE 1 Archive")
        assert (await pop.ask("QUIT")).startswith("+OK")
    await me.post("/v1/batch", *trashing["undo"])
    assert {item["id"] for item in await me.walk(in_="archive")} == {undone, popped}
