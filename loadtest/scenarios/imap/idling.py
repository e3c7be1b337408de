"""Connections that wait in IDLE: what each costs, and how soon it hears of new mail."""

import resource
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from random import Random

from loadtest.harness import lmtp, rig
from loadtest.harness.imap import Imap
from loadtest.harness.population import Seeded
from loadtest.harness.seeding import seeded
from loadtest.harness.timing import milliseconds
from loadtest.harness.usage import cpu_seconds, proportional_mb
from loadtest.scenarios.imap.sides import Bench, Side, case, report

_CLIENTS = (20, 500)  # of Dovecot, and of mailstore, where a few are lost in the noise
_DEVICES = 5  # of each account
_DELIVERIES = 40
_AT_ONCE = 16
_QUIET_SECONDS = 3
_LETTER = b"From: ann@example.org\r\nSubject: News\r\n\r\nHello.\r\n"


def memory(bench: Bench) -> None:
    rows = []
    for deployed in (False, True):
        with bench.both("--max-account-connections", "1000", deployed=deployed) as sides:
            sizes = map(partial(_cost, bench.messages), sides, _CLIENTS)
            rows.append((case(deployed), *sizes))
    title = f"MB for each connection in IDLE, with {bench.messages:,} messages selected"
    report(title, ("case", "Dovecot", "mailstore"), rows)


def news(bench: Bench, connections: int) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    mailboxes = seeded(bench.store, connections // _DEVICES, 10, 10).mailboxes
    with _valkey() as url:
        rows = [("with Valkey", *_delays(bench, mailboxes, "--cache", url))]
    rows.append(("without", *_delays(bench, mailboxes)))
    report(
        f"{len(mailboxes) * _DEVICES:,} connections of {len(mailboxes):,} accounts, {case(True)}: "
        "from the start of a delivery until all of its account's connections have heard",
        ("cache", "median, ms", "longest, ms", "MB a connection", "cores while nothing happens"),
        rows,
    )


def _cost(messages: int, side: Side, clients: int) -> float:
    """The first few load what all of them share, and are not counted."""
    sizes = []
    with ExitStack() as stack:
        for count in (clients // 10, clients):
            for _ in range(count):
                stack.enter_context(side.selected(messages)).idle()
            sizes.append(proportional_mb(side.pid))
    return (sizes[1] - sizes[0]) / clients


def _delays(bench: Bench, mailboxes: Sequence[Seeded], *flags: str) -> tuple[float, ...]:
    port, random = rig.free_port(), Random(0)
    with (
        bench.ours("--lmtp", f"127.0.0.1:{port}", *flags, deployed=True) as side,
        ExitStack() as stack,
    ):

        def connect(mailbox: Seeded) -> Imap:
            imap = Imap(side.port, mailbox.address, mailbox.token, trust=side.trust)
            stack.enter_context(imap).ask(b"SELECT INBOX")
            imap.idle()
            return imap

        def deliver(index: int) -> None:
            with lmtp.connect(port) as post:
                post.sendmail(lmtp.SENDER, [mailboxes[index].address], lmtp.unique(_LETTER))
                for imap in clients[index :: len(mailboxes)]:
                    imap.wait_for(b" EXISTS")

        empty = proportional_mb(side.pid)
        with ThreadPoolExecutor(_AT_ONCE) as threads:
            clients = list(threads.map(connect, [*mailboxes] * _DEVICES))
        size, cpu = (proportional_mb(side.pid) - empty) / len(clients), cpu_seconds(side.pid)
        time.sleep(_QUIET_SECONDS)
        cores, delays = (cpu_seconds(side.pid) - cpu) / _QUIET_SECONDS, []
        for index in random.sample(range(len(mailboxes)), min(_DELIVERIES, len(mailboxes))):
            time.sleep(random.uniform(0, 0.25))  # or each would begin just after a poll
            delays.append(milliseconds(partial(deliver, index)))
    return statistics.median(delays), max(delays), size, cores


@contextmanager
def _valkey() -> Iterator[str]:
    program = shutil.which("valkey-server") or shutil.which("redis-server")
    if program is None:
        raise SystemExit("Valkey or Redis is missing: apt-get install redis-server")
    port = rig.free_port()
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(command, cwd=home, stdout=subprocess.DEVNULL) as process,
    ):
        try:
            while not _listens(port):
                if process.poll() is not None:
                    raise SystemExit(f"{program} ended before it was ready.")
                time.sleep(0.1)
            yield f"valkey://127.0.0.1:{port}"
        finally:
            process.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
