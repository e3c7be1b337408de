"""Outlook's files, and what the real `readpst` makes of them."""

import asyncio
import gzip
import subprocess
import sys
import tempfile
from subprocess import PIPE

import pytest

from mailstore.transfer.finding.sources import find
from mailstore.transfer.found import Found
from tests.support.servers import eventually
from tests.transfer.accounts import import_paths, paths, summaries
from tests.transfer.mailboxes import CASES, Read, mail, mbox, read_file, tree, zipped
from tests.transfer.outlook import contact, message, pst

pytestmark = pytest.mark.slow

FOLDERS = {
    ("Inbox",): [message("new"), message("old", read=True)],
    ("Inbox", "Bills"): [message("bill")],
    ("Sent Items",): [message("sent", read=True)],
    ("Deleted Items",): [message("gone")],
    ("Kunden",): [],
    ("Kunden", "Müller"): [message("filed")],
    ("Contacts",): [contact("Mara")],
}
PLACES = {
    "new": "Inbox",
    "old": "Inbox",
    "bill": "Inbox|Bills",
    "sent": "Sent",
    "gone": "Trash",
    "filed": "Kunden|Müller",
}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where temporary files go."""
    (path := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return path


def converted(tmp_path, option):
    tree(tmp_path, {"a.pst": pst(FOLDERS), "out/": b""})
    line = ["readpst", "-q", "-D", option, "-o", tmp_path / "out", tmp_path / "a.pst"]
    subprocess.run(line, check=True)
    return tmp_path / "out"


def seen(result):
    return {subject for subject, marks in result.marks.items() if marks.seen}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped({"x/a.pst": data})])
def test_a_pst_gives_its_folders_and_read_flags_and_no_contacts(tmp_path, scratch, pack):
    result = read_file(tmp_path, "backup", pack(pst(FOLDERS)))
    assert (result.places, seen(result), result.skipped) == (PLACES, {"old", "sent"}, [])
    assert "Grüße.\nFrom here on".encode() in result.raws[0]
    assert ["(1 in all)" in notice for notice in result.notices] == [True]
    assert not any(scratch.iterdir())


async def test_a_later_copy_of_a_pst_adds_only_what_is_new(site, me, tmp_path):
    path = tmp_path / "a.pst"
    path.write_bytes(pst({("Sent Items",): [message("a")]}))
    await import_paths(site, me, path)
    path.write_bytes(pst({("Sent Items",): [message("b"), message("a", read=True)]}))
    tally = await import_paths(site, me, path)
    assert (tally.added, tally.already_there, tally.skipped) == (1, 1, 0)
    assert {m["subject"]: m["seen"] for m in await me.walk(in_="sent")} == {"a": True, "b": False}


def test_a_folders_name_means_nothing_to_the_file_system(tmp_path, scratch):
    folders = {(name,): [message(name)] for name in ("..", "A/B: c", "cur", "x.mbox", "9.eml")}
    result = read_file(tmp_path, "a.pst", pst(folders))
    assert result.places == {name: name for (name,) in folders} | {"..": "..1"}
    assert not any(scratch.iterdir())


def test_built_in_folders_are_found_under_exchanges_top_folder(tmp_path):
    top = ("ada@example.com", "Top of Information Store")
    folders = {top[:1]: [], top: [], (*top, "Sent Items"): [message("a")]}
    assert read_file(tmp_path, "a.pst", pst(folders)).places == {"a": "Sent"}


def test_a_damaged_pst_is_named_and_gives_what_is_whole(tmp_path, scratch):
    cut = read_file(tmp_path, "a.pst", pst({("Inbox",): [message("a"), message("b")]})[:-200])
    assert ("a" in cut.places, cut.skipped[-1]) == (True, "a.pst is truncated")
    [line] = read_file(tmp_path, "b.pst", b"!BDN" + bytes(999)).skipped
    assert line.startswith("b.pst is damaged")
    assert not any(scratch.iterdir())


def test_without_readpst_it_says_what_to_install_and_reads_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = Read(tree(tmp_path / "mail", {"a.pst": pst(FOLDERS), "b.eml": mail("b")}))
    assert (result.raws, ["pst-utils" in line for line in result.skipped]) == ([mail("b")], [True])


def test_the_unpacked_mail_is_for_its_owner_alone(tmp_path, scratch):
    items = find([tree(tmp_path, {"a.pst": pst(FOLDERS)}) / "a.pst"])
    next(item for item in items if isinstance(item, Found))
    assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
    items.close()


async def test_a_killed_import_leaves_no_unpacked_mail(tmp_path, scratch):
    script = (
        "import pathlib, sys\nfrom mailstore.transfer.finding.sources import find\n"
        "for item in find([pathlib.Path(sys.argv[1])]):\n    input('.')"
    )
    line = [sys.executable, "-c", script, tree(tmp_path, {"a.pst": pst(FOLDERS)}) / "a.pst"]
    reader = await asyncio.create_subprocess_exec(*line, stdin=PIPE, stdout=PIPE)
    await reader.stdout.read(1)
    was_unpacked = any(scratch.rglob("*.eml"))
    reader.kill()
    await reader.communicate()
    assert was_unpacked

    async def is_clean():
        return not any(scratch.iterdir())

    await eventually(is_clean)


@pytest.mark.parametrize("option", ["-r", "-u", "-e", "-m", "-M", "-S", "-k"])
def test_each_layout_of_readpst_gives_the_same_folders(tmp_path, option):
    out = converted(tmp_path, option)
    [top] = out.iterdir()
    for result in map(Read, (out, top)):
        assert (result.places, seen(result), result.skipped) == (PLACES, {"old", "sent"}, [])
        assert len(result.notices) == 1


def test_an_attachment_that_readpst_took_out_is_named_and_is_no_mail(tmp_path):
    out = converted(tmp_path, "-S")
    tree(out, {"Ada's mail/Sent Items/1-old.zip": zipped({"a.eml": mail("attached")})})
    result = Read(out)
    assert (result.places, ["-S" in line for line in result.skipped]) == (PLACES, [True])


def test_plain_directories_of_other_programs_still_name_no_folder(tmp_path):
    files = {"Sent/1.eml": mail("a"), "home/mbox": mbox(mail("b"))}
    assert Read(tree(tmp_path, files)).places == {"a": "", "b": ""}


async def test_the_recursive_layout_is_imported_with_its_folders(site, me):
    await import_paths(site, me, CASES / "readpst-recursive")
    folders = await paths(me, "folder")
    assert {item["subject"]: folders[item["folder"]] for item in await summaries(me)} == {
        "Came in": ("Inbox",),
        "Went out": ("Sent",),
        "Filed": ("Clients",),
    }
