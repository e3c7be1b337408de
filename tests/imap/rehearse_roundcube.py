"""A day's mail in Debian's Roundcube, with what the browser client shows checked beside it.

Roundcube and PHP are large, so this runs only when named.
"""

import random
import re
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage

import httpx
import pytest

from mailstore.accounts import shares
from mailstore.accounts.shares import Rights
from tests.imap.apps import by_subject, providing, started
from tests.imap.roundcube import PAGES, SCHEMA, Roundcube, configure
from tests.support.api import letter
from tests.support.post import lmtp, until
from tests.support.programs import APT, IS_MISSING
from tests.support.servers import PATIENCE, eventually, free_port
from tests.support.stores import embedded_only

pytestmark = [pytest.mark.slow, embedded_only]

PACKAGES = "dbconfig-no-thanks php-cgi php-cli roundcube-core roundcube-plugins roundcube-sqlite3"
PASSWORD = "grün ist die Heide"
FILE = random.Random(1).randbytes(300_000)
OFFICE = "B&APw-ro &- Co"  # Roundcube's pages name a folder as IMAP does


@pytest.fixture
def installed():
    if not ((PAGES / "plugins/managesieve").exists() and SCHEMA.exists()):
        pytest.skip(f"Roundcube{IS_MISSING}{APT}{PACKAGES}")


@pytest.fixture
async def provider(installed, engine, tmp_path):
    async with providing(
        engine, tmp_path, "imaps", "submission", "managesieve", "lmtp"
    ) as provider:
        yield provider


@pytest.fixture
async def me(provider):
    me = await provider.site.person(password=PASSWORD)
    await me.make("folder", "Büro & Co")
    report = EmailMessage(policy.SMTP)
    report["From"], report["Subject"] = "Jörg <jorg@example.org>", "Grüße"
    report.set_content("Die Zahlen für März.", charset="iso-8859-1", cte="quoted-printable")
    report.add_attachment(FILE, "application", "pdf", filename="März.pdf")
    await me.add(report.as_bytes())
    await me.add(letter("Lunch", body="At the harbour?", Message_ID="<lunch@example.org>"))
    for subject in ("Invoice", "Advert"):
        await me.add(letter(subject))
    return me


@pytest.fixture
async def app(provider, me, tmp_path):
    configure(tmp_path, provider)
    where = f"127.0.0.1:{free_port()}"
    command = ["env", f"ROUNDCUBE_CONFIG_DIR={tmp_path}", "php", "-q", "-S", where, "-t", PAGES]
    async with (
        started(tmp_path, *command, output=None),
        httpx.AsyncClient(
            base_url=f"http://{where}", follow_redirects=True, timeout=PATIENCE, trust_env=False
        ) as http,
    ):
        app = Roundcube(http)

        async def is_up():
            with suppress(httpx.ConnectError):
                return await app.page(task="login")

        await eventually(is_up)
        await app.page({"user": me.account.address, "pass": PASSWORD}, task="login", action="login")
        assert app.env["task"] == "mail"
        yield app
    errors = tmp_path / "errors.log"
    assert not errors.exists() or not re.search("(IMAP|SMTP) Error.*", errors.read_text())


async def test_it_lists_folders_and_sorts_mail(app):
    assert set(app.env["mailboxes"]) == {
        "INBOX",
        "Drafts",
        "Sent",
        "Spam",
        "Trash",
        "Archive",
        OFFICE,
    }
    assert (app.env["junk_mailbox"], app.env["trash_mailbox"]) == ("Spam", "Trash")
    assert list(await app.listed()) == ["Advert", "Invoice", "Lunch", "Grüße"]
    assert list(await app.listed(sort="subject_ASC")) == ["Advert", "Grüße", "Invoice", "Lunch"]
    assert next(iter(await app.listed(sort="size_DESC"))) == "Grüße"


async def test_it_reads_a_message_and_its_file(app, me):
    page = await app.page(action="show", mbox="INBOX", uid=1)
    assert all(text in page for text in ("Die Zahlen für März.", "Jörg", "März.pdf"))
    assert await app.download(mbox="INBOX", uid=1, part=2) == FILE
    assert [subject for subject, item in (await by_subject(me)).items() if item["seen"]] == [
        "Grüße"
    ]


async def test_it_searches(app, me):
    await me.add(letter("Old harbour"), folder="archive")
    for text, fields, scope, found in (
        ("harbour", "body", "base", ["Lunch"]),
        ("März", "text", "base", ["Grüße"]),
        ("voic", "subject,from", "base", ["Invoice"]),
        ("nobody", "text", "base", []),
    ):
        assert list(await app.listed(action="search", q=text, headers=fields, scope=scope)) == found
    everywhere = await app.call("search", mbox="INBOX", q="harbour", headers="text", scope="all")
    assert sorted(re.findall(r'"subject":"(.*?)"', everywhere)) == ["Lunch", "Old harbour"]


async def test_it_flags_and_tags(app, me):
    for flag in ("flagged", "read", "holiday"):  # the last as its plugins for labels do
        await app.call("mark", {"mbox": "INBOX", "uid": 3, "flag": flag})
    mail = await by_subject(me)
    [tag] = mail["Invoice"]["tags"]
    assert (mail["Invoice"]["starred"], mail["Invoice"]["seen"]) == (True, True)
    assert (await me.collections())[tag]["name"].lower() == "holiday"

    await me.change(mail["Lunch"]["id"], starred=True, add_tags=[tag])
    _, marks = (await app.listed())["Lunch"]
    assert (marks["flagged"], marks["holiday"]) == (1, 1)


async def test_it_moves_deletes_and_empties_the_trash(app, me):
    before = await by_subject(me)
    await app.call("move", {"mbox": "INBOX", "uid": 3, "target_mbox": OFFICE})
    await app.call("move", {"mbox": "INBOX", "uid": "2,4", "target_mbox": "Trash"})
    invoice = (await by_subject(me))["Invoice"]
    assert invoice["id"] == before["Invoice"]["id"]
    assert (await me.collections())[invoice["folder"]]["name"] == "Büro & Co"
    assert sorted(await by_subject(me, "trash")) == ["Advert", "Lunch"]

    await me.change(before["Lunch"]["id"], restore=True)
    assert list(await app.listed()) == ["Lunch", "Grüße"]
    await app.call("purge", {"mbox": "Trash"})
    assert await by_subject(me, "trash") == {}
    assert sorted(await by_subject(me)) == ["Grüße", "Invoice", "Lunch"]


async def test_a_reply_is_saved_twice_and_sent_and_leaves_one_copy(provider, app, me):
    await app.page(action="compose", mbox="INBOX", reply_uid=2)
    reply, saved = {"to": "ann@example.org", "bcc": "bo@example.org", "subject": "Re: Lunch"}, ""
    for text in ("Gladly.", "Gladly. À midi."):
        answer = await app.write(**reply, message=text, draft=1, draft_saveid=saved)
        saved = re.search(r'set_draft_id\("?(\d+)', answer)[1]
        [draft] = await me.walk(in_="drafts")
        assert (await me.get(f"/v1/drafts/{draft['id']}"))["text"].strip() == text

    assert "sent_successfully" in await app.write(**reply, message=text, draft_saveid=saved)
    [sent] = await until(lambda: provider.relay.received)
    assert sorted(sent.rcpt_tos) == ["ann@example.org", "bo@example.org"]
    assert b"bo@example.org" not in sent.content
    assert message_from_bytes(sent.content, policy=policy.default).get_content().strip() == text
    assert await me.walk(in_="drafts") == []
    assert list(await app.listed("Sent")) == ["Re: Lunch"]
    [copy] = await me.walk(in_="sent")
    lunch = (await by_subject(me, "inbox"))["Lunch"]
    assert (lunch["answered"], lunch["thread_id"]) == (True, copy["thread_id"])


async def test_it_opens_a_shared_mailbox_and_answers_as_it(engine, provider, app, me):
    team = await provider.site.person()
    support, top = team.account.address, f"Other Users/{team.account.address}"
    inbox = f"{top}/INBOX"
    await team.add(letter("Help", to=support, body="It is broken.", Message_ID="<h@example.org>"))
    await team.add(letter("Thanks", to=support))

    await shares.grant(engine, team.account, me.account, Rights.READ)
    await app.page(task="logout")
    await app.page({"user": me.account.address, "pass": PASSWORD}, task="login", action="login")
    assert {inbox, f"{top}/Sent"} <= set(app.env["mailboxes"])
    assert app.env["trash_mailbox"] == "Trash"
    assert list(await app.listed(inbox)) == ["Thanks", "Help"]
    assert "It is broken." in await app.page(action="show", mbox=inbox, uid=1)
    assert list(await app.listed(inbox, "search", q="broken", headers="body")) == ["Help"]
    assert not (await by_subject(team))["Help"]["seen"]

    await shares.grant(engine, team.account, me.account, Rights.SEND)
    await app.call("move", {"mbox": inbox, "uid": 2, "target_mbox": OFFICE})
    assert "Thanks" in await by_subject(me)
    await app.page(action="compose", mbox=inbox, reply_uid=1)
    reply = {"from": support, "to": "ann@example.org", "subject": "Re: Help", "message": "Mended."}
    assert "sent_successfully" in await app.write(**reply, store_target=f"{top}/Sent")
    [sent] = await until(lambda: provider.relay.received)
    assert sent.mail_from == support
    [copy] = await team.walk(in_="sent")
    assert copy["sent_by"] == me.account.address
    [asked] = await team.walk(in_="inbox")
    assert asked["answered"]

    await shares.revoke(engine, team.account.id, me.account.id)
    await app.page()
    assert inbox not in app.env["mailboxes"]


async def arrives(provider, me, subject, sender="ann@example.org"):
    """The name of the folder in which it lands."""
    address = me.account.address
    async with lmtp(provider.ports["lmtp"]) as mail_server:
        raw = letter(subject, sender=sender, to=address)
        assert await mail_server.deliver(raw, address, sender=sender) == [250]
    return (await me.collections())[(await by_subject(me))[subject]["folder"]]["name"]


async def test_a_filter_is_made_edited_disabled_and_deleted(provider, app, me):
    await app.page(task="settings", action="plugin.managesieve")
    to_office = {"type": "fileinto", "mailbox": OFFICE}
    await app.save_filter("Bills", [{"header": "Subject", "target": "Gebühr"}], [to_office])
    assert await arrives(provider, me, "Gebühr 1") == "Büro & Co"
    assert await arrives(provider, me, "Rechnung 1") == "Inbox"

    wider = [{"header": "Subject", "op": "regex", "target": "^Rechnung [0-9]+$"}]
    starring = {"type": "addflag", "flags": ["\\Flagged"]}
    await app.save_filter("Bills", wider, [starring, to_office], number=0)
    assert await arrives(provider, me, "Gebühr 2") == "Inbox"
    assert await arrives(provider, me, "Rechnung 2") == "Büro & Co"
    assert (await by_subject(me))["Rechnung 2"]["starred"]

    for number, folder in ((3, "Inbox"), (4, "Büro & Co")):
        await app.click("act", fid=0)
        assert await arrives(provider, me, f"Rechnung {number}") == folder
    await app.click("delete", fid=0)
    assert await arrives(provider, me, "Rechnung 5") == "Inbox"


async def test_a_vacation_is_made_edited_and_disabled(provider, app, me):
    async def set_vacation(status, reason):
        form = {"status": status, "subject": "Fort", "reason": reason, "interval": 3}
        form |= {"datefrom": "2020-01-01", "dateto": "2099-01-01", "action": "keep"}
        await app.save_vacation(form)

    await app.page(task="settings", action="plugin.managesieve-vacation")
    for status, sender, reason in (
        ("on", "ann", "Bis März.\r\n.\r\nAda"),
        ("off", "bo", "Unsent"),
        ("on", "cy", 'Bis "April".'),
    ):
        await set_vacation(status, reason)
        assert await arrives(provider, me, sender, f"{sender}@example.org") == "Inbox"
    await until(lambda: len(provider.relay.received) >= 2)
    replies = {
        sent.rcpt_tos[0]: message_from_bytes(sent.content, policy=policy.default).get_content()
        for sent in provider.relay.received
    }
    assert {to: text.split() for to, text in replies.items()} == {
        "ann@example.org": ["Bis", "März.", ".", "Ada"],
        "cy@example.org": ["Bis", '"April".'],
    }


async def test_all_that_the_filter_editor_writes_is_taken(app, me):
    operators = ("contains", "notis", "exists", "notmatches", "regex", "count-gt", "value-le")
    tests = [
        *({"header": "Subject", "op": op, "target": "5"} for op in operators),
        {"header": "From", "mod": "address", "mod_type": "detail", "target": "shop"},
        {"header": "To", "mod": "envelope", "mod_type": "domain", "target": "example.com"},
        {"header": "To", "index": 1, "index_last": 1, "comp": "i;octet", "target": "a"},
        {"header": "...", "custom_header": ["List-Id", "X-List"], "target": "a"},
        {"header": "string", "custom_var": ["${a}"], "target": "a"},
        {"header": "size", "size_op": "over", "size_target": 100, "size_item": "K"},
        {"header": "body", "trans": "content", "trans_type": "text/html", "target": "a"},
        {"header": "date", "date_part": "weekday", "op": "is", "target": "1"},
        {"header": "currentdate", "date_part": "date", "op": "value-ge", "target": "2026-01-01"},
        {"header": "message", "message": "duplicate", "duplicate_seconds": 60},
    ]
    actions = [
        {"type": "fileinto_copy", "mailbox": "Archive"},
        *({"type": kind, "target": "out@example.org"} for kind in ("redirect", "redirect_copy")),
        *({"type": kind, "target_area": "No.\r\nThanks."} for kind in ("reject", "ereject")),
        *({"type": kind, "flags": ["\\Seen"]} for kind in ("setflag", "removeflag")),
        {"type": "vacation", "reason": "Away", "interval": 90, "interval_type": "seconds"},
        {"type": "set", "varname": "a", "varvalue": "b", "varmods": ["lower"]},
        *({"type": kind} for kind in ("keep", "discard", "stop")),
    ]
    await app.page(task="settings", action="plugin.managesieve")
    await app.save_filter("Everything", tests, actions)
    [script] = (await me.get("/v1/scripts"))["items"]
    source = (await me.get(f"/v1/scripts/{script['name']}"))["source"]
    assert all(word in source for word in (":detail", ":index", "duplicate", ":seconds", "ereject"))
    assert "Your mail is being forwarded to a new address" in await by_subject(me, "inbox")
