"""Delivering over LMTP, one message to a transaction."""

import base64
import os
import secrets
import smtplib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from loadtest.harness import rig
from mailstore.demo.generator import generate

SENDER = "post@example.com"

_TRY_LATER = 451
_TRIES = 5


def connect(port: int, timeout: float = 60) -> smtplib.LMTP:
    return smtplib.LMTP("127.0.0.1", port, local_hostname="loadtest", timeout=timeout)


def unique(raw: bytes) -> bytes:
    """mailstore would keep only one of two equal messages."""
    return b"X-Run: %b\r\n%b" % (secrets.token_hex(8).encode(), raw)


def deliver_large(port: int, recipient: str, raw: bytes) -> None:
    """`raw` must end in CRLF and have no line that starts with a dot.

    It is sent as it is, since smtplib's own dot-stuffing would stall the threads that measure.
    """
    pieces = (unique(b""), raw, b".\r\n")
    for _ in range(_TRIES):  # a server that has had no room for too long asks for a repeat
        with connect(port, timeout=600) as lmtp:
            lmtp.ehlo()
            lmtp.mail(SENDER)
            lmtp.rcpt(recipient)
            code, reply = lmtp.docmd("DATA")
            if code == 354:
                for piece in pieces:
                    lmtp.send(piece)
                code, reply = lmtp.getreply()
        if code != _TRY_LATER:
            break
    if code != 250:
        raise smtplib.SMTPDataError(code, reply)


def with_attachment(size: int) -> bytes:
    """A message of about `size` bytes, whose one file is random and so cannot be compressed."""
    head = b"Content-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    return head + base64.encodebytes(os.urandom(size * 57 // 78)).replace(b"\n", b"\r\n")


def fresh_mail(count: int) -> list[bytes]:
    return [each.raw for each in generate(count, seed=secrets.randbits(30), text_bytes=rig.FIVE_KB)]


def rate(port: int, recipient: str, mail: Sequence[bytes], connections: int) -> float:
    """Messages a second."""
    return rate_over([port] * connections, recipient, mail)


def rate_over(ports: Sequence[int], recipient: str, mail: Sequence[bytes]) -> float:
    """The same, with a connection for each of `ports`."""

    def deliver(port: int, share: Sequence[bytes]) -> None:
        with connect(port) as lmtp:
            for raw in share:
                lmtp.sendmail(SENDER, [recipient], raw)

    mail = list(map(unique, mail))
    shares = [mail[first :: len(ports)] for first in range(len(ports))]
    with ThreadPoolExecutor(len(ports)) as threads:
        start = time.perf_counter()
        list(threads.map(deliver, ports, shares))
        return len(mail) / (time.perf_counter() - start)
