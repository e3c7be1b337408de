"""The mailboxes of `tests/mail-cases/`, and the same as people really save them."""

import gzip
import json
import re

import pytest

from tests.support.stores import embedded_only
from tests.transfer.accounts import import_paths, paths, summaries
from tests.transfer.mailboxes import CASES, Read, tarred, zipped

EXPECTED = json.loads((CASES / "expected.json").read_bytes())
MAILBOXES = sorted(path.name for path in CASES.glob("*.mbox"))


def recased(change):
    """Changes the names of all headers, and Takeout's own labels."""
    words = rb"(?m)^[\w-]+:|\b(Inbox|Sent|Spam|Trash|Unread|Opened|Archived|Category \w+)\b"
    return lambda content: re.sub(words, lambda match: change(match[0]), content)


VARIANTS = {
    "LF": lambda content: content.replace(b"\r\n", b"\n"),
    "CRLF": lambda content: re.sub(rb"\r?\n", b"\r\n", content),
    "byte order mark": lambda content: b"\xef\xbb\xbf" + content,
    "blank lines around": lambda content: b"\n\n" + content + b"\n\n",
    "no final newline": lambda content: content.rstrip(),
    "lower case": recased(bytes.lower),
    "upper case": recased(bytes.upper),
    "gzip": gzip.compress,
    "zip": lambda content: zipped({"INBOX.MBOX": content}),
    "tar.gz": lambda content: tarred({"Mail/inbox": content}, "w:gz"),
}


@pytest.mark.parametrize("name", MAILBOXES)
async def test_a_mailbox_gives_its_expected_values(site, me, name):
    await assert_imports_as_expected(site, me, CASES / name)


@embedded_only
@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", MAILBOXES)
async def test_a_variant_gives_the_same_values(site, me, tmp_path, name, variant):
    (tmp_path / name).write_bytes(VARIANTS[variant]((CASES / name).read_bytes()))
    await assert_imports_as_expected(site, me, tmp_path / name)


async def assert_imports_as_expected(site, me, path):
    expected = EXPECTED[path.name]
    tally = await import_paths(site, me, path)
    assert (tally.added, tally.already_there, tally.skipped) == (expected["count"], 0, 0)

    messages = [await me.get(f"/v1/messages/{item['id']}") for item in await summaries(me)]
    assert len(messages) == expected["count"]
    by_id = {message["message_id"]: message for message in messages}
    tags = await paths(me, "tag")
    assert {tag for (tag,) in tags.values()} == set().union(*expected.get("tags", {}).values())
    for id, names in expected.get("tags", {}).items():
        assert sorted(tags[tag][0] for tag in by_id[id]["tags"]) == names
    for id, seen in expected.get("seen", {}).items():
        assert by_id[id]["seen"] == seen
    for id, message in by_id.items():
        folders = expected["folders"].get(id, ["Archive"]) if "folders" in expected else ["Inbox"]
        assert [message["folder"].title()] == folders
    for ids in expected.get("threads", []):
        thread = await me.get(f"/v1/threads/{by_id[ids[0]]['thread_id']}")
        assert [item["id"] for item in thread["messages"]] == [by_id[id]["id"] for id in ids]


@embedded_only
@pytest.mark.parametrize("name", ["maildir-compressed", "mbox-no-blank-line"])
async def test_a_directory_gives_its_expected_messages(site, me, name):
    tally = await import_paths(site, me, CASES / name)
    subjects = sorted(item["subject"] for item in await summaries(me))
    assert (subjects, tally.skipped) == (sorted(EXPECTED[name]["imported_subjects"]), 0)


def test_body_lines_that_start_with_from_come_through_as_they_were_written():
    assert (
        Read(CASES / "takeout.mbox")
        .raws[0]
        .endswith(b"?\r\n\r\nFrom the harbour it is ten minutes on foot.\r\n")
    )
    assert (
        Read(CASES / "thunderbird.mbox")
        .raws[0]
        .endswith(b"\r\nFrom Monday on the shop opens at nine.\r\nBring the receipt.\r\n")
    )
