"""How an app catches up with a folder: what opening it costs, and the first download."""

import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random

from loadtest.harness.imap import Imap
from loadtest.harness.timing import milliseconds
from loadtest.harness.usage import cpu_seconds
from loadtest.scenarios.imap.sides import SMALL, Bench, Side, case, report

_CHANGES = 10
_STATUS = b"STATUS INBOX (MESSAGES UNSEEN UIDNEXT UIDVALIDITY HIGHESTMODSEQ)"

# With its default of one fsync for each message, mbsync would time its own disk.
_MBSYNC = """\
FSync no

IMAPStore far
Host localhost
Port {port}
User {user}
Pass {password}
AuthMechs LOGIN
SSLType IMAPS
CertificateFile {certificate}
Timeout 300

MaildirStore near
Inbox {home}/inbox

Channel inbox
Far :far:
Near :near:
Create Near
Sync Pull
SyncState *
MaxMessages {most}
ExpireUnread yes
"""


def opening(bench: Bench) -> None:
    sizes = (SMALL, bench.messages)
    for deployed in (False, True):
        with bench.both(deployed=deployed) as sides, ExitStack() as stack:
            apps = [_App(stack, side, size) for side in sides for size in sizes]
            rows = []
            for name, command in (
                ("STATUS", _App.status),
                ("SELECT", _App.select),
                ("QRESYNC after ten changes", _App.resync),
            ):
                *theirs, small, large = bench.medians([partial(command, app) for app in apps])
                rows.append((name, *theirs, small, large, large / small))
        columns = [f"{name}, {size:,}" for name in ("Dovecot", "mailstore") for size in sizes]
        report(
            f"Opening a folder, {case(deployed)}: medians in ms",
            ("command", *columns, "mailstore's growth"),
            rows,
        )


def download(bench: Bench, most: int) -> None:
    if not shutil.which("mbsync"):
        raise SystemExit("mbsync is missing: apt-get install isync")
    count = min(most, bench.messages)
    with bench.both(deployed=True) as sides:
        theirs, ours = (_download(bench, side, count) for side in sides)
    report(
        f"A first download of {count:,} messages by mbsync, {case(True)}",
        ("seconds", "Dovecot", "mailstore", "times as long"),
        [
            (name, its, own, own / its)
            for name, its, own in zip(("in all", "of the server's CPU"), theirs, ours, strict=True)
        ],
    )


class _App:
    """One connection that is timed, and another that changes the folder behind its back."""

    def __init__(self, stack: ExitStack, side: Side, messages: int) -> None:
        self._imap = stack.enter_context(side.connect(messages))
        self._other = stack.enter_context(side.selected(messages))
        self._uids = Random(0).sample(range(1, messages + 1), _CHANGES)
        self._imap.ask(b"ENABLE QRESYNC")
        self._change(b"-")

    def status(self, turn: int) -> float:
        return milliseconds(partial(self._imap.ask, _STATUS))

    def select(self, turn: int) -> float:
        ms = milliseconds(partial(self._imap.ask, b"SELECT INBOX"))
        self._imap.ask(b"UNSELECT")
        return ms

    def resync(self, turn: int) -> float:
        known = _state(self._imap)
        self._change(b"-" if turn % 2 else b"+")
        answer = bytearray()
        command = b"SELECT INBOX (QRESYNC (%b %b))" % known
        ms = milliseconds(lambda: answer.extend(self._imap.ask(command)))
        if answer.count(b" FETCH (") != _CHANGES:
            raise SystemExit(f"QRESYNC did not tell of {_CHANGES} changes: {bytes(answer)!r}")
        self._imap.ask(b"UNSELECT")
        return ms

    def _change(self, sign: bytes) -> None:
        for uid in self._uids:
            self._other.ask(rb"UID STORE %d %bFLAGS (\Flagged)" % (uid, sign))


def _state(imap: Imap) -> tuple[bytes, ...]:
    told = bytes(imap.ask(_STATUS))
    return tuple(re.findall(rb"%b (\d+)" % it, told)[0] for it in (b"VALIDITY", b"MODSEQ"))


def _download(bench: Bench, side: Side, count: int) -> tuple[float, float]:
    """Its seconds, and those of the server's CPU."""
    user, password = side.logins[bench.messages]
    with tempfile.TemporaryDirectory() as home:
        (configuration := Path(home, "mbsyncrc")).write_text(
            _MBSYNC.format(
                port=side.port,
                user=user,
                password=password,
                certificate=bench.certificate,
                home=home,
                most=count if count < bench.messages else 0,
            )
        )
        command, before = (
            ["mbsync", "-qq", "-c", str(configuration), "inbox"],
            cpu_seconds(side.pid),
        )
        ms = milliseconds(partial(subprocess.run, command, check=True))
        cpu = cpu_seconds(side.pid) - before
        # Beyond its limit, mbsync also takes every flagged message.
        if (taken := sum(1 for _ in Path(home).glob("inbox/*/*"))) < count:
            raise SystemExit(f"mbsync took {taken:,} messages of {count:,}.")
    return ms / 1000, cpu
