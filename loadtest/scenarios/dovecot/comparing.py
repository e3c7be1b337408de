"""Each comparison of mailstore with Dovecot."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice

from loadtest.harness import lmtp, rig
from loadtest.harness.timing import milliseconds, table
from loadtest.scenarios.dovecot import actions, memory, server
from loadtest.scenarios.dovecot.server import Dovecot
from mailstore.demo.generator import Generated, generate

USER = "inbox"
_ROUNDS = 4
_LMTP_ROUNDS = 3


@dataclass(frozen=True)
class Ours:
    store: str
    account: rig.Account
    server: rig.Server
    lmtp_port: int


def race(sides: Iterable[Callable[[], object]], seconds: float, most: int) -> list[float]:
    """Medians in ms. The sides take turns of some calls each, and the first turn is a warm-up."""
    times: dict[Callable[[], object], list[float]] = {action: [] for action in sides}
    for turn in range(1 + _ROUNDS):
        for action, taken in times.items():
            end, own = time.perf_counter() + seconds / _ROUNDS, [milliseconds(action)]
            while time.perf_counter() < end and len(own) < most // (1 + _ROUNDS):
                own.append(milliseconds(action))
            taken += own if turn else []
    return [statistics.median(taken) for taken in times.values()]


def fill(dovecot: Dovecot, user: str, mail: Iterable[Generated]) -> None:
    rest = iter(mail)
    with dovecot.imap(user) as imap:
        while batch := list(islice(rest, 500)):
            imap.append(batch)


def prepare(dovecot: Dovecot, messages: int) -> None:
    with server.running(dovecot):
        fill(dovecot, USER, generate(messages, text_bytes=rig.FIVE_KB))
        with dovecot.imap(USER) as imap:  # the first sort by each key builds an index
            imap.ask(b"SELECT INBOX")
            imap.conversations(0)
            for key in actions.SORTS.values():
                imap.sorted_page(key, 0)


@contextmanager
def kept(dovecot: Dovecot, messages: int) -> Iterator[None]:
    """Like `prepare`, but the mail waits for the next run."""
    mail, resting = dovecot.configuration.parent / "mail" / USER, rig.HOME / f"dovecot-{messages}"
    if resting.exists():
        subprocess.run(["mv", resting, mail], check=True)  # which keeps owners, unlike shutil
    else:
        prepare(dovecot, messages)
    try:
        yield
    finally:
        subprocess.run(["mv", mail, resting], check=True)


def compare_actions(
    dovecot: Dovecot, ours: Mapping[str, Ours], messages: int, seconds: float
) -> None:
    with ExitStack() as stack:
        sides = [actions.of_dovecot(stack.enter_context(dovecot.imap(USER)), messages)]
        for one in ours.values():
            client = stack.enter_context(one.server.client(one.account.token))
            sides.append(actions.of_mailstore(client))
        rows = []
        for name in sides[0]:
            theirs, *own = race([side[name] for side in sides], seconds, most=messages // 20)
            rows.append((name, theirs, *own, *(theirs / ms for ms in own)))
    table(
        f"Medians in ms at {messages:,} messages; pages are uncached and at random positions",
        ("action", "Dovecot", *ours, *(f"{name}: times as fast" for name in ours)),
        rows,
    )


def compare_writes(
    dovecot: Dovecot, ours: Mapping[str, Ours], deliveries: int, imported: int
) -> None:
    targets = [(dovecot.lmtp_port, f"{USER}@{rig.DOMAIN}")]
    targets += [(one.lmtp_port, one.account.address) for one in ours.values()]
    rates: dict[str, list[float]] = {}
    for connections in (1, 8):
        rounds = []
        for _ in range(1 + _LMTP_ROUNDS):
            mail = lmtp.fresh_mail(deliveries)
            rounds.append([_after_a_pause(port, to, mail, connections) for port, to in targets])
        by_side = zip(*rounds[1:], strict=True)
        rates[f"LMTP into that mailbox, {connections} at once"] = [*map(statistics.median, by_side)]
    if imported:
        rates[f"import of {imported:,}, no search index"] = _import_rates(dovecot, ours, imported)
    table(
        "Messages a second",
        ("action", "Dovecot", *ours, *(f"{name}: times as fast" for name in ours)),
        [(name, its, *own, *(n / its for n in own)) for name, (its, *own) in rates.items()],
    )


def _after_a_pause(port: int, recipient: str, mail: list[bytes], connections: int) -> float:
    time.sleep(1)  # the side before may still be indexing what it was given
    return lmtp.rate(port, recipient, mail, connections)


def _import_rates(dovecot: Dovecot, ours: Mapping[str, Ours], count: int) -> list[float]:
    mail, path = list(generate(count, text_bytes=rig.FIVE_KB)), rig.mbox(count)

    def into_mailstore(store: str) -> float:
        address = rig.fresh_account(store, "import").address
        command = ("import", address, path, "--no-index")
        return milliseconds(lambda: rig.mailstore(*command, store=store))

    times = [milliseconds(lambda: fill(dovecot, "import", mail))]
    times += [into_mailstore(one.store) for one in ours.values()]
    return [1000 * count / ms for ms in times]


def compare_memory(dovecot: Dovecot, pid: int, ours: Mapping[str, Ours]) -> None:
    columns = [memory.of_dovecot(dovecot, pid, USER)]
    columns += [memory.of_mailstore(one.server, one.account.token) for one in ours.values()]
    table(
        "Memory for each connected client, MB",
        ("client", "Dovecot", *ours),
        zip(memory.STEPS, *columns, strict=True),
    )
