"""Real Dovecot writes what import reads, and opens what export writes."""

import grp
import os
import pwd
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from mailstore.transfer.found import Marks
from mailstore.transfer.outbound.writers import Format
from tests.support.programs import need
from tests.transfer.mailboxes import ENVELOPE, Read, mail
from tests.transfer.test_writers import INBOX, export, read_back

LONG = mail("long", body=random.Random(0).randbytes(100_000).hex("\n", 30) + "\n")


@pytest.fixture
def home():
    """Unlike `tmp_path`, it can be reached by the user whom Dovecot becomes."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


@pytest.fixture
def doveadm(home):
    """Runs a command on the mail in `home / "mail"`. It needs no server."""
    program = need("doveadm", "apt-get install dovecot-imapd")
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())

    def run(*args, settings=(), format="maildir", input=b""):
        lines = [
            f"base_dir = {home}/run",
            f"mail_location = {format}:{home}/mail",
            f"mail_uid = {user.pw_name}",
            f"mail_gid = {grp.getgrgid(user.pw_gid).gr_name}",
            "first_valid_uid = 1",
            "ssl = no",
            *settings,
        ]
        (home / "dovecot.conf").write_text("\n".join(lines) + "\n")
        for path in (home, *home.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid)
        line = [program, "-c", home / "dovecot.conf", *args]
        environment = {"USER": user.pw_name, "HOME": str(home)}
        done = subprocess.run(line, input=input, env=environment, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode().splitlines()

    return run


def plugin(name, **values):
    return [f"mail_plugins = {name}", "plugin {", *(f"{k} = {v}" for k, v in values.items()), "}"]


# Dovecot no longer writes xz.
@pytest.mark.parametrize("method", ["gz", "bz2", "lz4", "zstd"])
def test_compressed_mail_is_read_and_named_if_it_is_cut_short(home, doveadm, method):
    for raw in (mail("short"), LONG):
        doveadm("save", settings=plugin("zlib", zlib_save=method), input=raw)
    largest = max((home / "mail/new").iterdir(), key=lambda path: path.stat().st_size)
    assert largest.read_bytes() != LONG
    read = Read(home / "mail")
    assert (sorted(read.raws), read.skipped) == ([LONG, mail("short")], [])

    os.truncate(largest, largest.stat().st_size - 9)
    read = Read(home / "mail")
    assert (read.raws, read.skipped) == ([mail("short")], [f"mail/new/{largest.name} is truncated"])


@pytest.mark.parametrize("version", [1, 2])
def test_encrypted_mail_is_named(home, doveadm, version):
    openssl = need("openssl", "apt-get install openssl")
    private = subprocess.check_output([openssl, "ecparam", "-name", "prime256v1", "-genkey"])
    subprocess.run([openssl, "pkey", "-pubout", "-out", home / "key"], input=private, check=True)
    keys = {"mail_crypt_global_public_key": f"<{home}/key", "mail_crypt_save_version": version}
    doveadm("save", settings=plugin("mail_crypt", **keys), input=mail("secret"))
    read = Read(home / "mail")
    [line] = read.skipped
    assert (read.raws, "is encrypted by Dovecot" in line) == ([], True)


def test_a_maildir_is_read_with_the_uids_that_dovecot_reports(home, doveadm):
    for subject in "abcd":
        doveadm("save", input=mail(subject))
    doveadm("flags", "add", "\\Deleted Urgent", "mailbox", "INBOX", "uid", "3")
    doveadm("expunge", "mailbox", "INBOX", "uid", "1,4")
    found = sorted(Read(home / "mail").found, key=lambda each: each.uid)
    assert [(each.uid, each.raw, each.marks.deleted, each.marks.tags) for each in found] == [
        (2, mail("b"), False, ()),
        (3, mail("c"), True, (("Urgent",),)),
    ]
    [status], numbering = (
        doveadm("mailbox", "status", "uidnext uidvalidity", "INBOX"),
        found[0].numbering,
    )
    assert status == f"INBOX uidnext={numbering.uid_next} uidvalidity={numbering.uid_validity}"


def test_an_mbox_of_dovecots_is_cut_where_dovecot_cuts_it(home, doveadm):
    body = f"Look:\n\n{(ENVELOPE + mail('inner')).decode()}>From me\n"
    for subject in ("one", "two"):
        doveadm("save", format="mbox", input=mail(subject, body=body))
    assert [raw.partition(b"\n\n")[2] for raw in Read(home / "mail").raws] == [body.encode()] * 2


def test_dovecot_opens_and_has_subscribed_every_exported_folder(home, doveadm):
    names = ["v1.2", "v1/2", "v1_2", "a\\b", "~ada", ".", "..", "R&D", "Büro.😀", "日本語" * 85]
    folders = [INBOX, (*INBOX, "example.com"), *((name,) for name in names)]
    folders += [(name, "a.b") for name in names]
    folders += [("y" * 255,) * depth for depth in range(1, 5)]
    tags = (("v1.2",), ("a\\b c",))
    messages = [(mail(n), Marks(folder, tags), 5) for n, folder in enumerate(folders)]
    export(home / "mail", Format.MAILDIR, folders, messages, tags)

    listed = doveadm("mailbox", "list")
    assert len(listed) == len(folders)
    assert {"INBOX.example_com", "v1_2", "v1_2.a_b", "a\\b", "R&D", "Büro_😀"} <= set(listed)
    assert sorted(doveadm("mailbox", "list", "-s")) == sorted(listed)
    _, *rows = doveadm("-f", "tab", "fetch", "mailbox flags", "all")
    assert sorted(rows) == sorted(f"{name}\t\\Recent v1.2 a=5cb=20c" for name in listed)

    read = Read(home / "mail")
    assert (read_back(read), read.folders, read.skipped) == (Counter(messages), set(folders), [])
