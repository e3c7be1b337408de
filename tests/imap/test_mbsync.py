"""mbsync keeps a Maildir and an account alike, in both directions."""

import re

import pytest

from tests.imap.apps import by_subject, provider_fixtures, raw_of
from tests.imap.mbsync import Mbsync, transfers
from tests.support.api import letter

pytestmark = pytest.mark.slow

provider, site = provider_fixtures("imaps", needs={"mbsync": "isync"})


@pytest.fixture
def mbsync(provider, me, tmp_path):
    mbsync = Mbsync(tmp_path)
    mbsync.configure(provider.ports["imaps"], provider.authority, me.account.address, me.token)
    return mbsync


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
