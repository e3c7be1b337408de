"""The servers of each case. Each worker has ports of its own, so that a turn can choose one."""

import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

from loadtest.harness import rig, versions
from loadtest.harness.versions import Program

C = TypeVar("C")

WARM, DEPLOYED, COLD = "warm", "deployed", "cold"
EXPLANATION = """\
Warm is one worker without TLS. Deployed is two workers with TLS to Cassandra, which take turns.
Cold is deployed, but the worker is made to forget all rulers, rows and tokens before each timed
request, as it would among more accounts than it can remember. Cassandra's own caches stay warm.
No page or message is cached."""

_FORGETTING = Path(versions.__file__).with_name("forgetting.py")


@dataclass(frozen=True)
class Version:
    """The code, a store that it has made, and a driver."""

    name: str
    program: Program
    store: str
    driver: str | None = None

    def url(self, **options: object) -> str:
        given = {"driver": self.driver, **options}
        query = "&".join(f"{name}={value}" for name, value in given.items() if value)
        return f"{self.store}{'&' if '?' in self.store else '?'}{query}" if query else self.store

    def label(self, case: str) -> str:
        return f"{case}, {self.driver}" if self.driver else case


@dataclass(frozen=True)
class Worker:
    server: rig.Server
    lmtp_port: int
    forgetting_port: int | None


@dataclass(frozen=True)
class Case:
    name: str
    version: Version
    workers: Sequence[Worker]

    @property
    def label(self) -> str:
        return self.version.label(self.name)

    @contextmanager
    def turns(
        self, connect: Callable[[Worker], AbstractContextManager[C]]
    ) -> Iterator[Iterator[C]]:
        """A connection to each worker in turn, for ever. A cold worker has just forgotten."""
        with ExitStack() as stack:
            ready = [
                (stack.enter_context(connect(each)), stack.enter_context(_forgetting(each)))
                for each in self.workers
            ]

            def in_turn() -> Iterator[C]:
                for connection, forget in cycle(ready):
                    forget()
                    yield connection

            yield in_turn()

    def lmtp_ports(self, connections: int) -> list[int]:
        return [each.lmtp_port for each in islice(cycle(self.workers), connections)]


@contextmanager
def serving(version: Version, authority: Path) -> Iterator[Mapping[str, Case]]:
    with_tls = version.url(tls_ca=authority)
    shapes = {WARM: (version.url(), 1), DEPLOYED: (with_tls, 2), COLD: (with_tls, 2)}
    with ExitStack() as stack:
        cases = {}
        for name, (store, count) in shapes.items():
            starts = (_worker(version.program, store, is_cold=name == COLD) for _ in range(count))
            cases[name] = Case(name, version, list(map(stack.enter_context, starts)))
        yield cases


@contextmanager
def _worker(program: Program, store: str, *, is_cold: bool) -> Iterator[Worker]:
    lmtp_port, forgetting_port = rig.free_port(), rig.free_port() if is_cold else None
    if is_cold:
        program = (*versions.python_of(program), str(_FORGETTING), str(forgetting_port))
    flags = (*rig.UNCACHED, "--lmtp", f"127.0.0.1:{lmtp_port}")
    with rig.serving(store, *flags, program=program) as server:
        yield Worker(server, lmtp_port, forgetting_port)


@contextmanager
def _forgetting(worker: Worker) -> Iterator[Callable[[], None]]:
    if worker.forgetting_port is None:
        yield lambda: None
        return
    address, dropped = ("127.0.0.1", worker.forgetting_port), []
    with socket.create_connection(address) as line, line.makefile("rb") as answers:

        def forget() -> None:
            line.sendall(b"!")
            dropped.append(int(answers.readline()))

        yield forget
    if not all(dropped[1:]):
        raise SystemExit("A cold worker had nothing to forget, so its memory is elsewhere.")
