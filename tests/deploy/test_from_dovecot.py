"""docs/from-dovecot.md, from a real Dovecot to a mail app that notices nothing."""

import asyncio
import re
from contextlib import closing
from datetime import datetime
from poplib import POP3_SSL
from ssl import create_default_context

import pytest

from loadtest.harness.imap import Imap
from loadtest.scenarios.dovecot.host import hosting
from mailstore.accounts import directory
from mailstore.admin.checking.checker import check
from mailstore.engines.connect import open_engine
from mailstore.mail.storage.worker import AccountStore
from tests.deploy.manual import blocks, follow
from tests.imap.apps import providing
from tests.imap.mbsync import Mbsync, transfers
from tests.support.api import Person, letter
from tests.support.certificates import Pair
from tests.support.managesieve import signed_in
from tests.support.post import lmtp
from tests.support.programs import APT, need, need_all
from tests.support.servers import free_port

pytestmark = pytest.mark.slow

ADA, BOB, CY = "ada@example.com", "bob@example.org", "cy@example.net"
SCHEMES = {ADA: "SHA512-CRYPT", BOB: "BLF-CRYPT", CY: "SSHA256"}

# As on many hosts that once ran Courier.
PREFIXED = "namespace inbox {\n  prefix = INBOX.\n  separator = .\n}\n"

WITH_MANAGESIEVE = """\
protocols = imap lmtp sieve
plugin {{
  sieve = file:~/sieve;active=~/.dovecot.sieve
}}
service managesieve-login {{
  chroot =
  inet_listener sieve {{
    port = {port}
  }}
}}
"""
FILING = 'require "fileinto";\nif header :is "subject" "{}" {{ fileinto "INBOX.Work.Plans"; }}\n'
NOTIFYING = 'require "enotify";\nnotify "mailto:ada@example.org";\n'


def step(number):
    [block] = blocks("from-dovecot.md", rf"{number}\. [^\n]*")
    return block


def passwd_file(host, passwords):
    def hashed(user):
        return host.doveadm("pw", "-s", SCHEMES[user], "-p", passwords[user]).strip()

    lines = (f"{user}:{hashed(user)}::::::userdb_quota_rule=*:storage=1G\n" for user in passwords)
    (host.home / "users").write_text("".join(lines))


def do(imap, *commands):
    for command in commands:
        imap.ask(command.encode())


def append(imap, folder, *subjects):
    for raw in map(letter, subjects):
        imap.ask(b"APPEND %b {%d+}\r\n%b" % (folder.encode(), len(raw), raw))


def put_script(host, name, source, *options):
    host.doveadm("sieve", "put", "-u", ADA, *options, name, input=source.encode())


def live_before_the_copy(host):
    put_script(host, "main", FILING.format("Old plan"), "-a")
    put_script(host, "pager", NOTIFYING)
    with host.dovecot.imap(ADA) as imap:
        made = ("Junk", "Sent", "Work.Plans", "Caf&AOk-", "Old", "Empty")
        do(imap, *(f"CREATE INBOX.{name}" for name in made))
        append(imap, "INBOX", "gone", "read later", "moved", "deleted later", "twin", "twin")
        for name in ("Junk", "Sent", "Work.Plans", "Caf&AOk-", "Old"):
            append(imap, f"INBOX.{name}", f"in {name}")
        do(imap, "SELECT INBOX", r"UID STORE 1 +FLAGS (\Deleted)", "EXPUNGE")
        do(imap, r"UID STORE 5 +FLAGS (\Flagged Holiday)")
    with host.dovecot.imap(BOB) as imap:
        append(imap, "INBOX", "for Bob")


def live_after_the_copy(host):
    put_script(host, "main", FILING.format("Plan"))
    with host.dovecot.imap(ADA) as imap:
        append(imap, "INBOX", "new")
        append(imap, "INBOX.Junk", "new junk")
        do(imap, "RENAME INBOX.Old INBOX.Renamed", "SELECT INBOX", r"UID STORE 2 +FLAGS (\Seen)")
        do(imap, "UID MOVE 3 INBOX.Work.Plans", r"UID STORE 4 +FLAGS (\Deleted)", "EXPUNGE")
        do(imap, r"UID STORE 5 -FLAGS (\Flagged)")
    with host.dovecot.imap(CY) as imap:
        append(imap, "INBOX", "for Cy")


def as_apps_know_it(imap, folder):
    """Its UIDVALIDITY, and each UID's flags, date and bytes."""
    opened = imap.ask(f"EXAMINE {folder}".encode())
    mail = {}
    for uid in re.search(rb"\* SEARCH(.*)", imap.ask(b"UID SEARCH ALL"))[1].split():
        told = bytes(imap.ask(b"UID FETCH %b (FLAGS INTERNALDATE BODY.PEEK[])" % bytes(uid)))
        flags = set(re.search(rb"FLAGS \((.*?)\)", told)[1].split()) - {rb"\Recent"}
        date = datetime.strptime(re.search(rb'DATE "(.*?)"', told)[1].decode(), "%d-%b-%Y %X %z")
        mail[int(uid)] = flags, date, re.search(rb"(?s)\}\r\n(.*\r\n)\)\r\n", told)[1]
    return int(re.search(rb"UIDVALIDITY (\d+)", opened)[1]), mail


async def test_a_host_moves_and_its_mail_apps_download_nothing(tmp_path):
    need_all({"dovecot": "dovecot-imapd dovecot-lmtpd", "mbsync": "isync", "openssl": "openssl"})
    need("/usr/lib/dovecot/managesieve", f"{APT}dovecot-managesieved")
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    pair, authority = Pair(tmp_path / "old"), tmp_path / "old/authority.pem"
    pair.authority.cert_pem.write_to_path(authority)
    pair.cert.write_bytes(pair.cert.read_bytes() + pair.key.read_bytes())
    (virtual := tmp_path / "virtual").write_text(
        f"info@example.com {ADA}\nall@example.com {ADA}, {BOB}\n"
    )
    store, app = str(tmp_path / "store"), Mbsync(tmp_path / "app")
    passwords = {ADA: "adas-old-password", BOB: "bobs-first-password"}

    async def sync(port, authority):
        app.configure(port, authority, ADA, passwords[ADA])
        return transfers(await app.sync())

    folders = ["INBOX", "Junk", "Sent", "Work/Plans", "Caf&AOk-", "Renamed", "Empty"]
    sieve_port = free_port()
    settings = PREFIXED + WITH_MANAGESIEVE.format(port=sieve_port)
    with hosting(certificate=pair.cert, settings=settings) as host:
        variables = {
            "DOVECOT": str(host.home),
            "VIRTUAL": str(virtual),
            "OLD": f"imaps://127.0.0.1:{host.dovecot.imaps_port}",
            "SIEVE_PORT": str(sieve_port),
            "SSL_CERT_FILE": str(authority),
            "MAILSTORE_IMAP_PASSWORD": "the master's password",
            "MAILSTORE_STORE": store,
        }
        passwd_file(host, passwords)
        live_before_the_copy(host)
        copied = await follow(step(2) + step(3) + step(4), tmp_path, **variables)
        assert copied.endswith("2 of 2 accounts are complete: 11 messages at the source, 11 here\n")

        passwd_file(host, passwords := passwords | {BOB: "bobs-second", CY: "cys-password"})
        live_after_the_copy(host)
        assert len(await sync(host.dovecot.imaps_port, authority)) == 11
        topped_up = await follow(step(6), tmp_path, **variables)
        assert topped_up.splitlines()[-2:] == [
            "3 added, 10 already there, 0 skipped, 2 updated, 1 moved, 1 deleted",
            "3 of 3 accounts are complete: 13 messages at the source, 13 here",
        ]
        with host.dovecot.imap(ADA) as imap:
            spelled = ["INBOX", *(f"INBOX.{name.replace('/', '.')}" for name in folders[1:])]
            before = [as_apps_know_it(imap, name) for name in spelled]

    engine = await open_engine(store)
    try:
        async with providing(
            engine, tmp_path / "new", "imaps", "pop3s", "managesieve", "lmtp"
        ) as new:
            assert await sync(new.ports["imaps"], new.authority) == []
            trust = create_default_context(cafile=new.authority)

            def look():
                for user in (BOB, CY):
                    with Imap(new.ports["imaps"], user, passwords[user], trust=trust) as imap:
                        assert b"* 1 EXISTS" in imap.ask(b"SELECT INBOX")
                with Imap(new.ports["imaps"], ADA, passwords[ADA], trust=trust) as imap:
                    assert [as_apps_know_it(imap, name) for name in folders] == before
                    assert re.search(rb'\\Junk\b.*"Junk"', imap.ask(b'LIST "" *'))
                    assert as_apps_know_it(imap, "Spam") == before[1]
                    assert b'"Old"' not in imap.ask(b'LIST "" *')
                with closing(POP3_SSL("localhost", new.ports["pop3s"], context=trust)) as pop:
                    pop.user(ADA)
                    pop.pass_(passwords[ADA])
                    return [line.split()[1] for line in pop.uidl()[1]]

            uid_validity, inbox = before[0]
            uidls = [b"%08x%08x" % (uid, uid_validity) for uid in inbox]
            assert await asyncio.to_thread(look) == uidls
            ada = await directory.resolve(engine, "info@example.com")
            assert (ada.address, ada.quota) == (ADA, 2**30)
            assert (await directory.holder(engine, "all@example.com")).is_group
            async with signed_in(
                new.ports["managesieve"], Person(ada, passwords[ADA], None)
            ) as sieve:
                assert await sieve.ok("LISTSCRIPTS") == ['"main" ACTIVE', '"pager"']
                assert (await sieve.ok('GETSCRIPT "pager"'))[0].endswith(NOTIFYING)
            async with lmtp(new.ports["lmtp"]) as mail_server:
                assert await mail_server.deliver(letter("Plan"), ADA) == [250]

            def plans():
                with Imap(new.ports["imaps"], ADA, passwords[ADA], trust=trust) as imap:
                    return imap.ask(b"SELECT Work/Plans")

            assert b"* 3 EXISTS" in await asyncio.to_thread(plans)
            assert (await check(AccountStore(new.site.worker, ada.id))).differences == []
    finally:
        await engine.close()
