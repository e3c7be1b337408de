"""What the groups share: the versions, their mailboxes, and servers that start when first used."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

from loadtest.harness import rig, usage
from loadtest.harness.timing import cell, table
from loadtest.scenarios.deployed import cases
from loadtest.scenarios.deployed.cases import Case, Version
from loadtest.scenarios.dovecot import comparing, server

K = TypeVar("K")
Turn = Callable[[], Iterable[float]]  # makes some requests, and gives the time of each
Rows = Mapping[tuple[str, str], Sequence[float]]  # the figures of one run, by their labels

SMALL = 1000


@dataclass(frozen=True, kw_only=True)
class Sizes:
    messages: int
    imported: int  # which is also the size of the release's mailbox
    samples: int
    runs: int
    mailboxes: int
    readers: Sequence[int]
    step_seconds: float


@dataclass
class Bench:
    ours: Version
    release: Version
    authority: Path
    sizes: Sizes
    _running: ExitStack = field(default_factory=ExitStack)
    _cases: dict[Version, Mapping[str, Case]] = field(default_factory=dict)
    _dovecot: server.Dovecot | None = None
    _accounts: dict[tuple[str, int], rig.Account] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.nodes = [node.pid for node in usage.cassandra_nodes(self.release.store)]

    def mailbox(self, version: Version, messages: int) -> rig.Account:
        """Ask for it before the servers, which would index beside its import."""
        if (key := (version.store, messages)) not in self._accounts:
            self._accounts[key] = rig.mailbox(version.store, messages, program=version.program)
        return self._accounts[key]

    def cases(self, version: Version) -> Mapping[str, Case]:
        if version not in self._cases:
            serving = cases.serving(version, self.authority)
            self._cases[version] = self._running.enter_context(serving)
        return self._cases[version]

    def our_cases(self) -> list[Case]:
        return list(self.cases(self.ours).values())

    def dovecot(self) -> server.Dovecot:
        if self._dovecot is None:
            self._dovecot = self._running.enter_context(server.configured())
            self._running.enter_context(comparing.kept(self._dovecot, self.sizes.messages))
            self._running.enter_context(server.running(self._dovecot))
        return self._dovecot

    def stop_servers(self) -> None:
        self._running.close()
        self._cases, self._dovecot = {}, None

    def await_quiet(self, *others: int) -> None:
        running = [case for each in self._cases.values() for case in each.values()]
        pids = [worker.server.process.pid for case in running for worker in case.workers]
        usage.await_quiet([*self.nodes, *pids, *others])

    def report(self, title: str, columns: Sequence[str], run: Callable[[], Rows]) -> None:
        """Each cell is the range over the runs. A ratio is of two figures of one run."""
        runs = []
        for _ in range(self.sizes.runs):
            self.await_quiet()
            runs.append(run())
        rows = [
            (*labels, *map(_range, zip(*(each[labels] for each in runs), strict=True)))
            for labels in runs[0]
        ]
        table(f"{title} Runs: {len(runs)}.", columns, rows)


def by_turns(sides: Mapping[K, Turn], rounds: int) -> dict[K, float]:
    """The median of each side."""
    times: dict[K, list[float]] = defaultdict(list)
    for _ in range(rounds):
        for name, turn in sides.items():
            times[name] += turn()
    return {name: median(taken) for name, taken in times.items()}


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise SystemExit(f"A wrong answer: {complaint}")


def _range(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys([cell(min(values)), cell(max(values))]))
