"""A blocking client that fetches an account's scripts by ManageSieve (RFC 5804)."""

import re
import socket
from contextlib import closing, suppress

from mailstore.errors import MailstoreError
from mailstore.sieve import MAX_SCRIPT_BYTES
from mailstore.transfer.found import FoundScripts, Skipped
from mailstore.transfer.imap import client as imap
from mailstore.transfer.imap.login import Login

PORT = 4190

_CONNECT_SECONDS = 3  # most hosts have no ManageSieve, and a firewall may not say so
_SILENT_SECONDS = 60
_LINE_BYTES = 1 << 16
_MAX_LINES = 1000  # of one answer
_LITERAL = re.compile(rb"\{([0-9]{1,10})\+?\}\Z")
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')
_STATUS = re.compile(rb"(OK|NO|BYE)\b", re.IGNORECASE)


class Absent(Exception):
    """Nothing listens at that port."""


class _Refused(MailstoreError):
    """The server said NO, and the conversation can go on."""


def read(login: Login, port: int) -> FoundScripts:
    """Signs in as to IMAP, on the same host. Raises `OSError` or `MailstoreError`."""
    try:
        connection = socket.create_connection((login.host, port), _CONNECT_SECONDS)
    except OSError as error:
        raise Absent from error
    with closing(_Client(connection, login)) as client:
        client.sign_in()
        sources, active, skipped = dict[str, bytes](), None, list[Skipped]()
        for strings, rest in client.ask(b"LISTSCRIPTS"):
            for spelled in strings[:1]:
                name = spelled.decode(errors="replace")
                active = name if rest.upper().endswith(b"ACTIVE") else active
                try:
                    lines = client.ask(b"GETSCRIPT {%d+}\r\n%b" % (len(spelled), spelled))
                    sources[name] = b"".join(text for texts, _ in lines for text in texts)
                except _Refused as refusal:
                    skipped.append(Skipped(f'the script "{name}"', f"was refused ({refusal})"))
        with suppress(OSError, _Refused):
            client.ask(b"LOGOUT")
        return FoundScripts(sources, active, tuple(skipped))


class _Client:
    def __init__(self, connection: socket.socket, login: Login) -> None:
        connection.settimeout(_SILENT_SECONDS)
        self._socket, self._stream, self._login = connection, connection.makefile("rb"), login

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def sign_in(self) -> None:
        offers = {strings[0].upper(): strings[1:] for strings, _ in self._answer() if strings}
        takes_plain = b"PLAIN" in b" ".join(offers.get(b"SASL", ())).upper().split()
        is_local = imap.is_loopback(self._socket.getpeername()[0])
        if self._login.authority is not None or not (is_local and takes_plain):
            if b"STARTTLS" not in offers:
                raise _Refused("it does not offer STARTTLS, so the password is not sent")
            self.ask(b"STARTTLS")
            self._stream.close()  # with whatever was sent ahead in the clear
            self._socket = imap.secured(self._socket, self._login)
            self._stream = self._socket.makefile("rb")
            self._answer()
        self.ask(b'AUTHENTICATE "PLAIN" "%b"' % imap.plain(self._login))

    def ask(self, command: bytes) -> list[tuple[list[bytes], bytes]]:
        self._socket.sendall(command + b"\r\n")
        return self._answer()

    def _answer(self) -> list[tuple[list[bytes], bytes]]:
        """Of each line before the OK: its strings, and what is not in a string."""
        lines = []
        for _ in range(_MAX_LINES):
            strings, rest = self._line()
            if not (status := _STATUS.match(rest)):
                lines.append((strings, rest))
            elif status[0].upper() == b"OK":
                return lines
            else:
                reason = imap.quoted(strings[-1] if strings else rest, self._login)
                raise _Refused(reason) if status[0].upper() == b"NO" else ConnectionError(reason)
        raise ConnectionError("its answer has too many lines")

    def _line(self) -> tuple[list[bytes], bytes]:
        strings, rest = list[bytes](), b""
        for _ in range(4):
            if not (line := self._stream.readline(_LINE_BYTES)).endswith(b"\n"):
                break
            line = line.rstrip(b"\r\n")
            strings += (re.sub(rb"\\(.)", rb"\1", text) for text in _QUOTED.findall(line))
            rest += _QUOTED.sub(b'""', line)
            if not (literal := _LITERAL.search(line)):
                return strings, rest
            strings.append(self._literal(int(literal[1])))
        raise ConnectionError("its answer broke off, or is not ManageSieve")

    def _literal(self, size: int) -> bytes:
        """Of one that is too large to be a script, only enough to show that."""
        kept = self._stream.read(min(size, MAX_SCRIPT_BYTES + 1))
        size -= len(kept)
        while size and (dropped := self._stream.read(min(size, _LINE_BYTES))):
            size -= len(dropped)
        return kept
