"""Two apps in one folder, and what each is told of the other."""

import asyncio
import random
import re

import pytest

from tests.support.api import letter
from tests.support.imap import fill, literal


@pytest.fixture
async def other(imap, connect, me):
    """Both have four messages selected, and neither is told what is recent."""
    await fill(imap, 4)
    other = await connect(me)
    for client in (imap, other):
        await client.ok("ENABLE IMAP4rev2")
        await client.ok("SELECT INBOX")
    return other


async def test_arrivals_flags_and_new_keywords_are_told_once(imap, other):
    await other.ok(r"STORE 2 +FLAGS.SILENT (\Flagged Urgent)")
    await other.append(letter())
    await imap.says(r"""
        C: NOOP
        S: * FLAGS (… Urgent)
        S: * OK [PERMANENTFLAGS (… Urgent \*)] …
        S: * 5 EXISTS
        S: * 2 FETCH (UID 2 FLAGS (\Flagged Urgent))
        C: NOOP
    """)


async def test_an_expunge_waits_while_a_command_goes_by_sequence_number(imap, other):
    await other.ok("UID MOVE 1,3 Trash")
    await other.append(letter())
    await imap.says(r"""
        C: STORE 4 FLAGS (\Seen)
        S: * 4 FETCH (UID 4 FLAGS (\Seen))
        S: * 5 EXISTS
        C: STORE 1:2 FLAGS (\Draft)
        S: * 2 FETCH (UID 2 FLAGS (\Draft))
        S: OK [EXPUNGEISSUED]
        C: COPY 2:3 Archive
        S: * 3 EXPUNGE
        S: * 1 EXPUNGE
        S: NO [EXPUNGEISSUED]
        C: STATUS Archive (MESSAGES)
        S: * STATUS "Archive" (MESSAGES 0)
    """)


async def test_a_message_that_came_and_went_is_never_mentioned(imap, other):
    await other.ok(f"UID MOVE {await other.append(letter())} Trash")
    assert await imap.ok("NOOP") == []


async def test_a_silent_store_is_not_echoed_unless_it_would_hide_anothers_change(imap, other):
    await other.ok(r"STORE 2 +FLAGS (\Answered)")
    await imap.says(r"""
        C: STORE 1:2 +FLAGS.SILENT (\Seen)
        S: * 2 FETCH (UID 2 FLAGS (\Answered \Seen))
        C: NOOP
    """)


async def test_waiting_expunges_hold_back_the_modseq_to_resume_from(imap, other):
    enabled = await imap.send("ENABLE QRESYNC")
    await other.ok("UID MOVE 1:2 Trash")
    await imap.says(rf"""
        C: STORE 4 FLAGS (\Seen)
        S: * 4 FETCH (UID 4 FLAGS (\Seen) MODSEQ (…))
        S: * OK [HIGHESTMODSEQ {enabled.code("HIGHESTMODSEQ")}] …
        C: NOOP
        S: * VANISHED 1:2
    """)


async def test_idle_tells_of_changes_as_they_happen(imap, other, me):
    imap.write("i IDLE\r\n")
    assert (await imap.response()).startswith("+ ")
    await me.add(letter())
    assert await imap.response() == "* 5 EXISTS"
    await other.ok(r"STORE 1 FLAGS (\Deleted)")
    assert await imap.response() == r"* 1 FETCH (UID 1 FLAGS (\Deleted))"
    await other.ok("EXPUNGE")
    assert await imap.response() == "* 1 EXPUNGE"
    imap.write("done\r\n")
    assert (await imap.answer("i")).status.startswith("OK")


async def test_idle_ends_with_bad_on_anything_but_done(imap):
    imap.write("i IDLE\r\nx NOOP {3+}\r\nabc\r\n")
    assert (await imap.answer("i")).status == "BAD Expected DONE."
    assert await imap.ok("NOOP") == []


async def test_idle_ends_when_the_folder_is_deleted(imap, me):
    folder = await me.make("folder", "Brief")
    await imap.ok("SELECT Brief")
    imap.write("i IDLE\r\n")
    await imap.response()
    await me.delete(f"/v1/collections/{folder}")
    assert (await imap.response()).startswith("* BYE [NONEXISTENT]")


class View:
    """What an app would believe from the responses alone: a UID and flags for each number."""

    def __init__(self, client):
        self.client, self.messages = client, [[uid, ""] for uid in range(1, 5)]

    async def run(self, *command):
        for line in (await self.client.send(*command)).untagged:
            if found := re.match(r"\* (\d+) EXISTS", line):
                assert int(found[1]) >= len(self.messages)
                self.messages += [[None, None] for _ in range(int(found[1]) - len(self.messages))]
            elif found := re.match(r"\* (\d+) EXPUNGE", line):
                assert not command[0].startswith("STORE")
                del self.messages[int(found[1]) - 1]
            elif found := re.match(r"\* (\d+) FETCH \(UID (\d+) FLAGS \((.*?)\)", line):
                message = self.messages[int(found[1]) - 1]
                assert message[0] in (None, int(found[2]))
                message[:] = int(found[2]), found[3]


async def test_apps_that_work_at_once_end_with_the_same_view(imap, other):
    async def work(view, rng):
        for _ in range(25):
            number = rng.randint(1, len(view.messages) or 1)
            flag = rng.choice([r"\Seen", r"\Deleted", "Work"])
            append = ("APPEND INBOX ", literal(letter()))
            store = (f"STORE {number} {rng.choice('++-')}FLAGS ({flag})",)
            moves = [(f"MOVE {number} Archive",), (f"COPY {number} INBOX",), ("EXPUNGE",)]
            await view.run(*rng.choice([append, append, store, store, store, *moves]))

    views = [View(imap), View(other)]
    await asyncio.gather(*(work(view, random.Random(n)) for n, view in enumerate(views)))
    for view in views:
        await view.run("NOOP")
        believed = [list(message) for message in view.messages]
        await view.run("UID STORE 1:* +FLAGS ()")
        assert all(
            was in ([None, None], now) for was, now in zip(believed, view.messages, strict=True)
        )
    assert views[0].messages == views[1].messages != []
