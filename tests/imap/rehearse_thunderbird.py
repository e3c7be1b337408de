"""A day's mail in the real Thunderbird, with what the browser client shows checked beside it.

Thunderbird is large, so this runs only when named, and only where it cannot reach its makers:

    unshare --map-root-user --net pytest tests/imap/rehearse_thunderbird.py
"""

import random
import socket
import subprocess
from email import message_from_bytes, policy
from email.message import EmailMessage
from hashlib import sha256
from pathlib import Path

import pytest

from mailstore.accounts import shares
from mailstore.accounts.shares import Rights
from tests.imap.apps import by_subject, providing, raw_of, shows
from tests.imap.thunderbird import thunderbird_of
from tests.support.api import letter
from tests.support.post import until
from tests.support.programs import need_all
from tests.support.servers import eventually
from tests.support.stores import embedded_only

pytestmark = [pytest.mark.slow, embedded_only]

PASSWORD = "grün ist die Heide"
FILE = random.Random(1).randbytes(300_000)  # Thunderbird fetches in pieces of 64 KB


@pytest.fixture
def no_network():
    need_all({"thunderbird": "thunderbird", "ip": "iproute2"})
    if Path("/proc/net/route").read_text().splitlines()[1:] or len(socket.if_nameindex()) > 1:
        pytest.skip("run it under `unshare --map-root-user --net`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@pytest.fixture
async def provider(no_network, engine, tmp_path):
    async with providing(engine, tmp_path, "imaps", "submissions") as provider:
        yield provider


@pytest.fixture
async def me(provider):
    me = await provider.site.person(password=PASSWORD)
    await me.make("folder", "Büro & Co")
    report = EmailMessage(policy.SMTP)
    report["From"], report["Subject"] = "Jörg <jorg@example.org>", "Grüße"
    report["Message-ID"] = "<report@example.org>"
    report.set_content("Die Zahlen für März.")
    report.add_attachment(FILE, "application", "pdf", filename="März.pdf")
    await me.add(report.as_bytes())
    await me.add(letter("Lunch", body="At the harbour?", Message_ID="<lunch@example.org>"))
    for subject in ("Invoice", "Advert"):
        await me.add(letter(subject))
    return me


@pytest.fixture
async def app(provider, me, tmp_path):
    async with thunderbird_of(provider, me, PASSWORD, tmp_path) as app:
        yield app


async def test_a_day_of_mail(provider, app, me):
    """One test, since Thunderbird is slow to start."""
    await listing(app, me)
    await reading(app, me)
    await searching(app)
    await marking(app, me)
    await filing(app, me)
    await replying(app, me, provider.relay)
    await handing_over(app, me, provider.relay)
    await tidying(app, me)


async def test_a_shared_mailbox(engine, provider, me, tmp_path):
    team = await provider.site.person()
    desk = await team.make("folder", "Desk")
    for subject in ("Help", "Thanks"):
        await team.add(letter(subject), folder=desk)
    await shares.grant(engine, team.account, me.account, Rights.ORGANISE)
    async with thunderbird_of(provider, me, PASSWORD, tmp_path) as app:
        assert await app.do("""
            const { parent } = await until(() => folder("Desk"));
            const trash = root.getFoldersWithFlags(Ci.nsMsgFolderFlags.Trash);
            return [parent.parent.name, parent.name, trash.map((each) => each.parent == root)];
        """) == ["Other Users", team.account.address, [True]]
        assert await app.listed("Desk") == {"Help": [], "Thanks": []}
        await app.do("""
            const desk = folder("Desk");
            desk.markMessagesFlagged([header("Desk", "Help")], true);
            await finished((listener) => MailServices.copy.copyMessages(
              desk, [header("Desk", "Thanks")], folder("Büro & Co"), true, listener, null, false));
        """)
        await shows(team, desk, lambda mail: list(mail) == ["Help"] and mail["Help"]["starred"])
        assert list(await app.listed("Büro & Co")) == ["Thanks"]


async def listing(app, me):
    names = await app.do("return all().map((each) => each.name.toLowerCase());")
    assert sorted(names) == ["archive", "büro & co", "drafts", "inbox", "sent", "spam", "trash"]
    assert await app.listed("Inbox") == {"Grüße": [], "Lunch": [], "Invoice": [], "Advert": []}
    await app.at_rest()
    await me.add(letter("Pushed"))
    await app.do("await until(() => header('Inbox', 'Pushed'));")  # by IDLE: nothing asks


async def reading(app, me):
    shown = await app.do("""
        const message = header("Inbox", "Grüße");
        const pane = main.document.getElementById("tabmail").currentAbout3Pane;
        pane.displayFolder(folder("Inbox"));
        pane.selectMessage(message);
        const view = pane.messageBrowser.contentWindow;
        const text = () => view.getMessagePaneBrowser().contentDocument?.body?.textContent;
        const file = await until(() => text()?.includes("Zahlen") && view.currentAttachments[0]);
        const digest = await main.crypto.subtle.digest("SHA-256", await file.fetchAttachment());
        await until(() => message.isRead);
        const hex = new Uint8Array(digest).toHex();
        const seen = [text(), message.mime2DecodedAuthor, file.name, hex];
        pane.threadTree.selectedIndex = -1;
        return seen;
    """)
    assert "Die Zahlen für März." in shown[0]
    assert shown[1:] == ["Jörg <jorg@example.org>", "März.pdf", sha256(FILE).hexdigest()]
    await shows(me, "inbox", lambda mail: [s for s in mail if mail[s]["seen"]] == ["Grüße"])


async def searching(app):
    search = """
        const session = Cc["@mozilla.org/messenger/searchSession;1"]
          .createInstance(Ci.nsIMsgSearchSession);
        session.addScopeTerm(Ci.nsMsgSearchScope.onlineMail, folder("Inbox"));
        const term = session.createTerm(), value = term.value;
        value.attrib = term.attrib = Ci.nsMsgSearchAttrib[field];
        value.str = text;
        Object.assign(term, { value, op: Ci.nsMsgSearchOp.Contains, booleanAnd: true });
        session.appendTerm(term);
        const found = [];
        await new Promise((resolve) => {
          session.registerListener({
            onNewSearch() {}, onSearchDone: resolve,
            onSearchHit: (each) => found.push(each.mime2DecodedSubject),
          });
          session.search(null);
        });
        return found;
    """
    assert await app.do(search, field="Body", text="harbour") == ["Lunch"]
    assert await app.do(search, field="Body", text="März") == ["Grüße"]
    assert await app.do(search, field="Subject", text="voic") == ["Invoice"]
    assert await app.do(search, field="Sender", text="nobody") == []


async def marking(app, me):
    await app.do("""
        MailServices.tags.addTag("Für später", "#008000", "");
        const invoice = [header("Inbox", "Invoice")], inbox = folder("Inbox");
        inbox.markMessagesFlagged(invoice, true);
        inbox.addKeywordsToMessages(invoice, "$label1");
        inbox.addKeywordsToMessages(invoice, MailServices.tags.getKeyForTag("Für später"));
    """)
    mail = await shows(me, "inbox", lambda mail: len(mail["Invoice"]["tags"]) == 2)
    assert mail["Invoice"]["starred"]
    collections = await me.collections()
    important, later = mail["Invoice"]["tags"]
    assert collections[important]["name"] == "Important"
    assert collections[later]["name"] == "für später"  # it keeps the capitals to itself

    await app.at_rest()
    await me.patch(f"/v1/collections/{important}", {"name": "Urgent"})
    await me.change(mail["Pushed"]["id"], seen=True, starred=True, add_tags=[important])
    await app.do("await until(() => header('Inbox', 'Pushed').isFlagged);")
    assert (await app.listed("Inbox"))["Pushed"] == ["read", "starred", "$label1"]


async def filing(app, me):
    before = await by_subject(me)
    await app.do("""
        const inbox = folder("Inbox");
        await finished((listener) => MailServices.copy.copyMessages(
          inbox, [header("Inbox", "Invoice")], folder("Büro & Co"), true, listener, null, false));
        await until(() => isKept(header("Büro & Co", "Invoice")));
        inbox.deleteMessages([header("Inbox", "Advert")], null, false, false, null, false);
        await until(() => header("Trash", "Advert"));
    """)
    await shows(me, "trash", lambda mail: list(mail) == ["Advert"])
    invoice = (await by_subject(me))["Invoice"]
    assert (await me.collections())[invoice["folder"]]["name"] == "Büro & Co"
    assert (invoice["id"], invoice["tags"]) == (before["Invoice"]["id"], before["Invoice"]["tags"])
    assert list(await app.listed("Büro & Co")) == ["Invoice"]

    await me.change(before["Advert"]["id"], restore=True)
    await me.change(before["Pushed"]["id"], folder="archive")
    assert sorted(await app.listed("Inbox")) == ["Advert", "Grüße", "Lunch"]
    assert await app.listed("Trash") == {}


async def save(app, me, text):
    """Types that, and saves. The browser must then show one draft, which has it."""
    await app.do(
        """
        composer().GetCurrentEditor().insertText(text);
        await new Promise((resolve) => {
          composer().addEventListener("aftersave", resolve, { once: true });
          composer().goDoCommand("cmd_saveAsDraft");
        });
        """,
        text=text,
    )

    async def is_shown():
        return [text in draft["preview"] for draft in await me.walk(in_="drafts")] == [True]

    await eventually(is_shown)
    assert len(await app.listed("Drafts")) == 1


async def replying(app, me, relay):
    await app.do("await compose('Reply', header('Inbox', 'Lunch'));")
    await save(app, me, "Gladly.")
    await save(app, me, " À midi.")
    await app.do("composer().goDoCommand('cmd_sendNow'); await until(() => !composer());")
    [sent] = await until(lambda: relay.received)
    assert sent.rcpt_tos == ["ann@example.org"]
    body = message_from_bytes(sent.content, policy=policy.default).get_body(["plain"])
    assert "Gladly. À midi." in body.get_content()

    await shows(me, "drafts", lambda mail: not mail)
    assert len(await app.listed("Sent")) == 1
    [copy] = await me.walk(in_="sent")
    lunch = (await by_subject(me, "inbox"))["Lunch"]
    assert (lunch["answered"], lunch["thread_id"]) == (True, copy["thread_id"])
    assert b"In-Reply-To: <lunch@example.org>" in await raw_of(me, copy)


async def handing_over(app, me, relay):
    """A draft goes from Thunderbird to the browser, and another the other way."""
    await app.do("await compose('Reply', header('Inbox', 'Grüße'));")
    await save(app, me, "Danke schön.")
    await app.do("composer().close(); await until(() => !composer());")
    [begun] = await me.walk(in_="drafts")
    assert "Danke schön." in (await me.get(f"/v1/drafts/{begun['id']}"))["text"]
    await me.post("/v1/send", {"draft_id": begun["id"]})
    await until(lambda: "jorg@example.org" in relay.recipients)
    assert b"X-Mozilla" not in relay.received[-1].content
    assert (await by_subject(me, "inbox"))["Grüße"]["answered"]

    people = {"to": [{"email": "bo@example.org"}], "bcc": [{"email": "cy@example.org"}]}
    await me.post("/v1/drafts", {"subject": "Plans", "text": "So far.", **people})
    assert list(await app.listed("Drafts")) == ["Plans"]
    await app.do("""
        (await compose("Draft", header("Drafts", "Plans"))).goDoCommand("cmd_sendNow");
        await until(() => !composer());
    """)
    await until(lambda: len(relay.received) == 3)
    assert sorted(relay.received[-1].rcpt_tos) == ["bo@example.org", "cy@example.org"]
    assert b"cy@example.org" not in relay.received[-1].content
    await shows(me, "drafts", lambda mail: not mail)
    assert sorted(await by_subject(me, "sent")) == ["Plans", "Re: Grüße", "Re: Lunch"]
    await app.do("await until(() => header('Sent', 'Plans'));")
    await app.listed("Sent")
    assert await app.do("return [...folder('Sent').messages].length;") == 3


async def tidying(app, me):
    """Thunderbird deletes a folder by moving it into the trash."""
    await app.do("""
        folder("Büro & Co").deleteSelf(main.msgWindow);
        await until(() => folder("Trash").hasSubFolders);
        await finished((listener) => folder("Trash").emptyTrash(listener));
    """)
    await shows(me, "all", lambda mail: "Invoice" not in mail)
    assert await by_subject(me, "trash") == {}
    assert "Büro & Co" not in [each["name"] for each in (await me.collections()).values()]
