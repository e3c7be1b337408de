import mailbox
import stat
from collections import Counter

import pytest
from hypothesis import given, settings

from mailstore.errors import Conflict
from mailstore.transfer.formats.manifest import Origin
from mailstore.transfer.found import Collections, Marks
from mailstore.transfer.outbound.export_directory import claimed
from mailstore.transfer.outbound.writers import Entry, Format, writer_for
from tests.transfer.mailboxes import Read, counted_by_python, mail, read_file, tarred
from tests.transfer.strategies import accounts

both_formats = pytest.mark.parametrize("format", Format)
INBOX = ("Inbox",)


def export(top, format, folders, messages, tags=()):
    entries = [Entry(n, len(raw), marks, at) for n, (raw, marks, at) in enumerate(messages)]
    with claimed(top, Origin("ada", format)) as directory:
        writer = writer_for(directory, Collections(tuple({INBOX, *folders}), tuple(tags)))
        for entry in writer.begin(entries):
            writer.write(entry.marks.folder, [(entry, messages[entry.serial][0])])
        writer.finish()


def read_back(read):
    return Counter((found.raw, found.marks, found.received_at) for found in read.found)


@both_formats
@settings(max_examples=80)
@given(account=accounts())
def test_what_is_written_is_read_back(tmp_path_factory, format, account):
    folders, tags, messages = account
    top = tmp_path_factory.mktemp("export") / "a" / "b" / "out"
    export(top, format, folders, messages, tags)
    read = Read(top)
    assert read_back(read) == Counter(messages)
    assert (read.folders, read.tags, read.skipped) == (set(folders), set(tags), [])
    assert counted_by_python(top, format) == len(messages)
    assert [path for path in top.parents[2].rglob("*") if top not in path.parents] == [
        *(top.parents[1], top.parent, top)
    ]


@both_formats
def test_folders_may_nest_deeper_than_a_path_can(tmp_path, format):
    folders = [("深" * 255,) * depth for depth in range(1, 41)]
    messages = [(mail(len(folder)), Marks(folder), 0) for folder in folders]
    export(tmp_path / "out", format, folders, messages)
    assert read_back(Read(tmp_path / "out")) == Counter(messages)


@both_formats
def test_a_message_keeps_a_hundred_tags_even_through_an_archive(tmp_path, format):
    tags = tuple((f"{n} " + "ü" * 250,) for n in range(100))
    messages = [(mail("a"), Marks(INBOX, tags), 5)]
    export(tmp_path / "out", format, [], messages, tags)
    paths = sorted(path for path in (tmp_path / "out").rglob("*") if path.is_file())
    files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in paths}
    assert read_back(read_file(tmp_path, "out.tgz", tarred(files, "w:gz"))) == Counter(messages)


def test_other_programs_see_the_flags_of_an_mbox(tmp_path):
    marks = Marks(INBOX, (("Travel",),), seen=True, starred=True, answered=True)
    export(tmp_path, Format.MBOX, [], [(mail("a"), marks, 1709542800)])
    box = mailbox.mbox(tmp_path / "Inbox.mbox")
    [message] = box
    box.close()
    assert (message["Subject"], message["X-Keywords"]) == ("a", "Travel")
    assert message.get_flags() == "ROAF"
    assert message.get_from() == "mailstore Mon Mar  4 09:00:00 2024"


def test_other_programs_see_the_folders_flags_and_dates_of_a_maildir(tmp_path):
    marks = Marks(("Büro", "v1.2"), (("To do",),), *[True] * 5, keywords=("$Forwarded",))
    messages = [(mail("a"), marks, 1709542800)]
    export(tmp_path, Format.MAILDIR, [("Büro",), marks.folder], messages, marks.tags)
    [message] = mailbox.Maildir(tmp_path).get_folder("B&APw-ro.v1_2")
    assert (message.get_flags(), message.get_date()) == ("DFRSTab", 1709542800)
    assert (tmp_path / ".B&APw-ro.v1_2/dovecot-keywords").read_text() == "0 To=20do\n1 $Forwarded\n"


@both_formats
def test_an_export_is_for_its_owners_eyes_only(tmp_path, format):
    export(tmp_path / "out", format, [("a",), ("a", "b")], [(mail("a"), Marks(("a", "b")), 0)])
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {0o600, 0o700}


@both_formats
@pytest.mark.parametrize("target", [".", "precious", "dangling"])
def test_an_export_never_overwrites(tmp_path, format, target):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "dangling").symlink_to(tmp_path / "nowhere")
    with pytest.raises(Conflict, match="never overwrites"):
        export(tmp_path / target, format, [], [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dangling", "precious"]
    assert (tmp_path / "precious").read_text() == "mine"
