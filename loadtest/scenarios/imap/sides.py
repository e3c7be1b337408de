"""The two servers with the same mail, either plain or as they would be deployed."""

import os
import ssl
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from loadtest.harness import rig
from loadtest.harness.imap import Imap
from loadtest.harness.timing import table
from loadtest.harness.usage import family
from loadtest.scenarios.dovecot import server
from loadtest.scenarios.dovecot.comparing import fill
from mailstore.demo.generator import generate

SMALL = 1000
WORKERS = 2


@dataclass(frozen=True)
class Side:
    pid: int
    port: int
    trust: ssl.SSLContext | None
    logins: Mapping[int, tuple[str, str]]  # by the size of the inbox

    def connect(self, messages: int) -> Imap:
        return Imap(self.port, *self.logins[messages], trust=self.trust)

    @contextmanager
    def selected(self, messages: int) -> Iterator[Imap]:
        with self.connect(messages) as imap:
            if b"* %d EXISTS" % messages not in imap.ask(b"SELECT INBOX"):
                raise SystemExit(f"The inbox does not hold {messages:,} messages.")
            yield imap


@dataclass(frozen=True)
class Bench:
    """To be *deployed* is to speak TLS, and for mailstore to have two workers."""

    store: str
    messages: int
    accounts: Mapping[int, rig.Account]
    dovecot: server.Dovecot
    certificate: Path
    seconds: float
    samples: int

    @contextmanager
    def theirs(self, *, deployed: bool) -> Iterator[Side]:
        dovecot = self.dovecot
        logins = {size: (f"inbox{size}", dovecot.password) for size in self.accounts}
        port = dovecot.imaps_port if deployed else dovecot.imap_port
        with server.running(dovecot) as pid:
            yield Side(pid, port, self._trust(deployed), logins)

    @contextmanager
    def ours(self, *flags: str, deployed: bool) -> Iterator[Side]:
        port, pem = rig.free_port(), str(self.certificate)
        if deployed:
            flags += ("--workers", str(WORKERS), "--tls-cert", pem, "--tls-key", pem)
        flags += ("--imaps" if deployed else "--imap", f"127.0.0.1:{port}")
        logins = {size: (its.address, its.token) for size, its in self.accounts.items()}
        with rig.serving(self.store, *flags) as running:
            while _listeners(running.process.pid, port) < (WORKERS if deployed else 1):
                time.sleep(0.1)
            yield Side(running.process.pid, port, self._trust(deployed), logins)

    @contextmanager
    def both(self, *flags: str, deployed: bool) -> Iterator[tuple[Side, Side]]:
        """Dovecot, and then mailstore. Each has just been started."""
        with self.theirs(deployed=deployed) as theirs, self.ours(*flags, deployed=deployed) as ours:
            yield theirs, ours

    def medians(self, sides: Sequence[Callable[[int], float]]) -> list[float]:
        """Each is given the number of the turn, and times itself. Turn 0 is a warm-up."""
        turns, end = [[side(0) for side in sides]], time.monotonic() + self.seconds
        for turn in count(1):
            turns.append([side(turn) for side in sides])
            if turn >= self.samples and time.monotonic() > end:
                break
        return [statistics.median(times) for times in zip(*turns[1:], strict=True)]

    def _trust(self, deployed: bool) -> ssl.SSLContext | None:
        return ssl.create_default_context(cafile=self.certificate) if deployed else None


@contextmanager
def prepared(store: str, messages: int, seconds: float, samples: int) -> Iterator[Bench]:
    accounts = {size: rig.mailbox(store, size, name="imap") for size in (SMALL, messages)}
    with _certificate() as certificate, server.configured(certificate) as dovecot:
        with server.running(dovecot):
            for size in accounts:
                fill(dovecot, f"inbox{size}", generate(size, text_bytes=rig.FIVE_KB))
        yield Bench(store, messages, accounts, dovecot, certificate, seconds, samples)


def report(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table(f"{title} (load average {os.getloadavg()[0]:.1f})", columns, rows)


def case(deployed: bool) -> str:
    return f"TLS, {WORKERS} workers" if deployed else "no TLS, one worker"


@contextmanager
def _certificate() -> Iterator[Path]:
    """One file with a certificate for `localhost` and its key."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "localhost.pem")
        command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout - -out -"
        made = subprocess.run(
            [*command.split(), "-addext", "subjectAltName=DNS:localhost"],
            capture_output=True,
            check=True,
        )
        path.write_bytes(made.stdout)
        yield path


def _listeners(pid: int, port: int) -> int:
    found = 0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            sockets = process.net_connections("tcp")
            found += any(
                it.status == psutil.CONN_LISTEN and it.laddr.port == port for it in sockets
            )
    return found
