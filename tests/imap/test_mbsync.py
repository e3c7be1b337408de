"""mbsync keeps a Maildir and an account alike, in both directions."""

import re
from mailbox import Maildir, MaildirMessage

import pytest

from tests.imap.apps import by_subject, providing, raw_of, run
from tests.support.api import letter
from tests.support.programs import APT, need

pytestmark = pytest.mark.slow

SETTINGS = """
FSync no

IMAPStore far
Host localhost
Port {port}
User {me.account.address}
Pass {me.token}
AuthMechs LOGIN
SSLType IMAPS
SystemCertificates no
CertificateFile {authority}

MaildirStore near
Path {home}/mail/
Inbox {home}/mail/INBOX
SubFolders Verbatim

Channel all
Far :far:
Near :near:
Patterns *
Create Both
Remove Both
Expunge Both
CopyArrivalDate yes
SyncState {home}/state/
"""


class Mbsync:
    def __init__(self, home):
        self.home = home

    async def sync(self):
        """Gives the commands that it sent."""
        printed = await run(self.home, "mbsync", "--all", "--debug-net")
        assert not re.search(r"(?im)^(\w+ )?(error|warning)", printed), printed
        return re.findall(r">>> \d+ (.*?)\r?\n", printed)

    def folder(self, name, create=False):
        return Maildir(self.home / "mail" / name, create=create)

    def flags(self, name):
        """By subject, as Maildir spells them."""
        return {message["Subject"]: message.get_flags() for message in self.folder(name)}

    def file(self, name, subject):
        files = self.home.glob(f"mail/{name}/*/*")
        [found] = (file for file in files if f"Subject: {subject}\n".encode() in file.read_bytes())
        return found

    def flag(self, name, subject, flags):
        file = self.file(name, subject)
        file.rename(file.parent.with_name("cur") / f"{file.name.partition(':')[0]}:2,{flags}")

    def add(self, name, raw, flags=""):
        message = MaildirMessage(raw.replace(b"\r\n", b"\n"))
        message.set_subdir("cur")
        message.set_flags(flags)
        self.folder(name, create=True).add(message)


@pytest.fixture
async def provider(engine, tmp_path):
    need("mbsync", f"{APT}isync")
    async with providing(engine, tmp_path, "imaps") as provider:
        yield provider


@pytest.fixture
def site(provider):
    return provider.site


@pytest.fixture
def mbsync(provider, me, tmp_path):
    (tmp_path / "mail").mkdir()
    (tmp_path / ".mbsyncrc").write_text(
        SETTINGS.format(
            port=provider.ports["imaps"], me=me, authority=provider.authority, home=tmp_path
        )
    )
    return Mbsync(tmp_path)


def transfers(commands):
    return [command for command in commands if re.search(r"BODY|^APPEND|^UID STORE", command)]


async def test_changes_on_both_sides_meet_and_nothing_is_sent_twice(mbsync, me):
    names = ("read here", "starred there", "deleted here", "moved there", "destroyed there")
    ids = {name: (await me.add(letter(name)))["id"] for name in names}
    awkward = letter("Bytes", body="Grüße\r\n.\r\nFrom here\r\n" + "x" * 200_000)
    await me.add(awkward.replace(b"\r\n", b"\n"))
    tag = await me.make("tag", "Kept")
    await me.change(ids["read here"], add_tags=[tag])
    await mbsync.sync()
    assert mbsync.flags("INBOX") == dict.fromkeys([*names, "Bytes"], "")
    downloaded = mbsync.file("INBOX", "Bytes").read_bytes()
    assert re.sub(rb"X-TUID: .*\n", b"", downloaded) == awkward.replace(b"\r\n", b"\n")
    assert transfers(await mbsync.sync()) == []

    mbsync.flag("INBOX", "read here", "PRS")
    mbsync.flag("INBOX", "deleted here", "T")
    mbsync.add("INBOX", letter("new here", body="Ça va?"), "F")
    await me.change(ids["starred there"], starred=True)
    await me.change(ids["moved there"], folder="archive")
    await me.delete(f"/v1/messages/{ids['destroyed there']}")
    await me.add(letter("new there"))
    await mbsync.sync()

    here, there = mbsync.flags("INBOX"), await by_subject(me, "inbox")
    assert here == {
        "Bytes": "",
        "read here": "PRS",
        "starred there": "F",
        "new here": "F",
        "new there": "",
    }
    assert mbsync.flags("Archive") == {"moved there": ""}
    assert there.keys() == here.keys()
    assert [there["read here"][key] for key in ("seen", "answered", "tags")] == [True, True, [tag]]
    assert there["new here"]["starred"]
    assert (await raw_of(me, there["new here"])).endswith("\r\n\r\nÇa va?\r\n".encode())
    assert await by_subject(me, "trash") == {}
    assert transfers(await mbsync.sync()) == []


async def test_folders_with_awkward_names_are_made_and_removed_on_both_sides(mbsync, me):
    # This mbsync names its directories in modified UTF-7, as they are on the wire.
    from_there = {
        "Tom & Jerry": "Tom &- Jerry",
        'say "hi" \\o': 'say "hi" \\o',
        "100% [done] (*)": "100% [done] (*)",
        "a/b": "a&IhU-b",
        "NIL": "NIL",
        "日本語": "&ZeVnLIqe-",
    }
    folders = {name: await me.make("folder", name) for name in from_there}
    for n, folder in enumerate(folders.values()):
        await me.add(letter(f"No. {n}"), folder=folder)
    (mbsync.home / "mail/Caf&AOk-").mkdir()
    mbsync.add("Caf&AOk-/v1.2 {3}", letter("Deep"))
    await mbsync.sync()

    for n, directory in enumerate(from_there.values()):
        assert mbsync.flags(directory) == {f"No. {n}": ""}
    named = {each["name"]: each for each in (await me.collections()).values()}
    assert named["v1.2 {3}"]["parent_id"] == named["Café"]["id"]
    assert list(await by_subject(me, named["v1.2 {3}"]["id"])) == ["Deep"]

    mbsync.flag("NIL", "No. 4", "T")
    await mbsync.sync()
    await me.delete(f"/v1/collections/{folders['NIL']}")
    assert transfers(await mbsync.sync()) == []
    assert not (mbsync.home / "mail/NIL/cur").exists()
