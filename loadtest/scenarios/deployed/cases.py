"""The servers of each case. Each worker has ports of its own, so that a turn can choose one."""

import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from loadtest.harness import rig, versions
from loadtest.harness.versions import Program

C = TypeVar("C")

WARM, DEPLOYED, COLD = "warm", "deployed", "cold"
LOG = rig.HOME / "workers.log"
EXPLANATION = f"""\
Warm is one worker without TLS. Deployed is two workers with TLS to Cassandra, which take turns.
Cold is deployed, but the worker is made to forget all rulers, rows and tokens before each timed
request, as it would among more accounts than it can remember. Cassandra's own caches stay warm.
No page or message is cached. The workers log to {LOG}."""

_FORGETTING = Path(versions.__file__).with_name("forgetting.py")


@dataclass(frozen=True)
class Version:
    """The code, and a store that it has made."""

    name: str
    program: Program
    store: str

    def with_tls(self, authority: Path) -> str:
        return f"{self.store}?tls_ca={quote(str(authority))}"


@dataclass(frozen=True)
class Worker:
    server: rig.Server
    lmtp_port: int
    forgetting_port: int


@dataclass(frozen=True)
class Case:
    name: str
    version: Version
    workers: Sequence[Worker]

    def forget_rivals(self) -> None:
        """The cases share a mailbox, and a worker that has met another writer stays wary."""
        for worker in self.workers:
            with _asking(worker) as ask:
                ask(b"r")

    @contextmanager
    def turns(
        self, connect: Callable[[Worker], AbstractContextManager[C]]
    ) -> Iterator[Iterator[C]]:
        """A connection to each worker in turn, for ever. A cold worker has just forgotten."""
        with ExitStack() as stack:
            ready = [
                (stack.enter_context(connect(each)), stack.enter_context(_asking(each)))
                for each in self.workers
            ]
            dropped = []

            def in_turn() -> Iterator[C]:
                for connection, ask in cycle(ready):
                    if self.name == COLD:
                        dropped.append(ask(b"a"))
                    yield connection

            yield in_turn()
        if not all(dropped[len(ready) :]):
            raise SystemExit("A cold worker had nothing to forget, so its memory is elsewhere.")

    def lmtp_ports(self, connections: int) -> list[int]:
        return [each.lmtp_port for each in islice(cycle(self.workers), connections)]


@contextmanager
def serving(version: Version, authority: Path) -> Iterator[Mapping[str, Case]]:
    with_tls = version.with_tls(authority)
    shapes = {WARM: (version.store, 1), DEPLOYED: (with_tls, 2), COLD: (with_tls, 2)}
    with ExitStack() as stack:
        cases = {}
        for name, (store, count) in shapes.items():
            starts = (_worker(version.program, store) for _ in range(count))
            cases[name] = Case(name, version, list(map(stack.enter_context, starts)))
        yield cases


@contextmanager
def _worker(program: Program, store: str) -> Iterator[Worker]:
    lmtp_port, forgetting_port = rig.free_port(), rig.free_port()
    program = (*versions.python_of(program), str(_FORGETTING), str(forgetting_port))
    flags = (*rig.UNCACHED, "--lmtp", f"127.0.0.1:{lmtp_port}")
    with LOG.open("ab") as log, rig.serving(store, *flags, program=program, log=log) as server:
        yield Worker(server, lmtp_port, forgetting_port)


@contextmanager
def _asking(worker: Worker) -> Iterator[Callable[[bytes], int]]:
    address = ("127.0.0.1", worker.forgetting_port)
    with socket.create_connection(address) as line, line.makefile("rb") as answers:

        def ask(what: bytes) -> int:
            line.sendall(what)
            return int(answers.readline())

        yield ask
