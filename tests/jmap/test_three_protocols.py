"""REST, IMAP and JMAP take turns on one account, and must all show what a naive mailbox shows."""

import re
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import pytest

from tests.jmap.mirror import PROPERTIES, Mirror
from tests.jmap.protocols import IMAP_FLAGS, Imap, JmapSteps, Rest, path_of, utc
from tests.jmap.walk import WEIGHTS, Walk, flags_of
from tests.mail.naive import HIDDEN, Mailbox
from tests.support.api import TINY, running_site
from tests.support.imap import Client
from tests.support.jmap import Jmap
from tests.support.servers import free_port

SEED, LENGTH = 2, 120
LAG = 9  # steps, after which the second mirror catches up


class Query(NamedTuple):
    filter: dict
    meets: Callable  # takes a message, and those of its thread
    sort: str = "date"
    mirrored: bool = False
    collapses: bool = False

    @property
    def arguments(self):
        by = {"date": "receivedAt"}.get(self.sort, self.sort)
        sort = {"property": by, "isAscending": self.mirrored != (self.sort == "subject")}
        return {"filter": self.filter, "sort": [sort], "collapseThreads": self.collapses}

    def results(self, box):
        found = [each for each in box.messages if self.meets(each, box.members(each.thread))]
        found.sort(key=lambda each: each.key(self.sort), reverse=self.mirrored)
        firsts = {each.thread: each for each in reversed(found)}
        return [each for each in found if not self.collapses or firsts[each.thread] is each]


INBOX = {"inMailbox": "inbox"}, lambda it, _: it.folder == "inbox"
QUERIES = {
    "by subject": Query(*INBOX, sort="subject"),
    "oldest first": Query(*INBOX, mirrored=True),
    "conversations": Query(*INBOX, collapses=True),
    "all by size": Query(
        {"inMailboxOtherThan": list(HIDDEN)}, lambda it, _: it.folder not in HIDDEN, sort="size"
    ),
    "unread": Query({"notKeyword": "$seen"}, lambda it, _: not it.seen),
    "unread conversations": Query(
        {"notKeyword": "$seen"}, lambda it, _: not it.seen, collapses=True
    ),
    "in starred threads": Query(
        {"someInThreadHaveKeyword": "$flagged"}, lambda _, thread: any(m.starred for m in thread)
    ),
}
ASKED = {name: query.arguments for name, query in QUERIES.items()}

SITUATIONS = {*WEIGHTS, "merge", "full thread"}
MIRRORED = {
    *(f"{kind} {what}" for kind in PROPERTIES for what in ("destroyed", "changes in pieces")),
    *(f"{name} {what}" for name in QUERIES for what in ("gained", "lost")),
}


@pytest.mark.slow
async def test_three_protocols_and_two_mirrors_agree_with_a_naive_mailbox(engine):
    port, box = free_port(), Mailbox(TINY.thread_size)
    async with running_site(engine, tuning=TINY, imap=f"127.0.0.1:{port}") as site:
        me, imap = await site.person(), await Client.connect(port)
        try:
            await imap.ok(f'LOGIN {me.account.address} "{me.token}"')
            await walk_and_compare(me, imap, Jmap(me), box)
        finally:
            await imap.close()


async def walk_and_compare(me, imap, jmap, box):
    by_jmap = JmapSteps(jmap)
    walk = Walk(Random(SEED), me, box, Rest(me, box), Imap(imap, box), by_jmap)
    prompt, late = await Mirror.load(jmap, ASKED), await Mirror.load(jmap, ASKED)
    for number in range(1, LENGTH + 1):
        print(number, await walk.step())
        await compare_rest(me, box)
        await compare_imap(imap, box)
        fresh = await Mirror.load(jmap, ASKED)
        by_jmap.email_ids = {it["blobId"]: id for id, it in fresh.objects["Email"].items()}
        compare_jmap(fresh, by_jmap.email_ids, box)
        for mirror in [prompt] if number % LAG else [prompt, late]:
            await mirror.catch_up(jmap, ASKED)
            assert mirror.objects == fresh.objects
            assert mirror.results == fresh.results
    assert set(+walk.met) == SITUATIONS
    assert set(+prompt.met) | set(+late.met) == MIRRORED


async def compare_rest(me, box):
    wanted, got = {id: box.counted(id) for id in box.collections}, await me.collections()
    assert {id: only(wanted["all"], each) for id, each in got.items()} == wanted
    for collection in ("all", "inbox", "trash"):
        rows = [row.shown for row in box.rows(collection, "date")]
        for row in rows:
            del row["preview"]
        items = [it | {"tags": sorted(it["tags"])} for it in await me.walk(in_=collection)]
        assert len(items) == len(rows)
        assert list(map(only, rows, items)) == rows


def only(names, thing):
    return {name: thing[name] for name in names}


async def compare_imap(imap, box):
    held = {id: [it for it in box.held if it.folder == id] for id in box.of_kind("folder")}
    listed = "\n".join(await imap.ok('LIST "" * RETURN (STATUS (MESSAGES UNSEEN))'))
    counts = re.findall(r'STATUS "?([^" ]+)"? \(MESSAGES (\d+) UNSEEN (\d+)\)', listed)
    assert {path: (int(total), int(unseen)) for path, total, unseen in counts} == {
        path_of(box, id): (len(messages), sum(not each.seen for each in messages))
        for id, messages in held.items()
    }
    for id, messages in held.items():
        if messages:
            await imap.ok(f"EXAMINE {path_of(box, id)}")
            await compare_selected(imap, box, messages)
            await imap.ok("UNSELECT")


async def compare_selected(imap, box, messages):
    """Also learns the UIDs of those that are new in the folder."""
    fetched = {}
    for line in await imap.ok("FETCH 1:* (UID RFC822.SIZE FLAGS)"):
        uid, size = (int(re.search(rf"{name} (\d+)", line)[1]) for name in ("UID", "SIZE"))
        shown = re.search(r"FLAGS \((.*?)\)", line)[1].lower().split()
        fetched[uid] = size, set(shown) - {r"\recent"}
    for message in sorted(messages, key=lambda each: each.uid is None):
        flags = {IMAP_FLAGS.get(flag, flag).lower() for flag in flags_of(box, message)}
        alike = [uid for uid, it in fetched.items() if it == (message.size, flags)]
        message.uid = message.uid or min(alike, default=None)
        assert message.uid in alike, (message, fetched)
        del fetched[message.uid]
    assert not fetched
    oldest_first = sorted(messages, key=lambda each: (each.received_at, each.uid))
    uids = " ".join(str(each.uid) for each in oldest_first)
    assert await imap.ok("UID SORT (ARRIVAL) UTF-8 ALL") == [f"* SORT {uids}"]


def compare_jmap(fresh, email_ids, box):
    def ids_of(messages):
        return [email_ids[each.id] for each in messages]

    assert email_ids.keys() == {each.id for each in box.messages}
    assert fresh.objects["Email"] == {
        email_ids[each.id]: {
            "blobId": each.id,
            "threadId": each.thread.id,
            "mailboxIds": {each.folder: True},
            "keywords": dict.fromkeys(flags_of(box, each), True),
            "receivedAt": utc(each.received_at),
            "size": each.size,
        }
        for each in box.messages
    }
    assert fresh.objects["Thread"] == {
        thread.id: {"emailIds": ids_of(box.members(thread))} for thread in box.threads
    }
    in_rest = ("name", "parent_id", "total", "unread", "threads", "unread_threads")
    assert fresh.objects["Mailbox"] == {
        id: dict(zip(PROPERTIES["Mailbox"], map(box.counted(id).get, in_rest), strict=True))
        for id in box.of_kind("folder")
    }
    assert fresh.results == {name: ids_of(it.results(box)) for name, it in QUERIES.items()}
