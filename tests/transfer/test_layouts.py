"""Folder trees give the same mail on disk and inside each kind of archive."""

import os
import plistlib

import pytest

from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.found import Marks
from tests.transfer.mailboxes import CASES, Read, mail, mbox, read_file, tags, tarred, tree, zipped

PACKINGS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz backwards": lambda files: tarred(dict(reversed(files.items())), "w:gz"),
    "zip with a top directory": lambda files: zipped({f"old/{k}": v for k, v in files.items()}),
    "zip in tar": lambda files: tarred({"inner.zip": zipped(files)}),
}


@pytest.fixture(params=["directory", *PACKINGS])
def read(request, tmp_path):
    if request.param == "directory":
        return lambda files: Read(tree(tmp_path / "mail", files))
    return lambda files: read_file(tmp_path, "mail", PACKINGS[request.param](files))


def emlx(raw, **properties):
    return b"%-10d\n" % len(raw) + raw + plistlib.dumps(properties)


def test_thunderbird_folders_nest(read):
    result = read(
        {
            "Local Folders/Inbox": mbox(mail("a")),
            "Local Folders/Inbox.msf": b'// <!-- <mdb:mork:z v="1.4"/> -->',
            "Local Folders/Inbox.sbd/Bills": mbox(mail("b")),
            "Local Folders/Work": b"",
            "Local Folders/Work.sbd/Sent": mbox(mail("c")),
            "Local Folders/Work.sbd/Plans.sbd/v1.2": mbox(mail("d"), mail("e")),
            "Local Folders/Later": b"",
            "Local Folders/Later.msf": b"",
            "Local Folders/msgFilterRules.dat": b'version="9"',
            "imap.example.com/[Gmail].sbd/Sent Mail": mbox(mail("f")),
        }
    )
    assert result.places == {
        "a": "Inbox",
        "b": "Inbox|Bills",
        "c": "Work|Sent",
        "d": "Work|Plans|v1.2",
        "e": "Work|Plans|v1.2",
        "f": "Sent",
    }
    assert {("Work",), ("Later",)} <= result.folders
    assert result.skipped == []


def test_maildir_gives_folders_flags_and_keywords(read):
    result = read(
        {
            "cur/1700000000.a.host:2,FRSab": mail("a"),
            "new/1700000001.b.host": mail("b"),
            "tmp/1700000002.c.host": b"From: half a mess",
            "dovecot-keywords": b"0 $label1\n1 Gr&APw-n\n",
            "dovecot-uidlist": b"3 V1 N2",
            "dovecot.index.log": b"\x01\x02",
            ".Sent Items/cur/1700000003.d.host;2,S": mail("d"),
            ".Sent Items/maildirfolder": b"",
            ".INBOX.Junk/new/e": mail("e"),
            ".B&APw-ro.&ZeVnLA-/cur/f:2,Sa": mail("f"),
            ".R&D-team/cur/g:2,ST": mail("g"),
            ".Empty/cur/": b"",
        }
    )
    assert result.marks == {
        "a": Marks(("Inbox",), tags("Important", "Grün"), seen=True, starred=True, answered=True),
        "b": Marks(("Inbox",)),
        "d": Marks(("Sent",), seen=True),
        "e": Marks(("Spam",)),
        "f": Marks(("Büro", "日本"), seen=True),
        "g": Marks(("Trash",), seen=True),
    }
    assert ("Empty",) in result.folders
    assert result.skipped == []


def test_maildirs_side_by_side_are_folders(read):
    files = {f"me/{name}/cur/1:2,": mail(name) for name in ("INBOX", "Work", "Work/Plans")}
    assert read(files).places == {"INBOX": "Inbox", "Work": "Work", "Work/Plans": "Work|Plans"}


def test_any_text_in_a_maildir_is_mail_and_other_data_is_named(read):
    odd = [b"no headers", mail("a", body="\0\1")]
    others = {"zeros": bytes(900), "pgp": b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\n"}
    files = {"1": odd[0], "2": odd[1], **others}
    result = read({f"Maildir/cur/{name}:2,": content for name, content in files.items()})
    assert sorted(result.raws) == sorted(odd)
    assert sorted(line.rpartition("/")[2] for line in result.skipped) == [
        "pgp:2, is encrypted; decrypt it first",
        "zeros:2, is not mail",
    ]


def test_apple_mails_exports_and_library_give_folders(read):
    result = read(
        {
            "Work.mbox/mbox": mbox(mail("a")),
            "Work.mbox/table_of_contents": b"\x00\x0d\xbb\xa0",
            "Work/Plans.mbox/mbox": mbox(mail("b")),
            "Deleted Messages.mbox/mbox": mbox(mail("c")),
            "V10/1A/Cafe\u0301.mbox/Info.plist": plistlib.dumps({}),
            "V10/1A/Cafe\u0301.mbox/Old.mbox/2B/Data/Messages/7.emlx": emlx(mail("d"), flags=0x15),
            ".DS_Store": b"\x00\x00\x00\x01Bud1",
            "__MACOSX/Work.mbox/._mbox": b"\x00\x05\x16\x07",
        }
    )
    assert result.places == {"a": "Work", "b": "Work|Plans", "c": "Trash", "d": "Café|Old"}
    assert result.marks["d"] == Marks(("Café", "Old"), seen=True, starred=True, answered=True)
    assert result.skipped == []


def test_takeouts_file_names_no_folder(read):
    result = read(
        {
            "Takeout/Mail/All mail Including Spam and Trash.mbox": (
                CASES / "takeout.mbox"
            ).read_bytes(),
            "Takeout/archive_browser.html": b"<!DOCTYPE html>",
        }
    )
    assert set(result.places.values()) == {"Inbox", "Sent", "Archive", "Spam", "Trash"}
    assert (result.folders, result.skipped) == (set(), [])


def test_directories_of_single_messages_name_no_folder(read):
    assert read({"2019/a.eml": mail("a"), "new/b.eml": mail("b")}).places == {"a": "", "b": ""}


def test_a_file_that_is_not_mail_is_named_and_the_rest_is_read(read):
    others = {
        "b.png": b"\x89PNG\r\n\x1a\n",
        "c.txt": b"Todo: buy milk\n",
        "d.txt": b"From here on it is prose.\nMore of it.\n",
        "e.eml": bytes(range(256)),
        "f.docx": zipped({"word/document.xml": b"<xml/>"}),
    }
    result = read({"a.eml": mail("a"), **others, "z.eml": mail("z")})
    assert set(result.marks) == {"a", "z"}
    assert sorted(line.rpartition("/")[2] for line in result.skipped) == [
        f"{name} is not mail" for name in others
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"7z\xbc\xaf\x27\x1c", "unpack it first"),
        (mbox(mail("a")).decode().encode("utf-16"), "UTF-16"),
        (mbox(mail("a"), mail("b")).replace(b"\n", b"\r"), "CR alone"),
    ],
)
def test_mail_in_a_form_that_is_not_read_is_refused_with_its_cause(tmp_path, content, cause):
    [line] = read_file(tmp_path, "mail", content).skipped
    assert cause in line


@pytest.mark.parametrize(
    ("files", "path", "folder"),
    [
        ({"Sent.mbox": mbox(mail("a"))}, "Sent.mbox", ""),
        ({"Work.sbd/Plans": mbox(mail("a"))}, "Work.sbd", "Plans"),
        ({"Work/cur/1:2,": mail("a")}, "Work", ""),
        ({"Work.mbox/mbox": mbox(mail("a"))}, "Work.mbox", "Work"),
        ({"Work.mbox/mbox": mbox(mail("a"))}, "Work.mbox/mbox", "Work"),
    ],
)
def test_the_path_itself_names_no_folder_unless_it_is_apples(tmp_path, files, path, folder):
    assert Read(tree(tmp_path, files) / path).places == {"a": folder}


def test_emlx_gives_its_exact_message_and_its_time(tmp_path):
    [found] = read_file(tmp_path, "7.emlx", emlx(mail("a"), **{"date-received": 1234})).found
    assert (found.raw, found.file_time) == (mail("a"), 1234)


def test_emlx_with_a_damaged_end_keeps_what_is_whole(tmp_path):
    whole = emlx(mail("a"), flags=1)
    assert read_file(tmp_path, "7.emlx", whole[:-20]).raws == [mail("a")]
    assert read_file(tmp_path, "8.emlx", whole[:50]).skipped == ["8.emlx is truncated"]


def test_the_attachments_that_a_partial_emlx_lacks_are_named(tmp_path):
    part = "--b\nContent-Type: application/pdf\nX-Apple-Content-Length: 900\n\n\n--b--\n"
    raw = mail("a", "Content-Type: multipart/mixed; boundary=b", body=part)
    read = read_file(tmp_path, "7.partial.emlx", emlx(raw))
    [line] = read.skipped
    assert (read.raws, line.startswith("the attachments of")) == ([raw], True)


def test_every_single_message_of_the_cases_is_read_byte_for_byte():
    for path in CASES.glob("*.eml"):
        assert Read(path).raws == [path.read_bytes()]


def test_a_single_message_may_have_50_mib_and_no_more(tmp_path):
    largest = mail("a").ljust(MAX_MESSAGE_BYTES, b"x")
    assert read_file(tmp_path, "a.eml", largest).raws == [largest]
    assert read_file(tmp_path, "b.eml", largest + b"x").skipped == [
        "b.eml is larger than the 50 MiB that a message may have"
    ]


def test_links_in_circles_pipes_and_empty_files_do_not_stop_the_walk(tmp_path):
    top = tree(tmp_path / "mail", {"a.eml": mail("a"), "empty.eml": b""})
    (top / "circle").symlink_to(top)
    (top / "dangling").symlink_to(top / "nowhere")
    os.mkfifo(top / "pipe")
    result = Read(top)
    assert result.raws == [mail("a")]
    assert result.skipped == [
        "mail/dangling cannot be read: No such file or directory",
        "mail/empty.eml is empty",
        "mail/pipe is not a regular file",
    ]


def test_folders_that_differ_only_in_case_stay_apart(read):
    names = (".Work", ".work", ".work.Plans", ".Sent", ".sent")
    assert read({f"{name}/cur/1:2,": mail(name) for name in names}).places == {
        ".Work": "Work",
        ".work": "work (2)",
        ".work.Plans": "work (2)|Plans",
        ".Sent": "Sent",
        ".sent": "Sent",
    }


def test_takeouts_settings_are_litter_in_any_language_and_other_json_is_not(read):
    names = ("Takeout/Mail/User Settings/Filters", "Takeout/E-Mail/Einstellungen/Filter", "mail")
    [line] = read({f"{name}.json": b'{"filter": []}' for name in names}).skipped
    assert line.endswith("/mail.json is not mail")


@pytest.mark.parametrize(
    ("path", "notices"), [(".", 1), ("ImapMail/example.com/INBOX", 1), ("Mail", 0)]
)
def test_it_says_once_that_thunderbirds_imap_files_hold_no_flags(tmp_path, path, notices):
    names = ("ImapMail/example.com/INBOX", "ImapMail/example.com/Work", "Mail/Local Folders/Old")
    result = Read(tree(tmp_path, {name: mbox(mail("a")) for name in names}) / path)
    assert (["imaps://" in text for text in result.notices], result.skipped) == (
        [True] * notices,
        [],
    )
