"""A blocking IMAP client that hands on each response as it arrives.

`imaplib`, and the libraries on top of it, give nothing of an answer until they hold all of it. Here
one FETCH asks for thousands of messages, the server sends on while the first are being parsed,
and only one is in memory. Those that came before a connection broke are not lost.
"""

import base64
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from io import BufferedReader
from ipaddress import ip_address
from pathlib import Path

from mailstore.errors import InvalidRequest, MailstoreError, Unauthorized
from mailstore.transfer.imap.login import Login
from mailstore.transfer.imap.responses import Dropped, Response, Status, Value, atoms, read_response

_CONNECT_SECONDS = 30
_SILENT_SECONDS = 300  # a server may have to index a large folder before it answers
_BUFFER_BYTES = 2**16
_CAPABILITY = re.compile(rb"\[CAPABILITY ([^]]*)", re.IGNORECASE)
_PASSING = (b"[UNAVAILABLE]", b"[INUSE]", b"[LIMIT]")  # RFC 5530


class Refused(MailstoreError):
    """A command ended in NO or BAD. The message is the server's."""


class Client:
    """A connection that is signed in. A fault that may pass is an `OSError`."""

    def __init__(self, login: Login) -> None:
        self.capabilities: set[bytes] = set()
        self._login = login
        self._sent = 0
        self._socket = socket.create_connection((login.host, login.port), _CONNECT_SECONDS)
        self._stream = _buffered(self._socket)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._greet()
            self._socket.settimeout(_SILENT_SECONDS)
            self._sign_in()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def log_out(self) -> None:
        with suppress(OSError):
            self._socket.sendall(b"z LOGOUT\r\n")
        self.close()

    def ask(self, command: bytes, *rest: bytes) -> Iterator[Response]:
        """The untagged responses. Each of `rest` is a line to send when the server invites it."""
        self._sent += 1
        tag, lines = b"m%d" % self._sent, iter(rest)
        self._socket.sendall(b"%b %b\r\n" % (tag, command))
        while True:
            response = read_response(self._stream)
            if not isinstance(response, Status):
                yield response
                continue
            if found := _CAPABILITY.match(response.text):
                self.capabilities = set(found[1].upper().split())
            if response.word == b"BYE":
                raise Dropped(self._quote(response))
            if response.tag == b"+":
                self._socket.sendall(next(lines, b"*") + b"\r\n")
            elif response.tag != tag:
                yield response
            elif response.word == b"OK":
                return
            else:
                raise Refused(self._quote(response))

    def data(self, command: bytes, *rest: bytes) -> list[list[Value]]:
        """What follows the name in each response that is named like the command."""
        name = command.split()[0]
        return [
            response[1:]
            for response in self.ask(command, *rest)
            if isinstance(response, list) and next(atoms(response), b"").upper() == name
        ]

    def _greet(self) -> None:
        if self._login.implicit_tls:
            self._start_tls()
        greeting = read_response(self._stream)
        # PREAUTH too is refused: it would pass over STARTTLS, and the choice of the user.
        if not isinstance(greeting, Status) or greeting.word != b"OK":
            raise Dropped(self._quote(greeting) if isinstance(greeting, Status) else "no greeting")
        if found := _CAPABILITY.match(greeting.text):
            self.capabilities = set(found[1].upper().split())
        else:
            self._ask_capabilities()
        if not self._login.implicit_tls and self._needs_tls():
            try:
                self.data(b"STARTTLS")
            except Refused:
                host = self._login.host
                reason = "so the password is not sent. Try imaps://."
                raise InvalidRequest(f"{host} does not offer STARTTLS, {reason}") from None
            self._start_tls()
            self._ask_capabilities()

    def _needs_tls(self) -> bool:
        """On loopback nobody can listen in, and the certificate is seldom for that name."""
        is_asked = self._login.authority is not None or b"LOGINDISABLED" in self.capabilities
        return is_asked or not is_loopback(self._socket.getpeername()[0])

    def _start_tls(self) -> None:
        self._stream.close()  # with whatever was sent ahead in the clear
        self._socket = secured(self._socket, self._login)
        self._stream = _buffered(self._socket)

    def _ask_capabilities(self) -> None:
        listed = self.data(b"CAPABILITY")
        self.capabilities = {name.upper() for line in listed for name in atoms(line)}

    def _sign_in(self) -> None:
        login, offered = self._login, self.capabilities
        user, password = _bytes(login.user), _bytes(login.password)
        self.capabilities = set()  # a server may offer more afterwards
        try:
            if login.master or b"AUTH=PLAIN" in offered:
                self.data(b"AUTHENTICATE PLAIN", plain(login))
            else:
                self.data(b"LOGIN {%d}" % len(user), b"%b {%d}" % (user, len(password)), password)
        except Refused as refusal:
            if _bytes(str(refusal)).upper().startswith(_PASSING):
                raise Dropped(str(refusal)) from None
            who = f"{login.master} for {login.user}" if login.master else login.user
            raise Unauthorized(f"{login.host} did not let {who} sign in: {refusal}") from None
        if not self.capabilities:
            self._ask_capabilities()

    def _quote(self, status: Status) -> str:
        return quoted(status.text, self._login)


def quoted(said: bytes, login: Login) -> str:
    """A server may repeat a line that it did not understand, and so the password."""
    text = said.decode(errors="replace")
    for secret in (plain(login).decode(), login.password):
        text = text.replace(secret, "…")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)[:200].rstrip(". ")


def secured(connection: socket.socket, login: Login) -> ssl.SSLSocket:
    try:
        trust = _trust(login.authority)
    except OSError as error:
        raise InvalidRequest(f"{login.authority} holds no certificates: {error}") from None
    try:
        return trust.wrap_socket(connection, server_hostname=login.host)
    except ssl.SSLCertVerificationError as error:
        reason = error.verify_message.rstrip(".")
        advice = "If a private authority signed it, name that with --ca-file."
        raise InvalidRequest(
            f"The certificate of {login.host} is refused: {reason}. {advice}"
        ) from None


def is_loopback(address: str) -> bool:
    return ip_address(address).is_loopback


@cache  # the system's certificates take longer to load than a small account to read
def _trust(authority: Path | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=authority)


def _buffered(connection: socket.socket) -> BufferedReader:
    return BufferedReader(connection.makefile("rb", 0), _BUFFER_BYTES)


def plain(login: Login) -> bytes:
    """RFC 4616: as whom to act, who signs in, and the password."""
    names = (login.user, login.master) if login.master else ("", login.user)
    return base64.b64encode(_bytes("\0".join([*names, login.password])))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
