"""The same requests to two versions of mailstore, which take turns.

A version is reached only through its commands, REST and LMTP, so their stores need not be alike.
A turn is one request, or one burst of deliveries, so the host's other load falls on both alike.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from math import ceil
from statistics import median

from loadtest.harness import lmtp, rig
from loadtest.harness.timing import milliseconds, table
from loadtest.harness.usage import cpu_seconds
from loadtest.harness.versions import Program
from loadtest.scenarios.pages import LISTS, first_page, random_page
from mailstore.demo.generator import generate

Action = Callable[[], object]

_ADDRESS = f"compare@{rig.DOMAIN}"
_CONNECTIONS = 8
_BURST = 5 * _CONNECTIONS
_INDEXING_SECONDS = 2  # for the work that a server does after it has answered

_PAGES = {
    "first page": partial(first_page, path=LISTS["date"]),
    "page by sender at a random position": partial(random_page, path=LISTS["sender"]),
    "conversations at a random position": partial(random_page, path=LISTS["conversations"]),
}


@dataclass(frozen=True)
class Side:
    program: Program
    store: str
    token: str

    def serving(self, *flags: str) -> AbstractContextManager[rig.Server]:
        return rig.serving(self.store, *flags, program=self.program)


@dataclass(frozen=True)
class Cost:
    """Of one operation, in ms."""

    time: float  # the median
    cpu: float  # the mean, in the server


Row = tuple[str, list[Cost]]  # an operation, and its cost on each side


@contextmanager
def side(program: Program, beside: str, messages: int) -> Iterator[Side]:
    with rig.scratch_store(beside, program) as store:
        mailstore = partial(rig.mailstore, store=store, program=program)
        mailstore("account", "add", _ADDRESS)
        mailstore("import", _ADDRESS, rig.mbox(messages))
        yield Side(program, store, mailstore("account", "token", _ADDRESS))


def measure(sides: Sequence[Side], pages: int, deliveries: int) -> Iterator[Row]:
    with ExitStack() as stack:
        servers = [stack.enter_context(each.serving(*rig.UNCACHED)) for each in sides]
        for name in _PAGES:
            yield f"{name}, uncached", _pages(sides, servers, name, pages)
    with ExitStack() as stack:
        ports, servers = [], []
        for each in sides:
            ports.append(port := rig.free_port())
            servers.append(stack.enter_context(each.serving("--lmtp", f"127.0.0.1:{port}")))
        yield "first page, cached", _pages(sides, servers, "first page", pages)
        yield "delivery over one connection", _deliveries(servers, ports, deliveries)
        yield "delivery over eight", _bursts(servers, ports, ceil(deliveries / _BURST))


def report(commit: str, messages: int, rows: Iterable[Row]) -> None:
    table(
        f"In an inbox of {messages:,} messages, ms. A ratio above 1 means that this is slower",
        ("operation", commit, "this checkout", "ratio", f"CPU: {commit}", "this checkout", "ratio"),
        (
            (name, old.time, new.time, new.time / old.time, old.cpu, new.cpu, _cpu_ratio(new, old))
            for name, (old, new) in rows
        ),
    )


def _cpu_ratio(new: Cost, old: Cost) -> float | str:
    """A very short run may use less CPU than the kernel counts."""
    return new.cpu / old.cpu if old.cpu else "-"


def _pages(
    sides: Sequence[Side], servers: Sequence[rig.Server], name: str, count: int
) -> list[Cost]:
    with ExitStack() as stack:
        clients = [
            stack.enter_context(server.client(side.token))
            for side, server in zip(sides, servers, strict=True)
        ]
        return _race(servers, [_PAGES[name](client) for client in clients], count)


def _deliveries(servers: Sequence[rig.Server], ports: Sequence[int], count: int) -> list[Cost]:
    mail = _mail(_warm_up(count) + count, seed=1)
    with ExitStack() as stack:

        def action(port: int) -> Action:
            session, rest = stack.enter_context(lmtp.connect(port)), iter(mail)
            return lambda: session.sendmail(lmtp.SENDER, [_ADDRESS], next(rest))

        return _race(servers, list(map(action, ports)), count, settle=_INDEXING_SECONDS)


def _bursts(servers: Sequence[rig.Server], ports: Sequence[int], count: int) -> list[Cost]:
    mail = _mail((_warm_up(count) + count) * _BURST, seed=2)

    def action(port: int) -> Action:
        bursts = (mail[start : start + _BURST] for start in range(0, len(mail), _BURST))
        return lambda: lmtp.rate(port, _ADDRESS, next(bursts), _CONNECTIONS)

    costs = _race(servers, list(map(action, ports)), count, settle=_INDEXING_SECONDS)
    return [Cost(cost.time / _BURST, cost.cpu / _BURST) for cost in costs]


def _mail(count: int, seed: int) -> list[bytes]:
    return [each.raw for each in generate(count, seed=seed, text_bytes=rig.FIVE_KB)]


def _warm_up(turns: int) -> int:
    return ceil(turns / 5)


def _race(
    servers: Sequence[rig.Server], actions: Sequence[Action], turns: int, settle: float = 0
) -> list[Cost]:
    def cpu_so_far() -> list[float]:
        time.sleep(settle)
        return [cpu_seconds(server.process.pid) for server in servers]

    _take_turns(actions, _warm_up(turns))
    before, times, after = cpu_so_far(), _take_turns(actions, turns), cpu_so_far()
    return [
        Cost(median(own), 1000 * (end - start) / turns)
        for start, own, end in zip(before, times, after, strict=True)
    ]


def _take_turns(actions: Sequence[Action], turns: int) -> list[list[float]]:
    times: dict[Action, list[float]] = {action: [] for action in actions}
    for _ in range(turns):
        for action, own in times.items():
            own.append(milliseconds(action))
    return list(times.values())
