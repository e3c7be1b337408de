"""The IMAP judge of the fault harness, on made-up histories and on those of its own clients."""

import asyncio
from random import Random
from unittest.mock import patch

import pytest

from loadtest.faults import sabotage
from loadtest.faults.history import Outcome
from loadtest.faults.imap.clients import App, Mailbox
from loadtest.faults.imap.history import COPIES, INBOX, MOVED, Change, Deed, ImapHistory, Look, Row
from loadtest.faults.imap.judge import violations
from loadtest.harness.imap import Imap
from loadtest.harness.rig import Account
from tests.support.api import new_account, running_site
from tests.support.servers import PATIENCE, free_port

SOUP = Row(1, "Soup", 1)
SEEN_SOUP = Row(1, "Soup", 2, frozenset([Deed.SEEN]))
BREAD = Row(2, "Bread", 2)


def change(at, deed, outcome=Outcome.DONE, uid=0, subject="Soup"):
    return Change(subject, deed, at, at + 1, outcome, uid_validity=7 if uid else 0, uid=uid)


def look(at, *rows, folder=INBOX, validity=7, uid_next=2, modseq=1):
    return Look(folder, at, at + 1, Outcome.DONE, "", validity, uid_next, modseq, rows)


def rules_of(history):
    return {text.partition(":")[0].removeprefix("IMAP ") for text in violations(history)}


def broken_rules(*events, differences=()):
    """Soup is appended first, and the latest look at each folder is the last."""
    changes = [change(0, Deed.APPEND, uid=1), *(it for it in events if isinstance(it, Change))]
    looks = [it for it in events if isinstance(it, Look)]
    last = list({it.folder: it for it in looks}.values())
    return rules_of(ImapHistory(changes, looks, last, list(differences)))


@pytest.mark.parametrize(
    "events",
    [
        [look(0.5, uid_next=1, modseq=0), look(2, SOUP)],
        [change(2, Deed.SEEN), look(2.5, SOUP), look(4, SEEN_SOUP, modseq=2)],
        [change(2, Deed.SEEN, Outcome.UNKNOWN), look(4, SOUP), look(6, SEEN_SOUP, modseq=2)],
        [change(2, Deed.MOVE, Outcome.UNKNOWN), look(4), look(4, SOUP, folder=MOVED)],
        [change(2, Deed.EXPUNGE), change(4, Deed.MOVE), look(6), look(6, folder=MOVED)],
    ],
)
def test_overlaps_and_lost_answers_break_no_promise(events):
    assert not broken_rules(*events)


@pytest.mark.parametrize(
    ("rule", "events"),
    [
        ("validity", [look(2, SOUP, validity=8)]),
        ("renumbered", [look(2, Row(2, "Soup", 1), uid_next=3)]),
        ("renumbered", [change(0, Deed.APPEND, uid=1, subject="Bread")]),
        ("uid went back", [look(2, SOUP, uid_next=1)]),
        ("uid went back", [look(2, SOUP, uid_next=5), change(4, Deed.APPEND, uid=2, subject="B")]),
        ("returned", [change(2, Deed.EXPUNGE, Outcome.UNKNOWN), look(4, modseq=0), look(6, SOUP)]),
        (
            "returned",
            [
                change(2, Deed.APPEND, Outcome.UNKNOWN, subject="Bread"),
                look(4, SOUP, uid_next=3),
                look(6, SOUP, BREAD, uid_next=3),
            ],
        ),
        ("modseq", [look(2, SOUP, modseq=5), look(4, SOUP, modseq=4)]),
        ("modseq", [look(2, Row(1, "Soup", 2)), look(4, SOUP)]),
        ("modseq", [look(2, SOUP, modseq=2), change(4, Deed.SEEN), look(6, SEEN_SOUP, modseq=3)]),
        ("lost", [look(2)]),
        ("lost", [change(2, Deed.EXPUNGE, Outcome.REFUSED), look(4)]),
        ("lost", [change(2, Deed.SEEN), look(4, SOUP)]),
        ("lost", [change(2, Deed.COPY, uid=1), look(4, folder=COPIES)]),
        ("lost", [change(2, Deed.SEEN), change(4, Deed.MOVE, uid=1), look(6, SOUP, folder=MOVED)]),
        ("undone", [change(2, Deed.EXPUNGE), look(4, SOUP)]),
        ("half moved", [change(2, Deed.MOVE, Outcome.UNKNOWN), look(4), look(4, folder=MOVED)]),
        (
            "half moved",
            [change(2, Deed.MOVE, Outcome.UNKNOWN), look(4, SOUP), look(4, SOUP, folder=MOVED)],
        ),
        ("appeared", [change(2, Deed.COPY, Outcome.REFUSED), look(4, SOUP, folder=COPIES)]),
        ("appeared", [look(2, SEEN_SOUP)]),
        ("unexpected", [change(2, Deed.SEEN, Outcome.UNEXPECTED)]),
    ],
)
def test_a_broken_promise_is_named(rule, events):
    assert broken_rules(*events) == {rule}


def test_a_server_that_does_nothing_and_the_checkers_findings_fail_a_history():
    refused = change(0, Deed.APPEND, Outcome.REFUSED)
    assert rules_of(ImapHistory([refused], [], [], [])) == {"idle"}
    assert broken_rules(differences=["a lost row"]) == {"check"}


@pytest.fixture
def keep_modseqs():
    sabotage.commit(sabotage.Sabotage.KEEP_MODSEQS)
    yield
    patch.stopall()


async def history_of_two_apps(engine):
    (account, token), port = await new_account(engine), free_port()
    mailbox = Mailbox(Account(account.id, account.address, token))
    apps = [App(mailbox, port, Random(seed)) for seed in range(2)]

    def use(app):
        with Imap(port, account.address, token) as imap:
            for _ in range(12):
                app.visit(imap)

    async with running_site(engine, imap=f"127.0.0.1:{port}"):
        await asyncio.gather(*(asyncio.to_thread(use, app) for app in apps))
        last = await asyncio.to_thread(apps[0].last_looks, PATIENCE)
    return ImapHistory(mailbox.changes, mailbox.looks, last, [])


async def test_apps_find_no_fault_with_a_sound_server(engine):
    history = await history_of_two_apps(engine)
    assert violations(history) == []
    assert all(look.rows for look in history.last)


@pytest.mark.usefixtures("keep_modseqs")
async def test_apps_notice_flags_that_change_under_an_old_modseq(engine):
    assert "modseq" in rules_of(await history_of_two_apps(engine))
