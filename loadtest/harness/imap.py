"""As little of IMAP as the harness needs. `imaplib`'s parsing would outlast what is timed."""

import re
import socket
import ssl
import time
from collections.abc import Sequence
from typing import Self

from mailstore.demo.generator import Generated

_TAG = b"zq9"
_PARTIAL = re.compile(rb"PARTIAL \(\S+ ([\d:,]+)\)")
_NUMBER = re.compile(rb"\d+")
_ROW = b"(ENVELOPE FLAGS RFC822.SIZE)"


class Refused(ConnectionError):
    """A tagged NO or BAD."""

    def __init__(self, command: bytes, status: bytes) -> None:
        super().__init__(f"{command[:60]!r}: {status!r}")
        self.status = status


class Imap:
    def __init__(
        self,
        port: int,
        user: str,
        password: str,
        *,
        trust: ssl.SSLContext | None = None,
        timeout: float = 300,
    ) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), timeout)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if trust:
                self._socket = trust.wrap_socket(self._socket, server_hostname="localhost")
            self.ask(f"LOGIN {user} {password}".encode())
        except OSError:
            self._socket.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def ask(self, command: bytes) -> bytearray:
        """Everything up to the tagged reply, which must be OK."""
        self._socket.sendall(b"%b %b\r\n" % (_TAG, command))
        answer = bytearray()
        while True:
            self._receive(answer)
            if answer.endswith(b"\n"):
                last = answer.rfind(b"\n", 0, -1) + 1
                if answer.startswith(_TAG + b" OK", last):
                    return answer
                if answer.startswith(_TAG + b" ", last):
                    raise Refused(command, bytes(answer[last + len(_TAG) + 1 : -2]))

    def idle(self) -> None:
        self._socket.sendall(_TAG + b" IDLE\r\n")
        self.wait_for(b"+ ")

    def wait_for(self, text: bytes) -> None:
        heard = bytearray()
        while text not in heard:
            self._receive(heard)

    def _receive(self, answer: bytearray) -> None:
        if quick := getattr(socket, "TCP_QUICKACK", None):  # a delayed ACK would cost 40 ms
            self._socket.setsockopt(socket.IPPROTO_TCP, quick, 1)
        if not (more := self._socket.recv(1 << 18)):
            raise ConnectionError(f"The server hung up: {bytes(answer[-200:])!r}")
        answer += more

    def append(self, mail: Sequence[Generated]) -> None:
        """RFC 3502's MULTIAPPEND, into the inbox."""
        parts = [b"APPEND INBOX"]
        for each in mail:
            date = time.strftime("%d-%b-%Y %H:%M:%S +0000", time.gmtime(each.received_at)).encode()
            flags = rb"\Seen" if each.seen else b""
            parts.append(b' (%b) "%b" {%d+}\r\n%b' % (flags, date, len(each.raw), each.raw))
        self.ask(b"".join(parts))

    def sorted_page(self, key: bytes, position: int) -> bytes:
        """Gives the UIDs of its rows."""
        window = b"%d:%d" % (position + 1, position + 50)
        found = self.ask(b"UID SORT RETURN (PARTIAL %b COUNT) (%b) UTF-8 ALL" % (window, key))
        uids = bytes(_PARTIAL.findall(found)[0])
        self._rows(b"UID FETCH %b" % uids)
        return uids

    def conversations(self, share: float) -> None:
        """One message for each of 50 branches, at that share of the way down the list."""
        found = self.ask(b"UID THREAD REFS UTF-8 ALL")
        end = found.index(b"\r\n", found.index(b"* THREAD"))
        start = found.index(b"(", int(share * max(end - 20_000, 0)))
        branches = bytes(found[start : min(start + 20_000, end)]).split(b")(")[:50]
        self._rows(b"UID FETCH %b" % b",".join(_NUMBER.findall(each)[0] for each in branches))

    def unsorted_page(self, position: int) -> None:
        self._rows(b"FETCH %d:%d" % (position + 1, position + 50))

    def _rows(self, fetch: bytes) -> None:
        if self.ask(b"%b %b" % (fetch, _ROW)).count(b"ENVELOPE (") != 50:
            raise ConnectionError(f"{fetch!r} did not give 50 rows.")
