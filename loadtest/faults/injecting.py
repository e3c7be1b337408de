"""Doing a schedule's faults, and undoing them."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from loadtest.faults import network, servers, traps
from loadtest.faults.history import Injury
from loadtest.faults.process import Process
from loadtest.faults.schedule import Cut, Fault, Harm, InACommit, OnNodes, OnServer, Skew, Step

_SIGNALS = {
    Harm.KILL: signal.SIGKILL,
    Harm.RESTART: signal.SIGTERM,
    Harm.FREEZE: signal.SIGSTOP,
}
_TRAPS = {Harm.KILL: traps.DIE, Harm.FREEZE: traps.FREEZE}


@dataclass(frozen=True)
class Deployment:
    nodes: dict[int, Process]
    servers: dict[int, Process]


def follow(deployment: Deployment, track: Sequence[Step]) -> list[Injury]:
    injuries = []
    for step in track:
        time.sleep(step.calm)
        began = time.monotonic()
        with _suffering(deployment, step.fault) as remark:
            time.sleep(step.seconds)
        injuries.append(Injury(f"{step.fault}{remark or ''}", began, time.monotonic()))
    return injuries


def _suffering(deployment: Deployment, fault: Fault) -> AbstractContextManager[str | None]:
    match fault:
        case OnNodes(harm, numbers):
            return _harmed([deployment.nodes[number] for number in numbers], harm, _SIGNALS[harm])
        case OnServer(harm, number):
            return _harmed([deployment.servers[number]], harm, _SIGNALS[harm])
        case InACommit(harm, number, moment):
            return _trapped(deployment.servers[number], harm, moment)
        case Cut(links):
            return _cut(links)
        case Skew(seconds):
            return _skewed(seconds)


@contextmanager
def _harmed(processes: Sequence[Process], harm: Harm, number: int) -> Iterator[None]:
    for process in processes:
        process.signal(number)
    if harm is Harm.FREEZE:
        for process in processes:
            process.await_frozen()
        yield
        for process in processes:
            process.signal(signal.SIGCONT)
        return
    for process in processes:
        process.await_end()
    yield
    for process in processes:
        process.start()
    for process in processes:
        process.await_ready()


@contextmanager
def _trapped(server: Process, harm: Harm, moment: traps.Moment) -> Iterator[str | None]:
    (file := traps.file_of(server.pid)).write_text(moment)
    with _harmed([server], harm, _TRAPS[harm]):
        yield ", but no commit came so far" if file.exists() else None


@contextmanager
def _cut(links: Sequence[network.Link]) -> Iterator[None]:
    network.cut(links)
    yield
    network.cut([])


@contextmanager
def _skewed(seconds: int) -> Iterator[None]:
    servers.skew(seconds)
    yield
    servers.skew(0)
