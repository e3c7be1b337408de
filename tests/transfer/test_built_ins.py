"""At most one folder of a source becomes each built-in folder."""

import json
from itertools import permutations

import pytest

from mailstore.transfer.found import Marks
from tests.support.stores import embedded_only
from tests.transfer.accounts import paths, summaries
from tests.transfer.mailboxes import Read, mail, mbox, read_file, tags, tarred, tree


def maildir(*folders):
    return {f".{folder}/cur/1:2,": mail(folder) for folder in folders}


def takeout(*labels):
    return mbox(*(mail(label, f"X-Gmail-Labels: {label}") for label in labels))


@pytest.mark.parametrize(
    "places",
    [
        {"Bin": "Bin", "Deleted": "Deleted", "Trash": "Trash"},
        {"Bin": "Bin", "Bin.Old": "Bin|Old", "Deleted Items": "Trash"},
        {"Bin": "Trash", "Bin.Old": "Trash|Old", "Junk": "Spam"},
        {"Junk": "Junk", "spam": "Spam", "Sent": "Sent", "Sent Items": "Sent Items"},
        {"INBOX.Trash": "Trash", "Papierkorb": "Papierkorb"},
        {"INBOX.Trash": "Inbox|Trash", "Trash": "Trash"},
        {"[Gmail].Bin": "Trash", "Deleted Messages": "Deleted Messages"},
        {"Posteingang": "Posteingang", "INBOX": "Inbox"},
    ],
    ids=", ".join,
)
def test_the_best_name_wins_in_whatever_order_folders_are_met(tmp_path, places):
    for order in permutations(places):
        assert read_file(tmp_path, "mail.tar", tarred(maildir(*order))).places == places


def test_an_empty_trash_is_still_the_trash(tmp_path):
    files = {"Bin": mbox(mail("a")), "Trash": b""}
    assert Read(tree(tmp_path, files)).places == {"a": "Bin"}


def test_a_label_that_is_not_gmails_own_becomes_a_tag(tmp_path):
    for order in permutations(["Bin,Inbox", "Trash", "Archiv,Archived"]):
        assert read_file(tmp_path, "a.mbox", takeout(*order)).marks == {
            "Bin,Inbox": Marks(("Inbox",), tags("Bin"), seen=True),
            "Trash": Marks(("Trash",), seen=True),
            "Archiv,Archived": Marks(("Archive",), tags("Archiv"), seen=True),
        }


@embedded_only
async def test_import_says_what_it_chose_and_chooses_the_same_again(me, command, tmp_path):
    one = tree(tmp_path / "one", {"Bin": mbox(mail("kept"))})
    two = tree(tmp_path / "two", {"Deleted Items": mbox(mail("deleted"))})
    done = await command("import", me, one, two)
    assert done.stderr.splitlines() == [
        '"Bin" keeps its name, because "Deleted Items" becomes Trash.',
        '"Deleted Items" becomes Trash.',
    ]
    again = json.loads((await command("import", me, two, one, "--json")).stdout)
    assert (again["added"], again["built_in"]) == (0, {"trash": "Deleted Items"})
    folders = await paths(me, "folder")
    places = {item["subject"]: folders[item["folder"]] for item in await summaries(me)}
    assert places == {"kept": ("Bin",), "deleted": ("Trash",)}
