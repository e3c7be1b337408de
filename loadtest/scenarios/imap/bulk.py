"""COPY, MOVE and EXPUNGE of the whole inbox. The copies are what moves and goes, so it is kept."""

import time
from collections.abc import Iterator
from functools import partial

from loadtest.harness.imap import Imap
from loadtest.harness.timing import milliseconds
from loadtest.scenarios.imap.sides import Bench, Side, case, report

_STEPS = ("COPY", "MOVE", "STORE \\Deleted", "EXPUNGE")


def measure(bench: Bench) -> None:
    with bench.both(deployed=True) as sides:
        steps = zip(_STEPS, *(_seconds(side, bench.messages) for side in sides), strict=True)
        report(
            f"One command on all {bench.messages:,} messages, {case(True)}: seconds",
            ("command", "Dovecot", "mailstore", "times as long"),
            ((name, theirs, ours, ours / theirs) for name, theirs, ours in steps),
        )


def _seconds(side: Side, messages: int) -> Iterator[float]:
    copies, moved = (b"%b%x" % (name, time.time_ns()) for name in (b"Copies", b"Moved"))
    with side.selected(messages) as imap:

        def timed(command: bytes, folder: bytes, leaving: int) -> float:
            ms = milliseconds(partial(imap.ask, command))
            _select(imap, folder, leaving)
            return ms / 1000

        for folder in (copies, moved):
            imap.ask(b"CREATE " + folder)
        yield timed(b"UID COPY 1:* " + copies, copies, messages)
        yield timed(b"UID MOVE 1:* " + moved, moved, messages)
        yield timed(rb"UID STORE 1:* +FLAGS.SILENT (\Deleted)", moved, messages)
        yield timed(b"EXPUNGE", moved, 0)
        _select(imap, copies, 0)
        _select(imap, b"INBOX", messages)
        for folder in (copies, moved):
            imap.ask(b"DELETE " + folder)


def _select(imap: Imap, folder: bytes, messages: int) -> None:
    if b"* %d EXISTS" % messages not in imap.ask(b"SELECT " + folder):
        raise SystemExit(f"{folder.decode()} does not hold {messages:,} messages.")
