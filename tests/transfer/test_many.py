"""`import-all`, and `import` from an IMAP server, as commands."""

import asyncio
import json
import secrets
from functools import partial
from pathlib import Path

import pytest

from mailstore.errors import InvalidRequest
from mailstore.transfer.imap.login import PASSWORD_VARIABLE, login_of
from mailstore.transfer.imap.source import read
from mailstore.transfer.inbound import many
from mailstore.transfer.inbound.importing import Mode, import_mail
from mailstore.transfer.inbound.processes import process_pool
from tests.support.api import letter, new_account
from tests.support.servers import mailstore
from tests.support.stores import embedded_only
from tests.transfer.accounts import contents
from tests.transfer.mailboxes import tree
from tests.transfer.old_server import PASSWORD, Box, Mail, OldServer

pytestmark = pytest.mark.slow


async def test_maildirs_are_moved_by_a_pattern_and_what_falls_short_is_named(
    site, store_url, tmp_path
):
    domain = f"d{secrets.token_hex(4)}.example"
    ada, bob, _, _ = [await site.person(f"{name}@{domain}") for name in ("ada", "bob", "cy", "di")]
    other = await site.person()
    files = {
        "ada/cur/1:2,S": letter("One"),
        "ada/.Work/cur/2:2,": letter("Two"),
        "bob/new/1": letter("Three"),
        "bob/new/2": b"",
        "di/new/1": letter("Four"),
    }
    top = tree(tmp_path / domain, files)
    for maildir in ("ada", "ada/.Work", "bob", "di"):
        for name in ("cur", "new", "tmp"):
            (top / maildir / name).mkdir(exist_ok=True)
    await ada.add(letter("Delivered here"))

    async def move(*options):
        line = ("import-all", tmp_path / "{domain}/{local}", *options, "--store", store_url)
        return await asyncio.to_thread(mailstore, *line, check=False)

    done = await move("--domain", domain, "--jobs", "2")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        f"ada@{domain} has more here: 2 at the source, 3 here, 0 skipped",
        f"bob@{domain} is incomplete: 2 at the source, 1 here, 1 skipped",
        f"cy@{domain} failed: {top}/cy does not exist.",
        "4 added, 0 already there, 1 skipped",
        "2 of 4 accounts are complete: 5 messages at the source, 5 here",
    ]
    assert f"bob@{domain}: Skipped: {top}/bob/new/2 is empty." in done.stderr.splitlines()
    assert [item["subject"] for item in await bob.walk()] == ["Three"]
    assert await other.walk() == []

    (tmp_path / "list").write_text(f"# Again\nADA@{domain}\n\nada@{domain}\n")
    done = await move("--accounts", tmp_path / "list", "--json")
    [again] = json.loads(done.stdout)["accounts"]
    assert (done.returncode, again["added"], again["already_there"]) == (0, 0, 2)


@embedded_only
async def test_no_pattern_gives_one_persons_mail_to_another(engine):
    accounts = [(await new_account(engine, f"ada@example.{top}"))[0] for top in ("com", "org")]
    for pattern in (Path("/mail/{local}"), login_of("imaps://ada@host", "password")):
        with pytest.raises(InvalidRequest, match=r"same for ada@example\.com and ada@example\.org"):
            many.moves_of(accounts, pattern)
    with pytest.raises(InvalidRequest, match=r"not \{user\}"):
        many.moves_of(accounts, Path("/mail/{domain}/{user}"))
    slashed, _ = await new_account(engine, "ada/x@example.com")
    with pytest.raises(InvalidRequest, match="cannot be part of a path"):
        many.moves_of([slashed], Path("/mail/{domain}/{local}"))


@embedded_only
async def test_a_wrong_password_is_not_tried_for_every_account(site, monkeypatch):
    monkeypatch.setattr(many, "GIVE_UP_AFTER", 1)
    accounts = [(await site.person()).account for _ in range(3)]
    watcher = many.Watcher(lambda *_: None, lambda *_: None, lambda _: asyncio.sleep(0))
    with OldServer({}).running() as login:
        moves = many.moves_of(accounts, login_of(f"imap://127.0.0.1:{login.port}", "wrong"))
        [outcome] = await many.import_many(
            site.worker, moves, watcher, lanes=1, mode=Mode.TOP_UP, index=False
        )
    assert f"did not let {accounts[0].address} sign in" in outcome.error


@embedded_only
async def test_a_second_import_from_a_server_fetches_only_what_it_lacks(me, store_url):
    inbox = Box({uid: Mail(letter(str(uid))) for uid in (3, 5)})
    old = OldServer({"INBOX": inbox}, before_body=lambda uid: b"" if uid == 5 else None)
    with old.running() as login:
        url, env = f"imap://ada@127.0.0.1:{login.port}", {PASSWORD_VARIABLE: PASSWORD}
        line = ("import", me.account.address, url, "--store", store_url)
        done = await asyncio.to_thread(mailstore, *line, env=env, check=False)
        assert (done.returncode, done.stdout) == (1, "1 added, 0 already there, 1 skipped\n")
        assert 'Skipped: the message with UID 5 in the folder "INBOX"' in done.stderr

        old.before_body, inbox.mail[3].more = lambda uid: None, r"FLAGS (\Seen)"
        done = await asyncio.to_thread(mailstore, *line, env=env)
    assert done.stdout == "1 added, 1 already there, 0 skipped, 1 updated, 1 renumbered\n"
    assert old.bodies_sent == [3, 5]
    assert {item["subject"]: item["seen"] for item in await me.walk()} == {"3": True, "5": False}


@embedded_only
async def test_a_mirror_of_gmail_follows_its_labels_and_doubles_nothing(site, me):
    def mail(id, labels):
        return Mail(letter(str(id)), f"X-GM-MSGID {id} X-GM-LABELS ({labels}) FLAGS ()")

    everything = Box({1: mail(1, r"\Inbox Work"), 2: mail(2, r"\Inbox")}, r"\All")
    trash = Box({}, r"\Trash", uid_validity=8)
    old = OldServer({"[Gmail]/All Mail": everything, "[Gmail]/Bin": trash}, "IMAP4rev1 X-GM-EXT-1")
    with old.running() as login:
        async with process_pool(1, interrupt=True) as reader:
            source, store = partial(read, login), site.store_of(me)
            await import_mail(store, source, name=login.name, reader=reader)
            everything.mail, trash.mail = {1: mail(1, "Done"), 3: mail(3, "")}, {9: mail(2, "")}
            await import_mail(store, source, name=login.name, mode=Mode.MIRROR, reader=reader)
    *_, messages = await contents(me)
    assert sorted((raw, marks.folder, marks.tags) for raw, marks, _ in messages.elements()) == [
        (letter("1"), ("Archive",), (("Done",),)),
        (letter("2"), ("Trash",), ()),
        (letter("3"), ("Archive",), ()),
    ]
    assert old.bodies_sent.count(1) == 1
