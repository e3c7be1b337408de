"""Mail apps that share an account, and record every command."""

import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from random import Random

from loadtest.faults.history import Outcome
from loadtest.faults.imap.history import FLAGS, FOLDERS, INBOX, TARGETS, Change, Deed, Look, Row
from loadtest.faults.wire import TIMEOUT_SECONDS
from loadtest.harness.imap import Imap, Refused
from loadtest.harness.rig import Account

_DEEDS = {Deed.APPEND: 4, Deed.COPY: 1, Deed.MOVE: 1, Deed.EXPUNGE: 2} | dict.fromkeys(FLAGS, 1)
_CHANGES_A_LOOK = 4
_FETCH = b"UID FETCH 1:* (FLAGS MODSEQ BODY.PEEK[HEADER.FIELDS (Subject)])"
_ROW = re.compile(r"^\* \d+ FETCH \((.*)\r\nSubject: (.*)\r\n", re.MULTILINE)
_PLACED = re.compile(rb"\[(?:APPENDUID (\d+)|COPYUID (\d+) \d+) (\d+)\]")


@dataclass
class Mailbox:
    """An account, and what its apps have done to it together."""

    account: Account
    changes: list[Change] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)
    _numbers: "count[int]" = field(default_factory=count)
    _tried: set[tuple[str, Deed]] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def claim(self, deed: Deed, rows: list[Row]) -> Row | None:
        """The first of the messages that nobody else will do this to, or a new one to append."""
        with self._lock:
            if deed is Deed.APPEND:
                return Row(0, f"Number {next(self._numbers)}", 0)
            for row in rows:
                is_ready = deed is not Deed.EXPUNGE or Deed.DELETED in row.flags
                if is_ready and (row.subject, deed) not in self._tried:
                    self._tried.add((row.subject, deed))
                    return row
            return None


@dataclass(frozen=True)
class App:
    mailbox: Mailbox
    port: int
    random: Random

    def work(self, ended: threading.Event) -> None:
        while not ended.wait(self.random.uniform(0, 0.4)):
            with suppress(OSError), self._connect() as imap:
                while not ended.wait(self.random.uniform(0, 0.4)):
                    self.visit(imap)

    def visit(self, imap: Imap) -> None:
        """It changes only what it has just been shown, since a session passes over other UIDs."""
        if self.random.random() < 0.3:
            self._look(imap, self.random.choice(FOLDERS[1:]))
        rows = list(self._look(imap, INBOX).rows)
        for deed in self.random.choices(list(_DEEDS), list(_DEEDS.values()), k=_CHANGES_A_LOOK):
            self.random.shuffle(rows)
            if row := self.mailbox.claim(deed, rows):
                self._change(imap, deed, row)

    def last_looks(self, patience: float) -> list[Look]:
        deadline = time.monotonic() + patience
        while True:
            try:
                with self._connect() as imap:
                    return [self._look(imap, folder) for folder in FOLDERS]
            except OSError as error:
                if time.monotonic() > deadline:
                    raise SystemExit(f"IMAP does not answer after the healing: {error}") from None
                time.sleep(1)

    def _connect(self) -> Imap:
        account, began = self.mailbox.account, time.monotonic()
        try:
            return Imap(self.port, account.address, account.token, timeout=TIMEOUT_SECONDS)
        except OSError as error:
            self.mailbox.looks.append(Look(INBOX, began, time.monotonic(), *_failure(error)))
            raise

    def _look(self, imap: Imap, folder: str) -> Look:
        began = time.monotonic()
        try:
            selected = imap.ask(f"SELECT {folder} (CONDSTORE)".encode()).decode()
            fetched = imap.ask(_FETCH).decode()
        except OSError as error:
            self.mailbox.looks.append(Look(folder, began, time.monotonic(), *_failure(error)))
            raise
        look = Look(
            folder,
            began,
            time.monotonic(),
            Outcome.DONE,
            uid_validity=_number("UIDVALIDITY", selected),
            uid_next=_number("UIDNEXT", selected),
            highest_modseq=_number("HIGHESTMODSEQ", selected),
            rows=tuple(_row(items, subject) for items, subject in _ROW.findall(fetched)),
        )
        self.mailbox.looks.append(look)
        return look

    def _change(self, imap: Imap, deed: Deed, row: Row) -> None:
        began, record = time.monotonic(), self.mailbox.changes.append
        try:
            placed = _PLACED.search(imap.ask(_command(deed, row).encode()))
        except OSError as error:
            record(Change(row.subject, deed, began, time.monotonic(), *_failure(error)))
            raise
        validity, uid = (int(placed[1] or placed[2]), int(placed[3])) if placed else (0, 0)
        record(Change(row.subject, deed, began, time.monotonic(), Outcome.DONE, "", validity, uid))


def _command(deed: Deed, row: Row) -> str:
    match deed:
        case Deed.APPEND:
            letter = f"From: ann@example.org\r\nSubject: {row.subject}\r\n\r\nHello.\r\n"
            return f"APPEND {INBOX} {{{len(letter)}+}}\r\n{letter}"
        case Deed.COPY | Deed.MOVE:
            return f"UID {deed} {row.uid} {TARGETS[deed]}"
        case Deed.EXPUNGE:
            return f"UID EXPUNGE {row.uid}"
        case flag:
            return f"UID STORE {row.uid} +FLAGS ({flag})"


def _failure(error: OSError) -> tuple[Outcome, str]:
    text = str(error)
    if isinstance(error, Refused):
        is_foreseen = error.status.startswith(b"NO [UNAVAILABLE]")
        return Outcome.REFUSED if is_foreseen else Outcome.UNEXPECTED, text
    if isinstance(error, ConnectionRefusedError):
        return Outcome.UNSENT, text
    # A server also gives up on a connection to which it would have to show a UID out of order.
    is_foreseen = "* BYE" not in text or ("[UNAVAILABLE]" in text and "selected again" not in text)
    return Outcome.UNKNOWN if is_foreseen else Outcome.UNEXPECTED, text


def _row(items: str, subject: str) -> Row:
    flags = frozenset(re.findall(r"FLAGS \((.*?)\)", items)[0].split()) - {"\\Recent"}
    return Row(_number("UID", items), subject, _number("MODSEQ", items), flags)


def _number(name: str, text: str) -> int:
    return int(re.findall(rf"\b{name} \(?(\d+)", text)[0])
