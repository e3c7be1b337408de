"""Reads folders and messages from another server, over as many connections as that takes."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

from mailstore.errors import Unavailable
from mailstore.transfer.found import TOO_LARGE
from mailstore.transfer.imap.client import Client, Refused
from mailstore.transfer.imap.login import Login
from mailstore.transfer.imap.responses import Response, Status, Value, atoms, number

T = TypeVar("T")

PAUSES = (0, 1, 2, 4, 8, 15, 30)  # seconds before each attempt to go on
PER_LISTING = 5000
_PER_FETCH = 700  # whose UIDs fit the line of 8,192 octets that RFC 7162 asks servers to take
_TRIES_ALONE = 2
_CODE = re.compile(rb"\[(UIDVALIDITY|UIDNEXT|HIGHESTMODSEQ) (\d{1,19})\]", re.IGNORECASE)
_LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True, slots=True)
class Opened:
    name: bytes
    messages: int
    uid_validity: int
    uid_next: int
    highest_modseq: int  # 0 if the server does not say


@dataclass(frozen=True, slots=True)
class Entry:
    """What a server tells of a message without reading it."""

    uid: int
    flags: tuple[bytes, ...]
    received_at: int | None
    gmail_id: int | None
    gmail_labels: tuple[bytes, ...]


@dataclass(frozen=True, slots=True)
class Withheld:
    reason: str | None  # None if it has been expunged since it was listed


class Reader:
    """Folders are opened by EXAMINE and read by BODY.PEEK, which leave even `\\Recent` alone."""

    def __init__(self, login: Login) -> None:
        self._login = login
        self._opened: Opened | None = None
        try:
            self._client: Client | None = Client(login)
        except OSError as error:
            raise Unavailable(f"{login.host}:{login.port} cannot be reached: {error}.") from None

    def close(self) -> None:
        if self._client:
            self._client.log_out()

    def persist(self, work: Callable[[Client], T]) -> T:
        """Does `work` again if the connection breaks, in the folder that was open."""
        for pause in PAUSES:
            try:
                return work(self._connected())
            except OSError as error:
                fault = error
                self._drop()
                time.sleep(pause)
        raise Unavailable(f"The connection to {self._login.host} keeps breaking: {fault}.")

    def count(self, name: bytes) -> int:
        """How many messages a folder has, or 0 if the server will not say."""
        with suppress(Refused):
            command = _naming(b"STATUS", name, b" (MESSAGES)")
            for *_, items in filter(None, self.persist(lambda client: client.data(*command))):
                return next(filter(None, map(number, atoms(items))), 0)
        return 0

    def open(self, name: bytes) -> Opened:
        self._opened = None
        self._opened = self.persist(lambda client: _examine(client, name))
        return self._opened

    def entries(self, opened: Opened, *, gmail: bool) -> Iterator[list[Entry]]:
        """The messages that the open folder had when it was opened, some thousands at a time."""
        first, done = 1, 0
        while opened.messages and first < opened.uid_next:
            # Only UIDs say what is asked for, so mail that goes meanwhile makes us miss no other.
            last = opened.uid_next - 1
            if done + PER_LISTING < opened.messages:
                last = min(max(self._uid_at(done + PER_LISTING) or last, first), last)
            yield (some := self._between(first, last, gmail=gmail))
            first, done = last + 1, done + len(some)

    def bodies(self, uids: Sequence[int]) -> Iterator[tuple[int, bytes | Withheld]]:
        """Each of these messages of the open folder, once. The loss of the folder is `Refused`."""
        for start in range(0, len(uids), _PER_FETCH):
            missing = set(uids[start : start + _PER_FETCH])
            while missing:
                for uid, body in self._as_many_as_come(missing):
                    missing.remove(uid)
                    yield uid, body
                if missing:
                    missing.remove(suspect := min(missing))
                    yield suspect, self._alone(suspect)

    def _uid_at(self, place: int) -> int | None:
        with suppress(Refused):  # as it may be, if the folder has shrunk
            return self.persist(lambda client: _last_uid(client, b"FETCH %d (UID)" % place))
        return None

    def _between(self, first: int, last: int, *, gmail: bool) -> list[Entry]:
        asked = b"UID FLAGS INTERNALDATE" + b" X-GM-MSGID X-GM-LABELS" * gmail
        command = b"UID FETCH %d:%d (%b)" % (first, last, asked)

        def ask(client: Client) -> list[Entry]:
            told: dict[int, dict[bytes, Value]] = {}
            for uid, items in _fetched(client.ask(command)):
                told.setdefault(uid, {}).update(items)
            return [_entry(uid, told[uid]) for uid in sorted(told) if first <= uid <= last]

        return self.persist(ask)

    def _as_many_as_come(self, missing: set[int]) -> Iterator[tuple[int, bytes | Withheld]]:
        client, command = self._ready(), b"UID FETCH %b (BODY.PEEK[])" % _set_of(sorted(missing))
        try:
            for uid, items in _fetched(client.ask(command)):
                if uid in missing and (body := _body(items)):
                    yield uid, body
        except Refused:
            pass
        except OSError:
            self._drop()

    def _alone(self, uid: int) -> bytes | Withheld:
        """Dovecot hangs up at a message that it cannot read, just as a poor line does."""
        reason = "it sent nothing"
        for _ in range(_TRIES_ALONE):
            client = self._ready()
            try:
                answers = list(_fetched(client.ask(b"UID FETCH %d (BODY.PEEK[])" % uid)))
                if bodies := [body for at, each in answers if at == uid and (body := _body(each))]:
                    return bodies[0]
            except Refused as refusal:
                reason = str(refusal)
            except OSError as error:
                reason = str(error)
                self._drop()
        self._ready()
        with suppress(Refused):
            self.persist(lambda client: client.data(b"NOOP"))  # only now may it tell of an expunge
            if not self._between(uid, uid, gmail=False):
                return Withheld(None)
        return Withheld(f"was not given by the server ({reason})")

    def _ready(self) -> Client:
        return self.persist(lambda client: client)

    def _connected(self) -> Client:
        if self._client is None:
            self._client = Client(self._login)
            try:
                was = self._opened
                if was and _examine(self._client, was.name).uid_validity != was.uid_validity:
                    raise Refused("its UIDVALIDITY changed while it was being read")
            except Refused:
                self._drop()  # so that no old UID is ever asked of the new folder
                raise
        return self._client

    def _drop(self) -> None:
        if self._client:
            self._client.close()
        self._client = None


def _naming(command: bytes, name: bytes, rest: bytes = b"") -> list[bytes]:
    """The lines of a command that names a folder."""
    if re.fullmatch(rb"[ -~]*", name):
        return [b'%b "%b"%b' % (command, re.sub(rb'["\\]', rb"\\\g<0>", name), rest)]
    return [b"%b {%d}" % (command, len(name)), name + rest]


def _examine(client: Client, name: bytes) -> Opened:
    messages, codes = 0, {}
    for response in client.ask(*_naming(b"EXAMINE", name)):
        match response:
            case Status(text=text) if code := _CODE.match(text):
                codes[code[1].upper()] = int(code[2])
            case [count, bytes() as word] if word.upper() == b"EXISTS":
                messages = number(count) or 0
    if b"UIDVALIDITY" not in codes:
        raise Refused("it has no UIDVALIDITY")
    if not (uid_next := codes.get(b"UIDNEXT")):  # which Courier leaves out
        uid_next = 1 + (_last_uid(client, b"UID FETCH * (UID)") if messages else 0)
    return Opened(name, messages, codes[b"UIDVALIDITY"], uid_next, codes.get(b"HIGHESTMODSEQ", 0))


def _last_uid(client: Client, command: bytes) -> int:
    return max((uid for uid, _ in _fetched(client.ask(command))), default=0)


def _fetched(responses: Iterable[Response]) -> Iterator[tuple[int, dict[bytes, Value]]]:
    for response in responses:
        match response:
            case [_, bytes() as word, list() as pairs] if word.upper() == b"FETCH":
                named = zip(pairs[::2], pairs[1::2], strict=False)
                items = {name.upper(): value for name, value in named if isinstance(name, bytes)}
                if uid := number(items.get(b"UID")):
                    yield uid, items


def _body(items: dict[bytes, Value]) -> bytes | Withheld | None:
    body = items.get(b"BODY[]", b"")
    if not isinstance(body, bytes):
        return Withheld(TOO_LARGE)
    return None if body in (b"", b"NIL") else body


def _entry(uid: int, items: dict[bytes, Value]) -> Entry:
    return Entry(
        uid,
        tuple(atoms(items.get(b"FLAGS"))),
        _moment(items.get(b"INTERNALDATE")),
        number(items.get(b"X-GM-MSGID")),
        tuple(atoms(items.get(b"X-GM-LABELS"))),
    )


def _moment(value: Value) -> int | None:
    """A server that has lost a date gives the start of 1970."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, bytes) and (parts := parsedate_tz(value.decode())):
            seconds = mktime_tz(parts)
            return seconds if 0 < seconds < _LATEST else None
    return None


def _set_of(uids: Sequence[int]) -> bytes:
    runs: list[list[int]] = []
    for uid in uids:
        if runs and runs[-1][1] == uid - 1:
            runs[-1][1] = uid
        else:
            runs.append([uid, uid])
    return b",".join(b"%d" % low if low == high else b"%d:%d" % (low, high) for low, high in runs)
