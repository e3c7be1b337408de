"""Reads and writes at each level, on three nodes that freeze and die."""

import json
import os
import secrets
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median

import httpx

from loadtest.harness import rig
from loadtest.harness.seeding import seeded
from loadtest.harness.timing import table
from loadtest.scenarios import sweep

LEVELS = ("one", "quorum", "all")

_ACCOUNTS = 24  # so that some lie on each pair of nodes
_NOTICED_SECONDS = 25  # until the other nodes have given up a dead one


@dataclass
class Tally:
    tries: int = 0
    reads: list[float] = field(default_factory=list)  # those that were served, in ms
    writes: list[float] = field(default_factory=list)
    stale: list[bool] = field(default_factory=list)  # of the reads that followed a served write

    def cells(self) -> list[object]:
        return [
            *(median(times) if times else "-" for times in (self.reads, self.writes)),
            *(f"{len(times) / self.tries:.0%}" for times in (self.reads, self.writes)),
            f"{sum(self.stale) / len(self.stale):.1%}" if self.stale else "-",
        ]


def promises(rounds: int) -> None:
    rows = []
    with rig.three_nodes() as (cluster, store), ExitStack() as stack:
        pairs = f"{store}_pairs"
        rig.mailstore("migrate", "--replication", "2", store=pairs)
        clients = {3: stack.enter_context(_clients(store)), 2: stack.enter_context(_clients(pairs))}
        for each in clients.values():
            _measure(each, 2 * rounds)  # warms the nodes
        nodes = json.loads(cluster("status", "--json"))["nodes"]
        for down in range(3):
            if down:
                os.kill(nodes[-down]["pid"], signal.SIGKILL)
                time.sleep(_NOTICED_SECONDS)
            for replication, each in clients.items():
                for level, tally in _measure(each, rounds).items():
                    rows.append([replication, level, down, *tally.cells()])
    rows.sort(key=lambda row: (row[0] == 2, LEVELS.index(str(row[1]))))
    columns = ("read, ms", "write, ms", "reads served", "writes served", "stale reads")
    table("Levels", ("replication", "level", "nodes down", *columns), rows)


def stalls(seconds: float) -> None:
    rows = []
    with rig.three_nodes() as (cluster, store), _clients(store) as clients:
        _work(clients, seconds)  # warms the nodes
        _, second, third = (
            node["pid"] for node in json.loads(cluster("status", "--json"))["nodes"]
        )
        for name, fault in (("frozen", signal.SIGSTOP), ("killed", signal.SIGKILL)):
            os.kill(third, fault)
            rows.append((f"one {name}", *_work(clients, seconds)))
            if fault is signal.SIGSTOP:
                os.kill(third, signal.SIGCONT)
                rows.append(("thawed", *_work(clients, seconds)))
        os.kill(second, signal.SIGKILL)
        rows.append(("two killed", *_work(clients, seconds / 5)))
        one = {"Mailstore-Consistency": "one"}
        parked = [each.post("/v1/messages", content="\r\n", headers=one) for each in clients]
        cluster("start")
        began = time.monotonic()
        for client, answer in zip(clients, parked, strict=True):
            while client.get(f"/v1/tasks/{answer.json()['task']}").json()["status"] != "done":
                time.sleep(0.2)
        taken = time.monotonic() - began
    table("At a quorum", ("nodes", "requests", "refused", "longest wait, s"), rows)
    print(f"\n{len(parked)} parked messages were committed {taken:.0f} s after the nodes' return.")


def readers(clients: list[int], mailboxes: int, seconds: float, out: Path) -> None:
    points = [
        sweep.Point(level=level, clients=count, mailboxes=mailboxes, seconds=seconds, warm_up=5)
        for count in clients
        for level in LEVELS
    ]
    levels = sweep.Sweep("levels", ["level", "clients"], points)
    with rig.three_nodes() as (_, store):
        sweep.measure(store, points[-1])  # warms the nodes
        rows = sweep.complete(store, levels, out / "levels.csv")
    sweep.report(levels, rows)
    sweep.draw(levels, rows, out / "levels.png")


@contextmanager
def _clients(store: str) -> Iterator[list[httpx.Client]]:
    """One for each account, on a server of their own."""
    mailboxes = seeded(store, _ACCOUNTS, 50, 50).mailboxes
    with rig.serving(store, *rig.UNCACHED) as server, ExitStack() as stack:
        yield [
            stack.enter_context(
                httpx.Client(
                    base_url=server.url,
                    headers={"Authorization": f"Bearer {mailbox.token}"},
                    timeout=30,
                    trust_env=False,
                )
            )
            for mailbox in mailboxes
        ]


def _work(clients: list[httpx.Client], seconds: float) -> tuple[int, int, float]:
    """Requests, how many were refused, and the longest wait."""
    answers, turns, end = [], cycle(clients), time.monotonic() + seconds
    while time.monotonic() < end:
        client, raw = next(turns), f"Subject: {secrets.token_hex(8)}\r\n\r\n"
        answers += [client.post("/v1/messages", content=raw), client.get("/v1/messages")]
    longest = max(answer.elapsed.total_seconds() for answer in answers)
    return len(answers), sum(not answer.is_success for answer in answers), longest


def _measure(clients: list[httpx.Client], rounds: int) -> dict[str, Tally]:
    """The levels take turns, so that noise falls on all alike."""
    tallies = {level: Tally() for level in LEVELS}
    for client in clients:
        for level, tally in tallies.items():
            for _ in range(rounds):
                _write_and_read(client, level, tally)
    return tallies


def _write_and_read(client: httpx.Client, level: str, tally: Tally) -> None:
    headers, subject = {"Mailstore-Consistency": level}, secrets.token_hex(8)
    write = client.post("/v1/messages", content=f"Subject: {subject}\r\n\r\n", headers=headers)
    read = client.get("/v1/messages", headers=headers)
    tally.tries += 1
    for answer, times in ((write, tally.writes), (read, tally.reads)):
        if answer.is_success:
            times.append(answer.elapsed.total_seconds() * 1000)
    if write.is_success and read.is_success:
        tally.stale.append(subject not in read.text)
