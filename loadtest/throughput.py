"""Requests a second with nothing cached, beside a bare FastAPI app that sends the same queries."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated

import psutil
import typer

from loadtest import bare, rig
from loadtest.harness import options
from loadtest.harness.population import LARGEST, SMALLEST, Seeded
from loadtest.harness.seeding import seeded
from loadtest.timing import Client, table

_ROUNDS = 5
# The share of pages, and the form in which mailstore is asked for a message.
_MIXES = {
    "a page and three messages": (0.25, ""),
    "pages": (1.0, ""),
    "messages": (0.0, ""),
    "raw messages": (0.0, "/raw"),
}


@dataclass(frozen=True)
class Side:
    server: rig.Server
    page: Callable[[Seeded], str]
    message: Callable[[Seeded, int], str]


def saturate(
    side: Side, mailboxes: Sequence[Seeded], share_of_pages: float, seconds: float
) -> tuple[float, float]:
    """Requests a second, and the server's CPU for each in ms, with a connection to each mailbox."""

    def ask_until_the_end(client: Client, account_store: Seeded) -> int:
        answers = 0
        while time.perf_counter() < start + seconds:
            if random.random() < share_of_pages:
                client.send("GET", side.page(account_store))
            else:
                client.send(
                    "GET", side.message(account_store, random.randrange(account_store.count))
                )
            answers += 1
        return answers

    process = psutil.Process(side.server.process.pid)
    with ExitStack() as stack, ThreadPoolExecutor(len(mailboxes)) as threads:
        clients = [stack.enter_context(side.server.client(box.token)) for box in mailboxes]
        start, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        answers = sum(threads.map(ask_until_the_end, clients, mailboxes))
        taken, cpu = time.perf_counter() - start, sum(process.cpu_times()[:2]) - cpu
    return answers / taken, 1000 * cpu / answers


def _ours(service: rig.Server, form: str) -> Side:
    return Side(
        service,
        lambda box: "/v1/messages?in=inbox",
        lambda box, index: f"/v1/messages/{box.message(index)}{form}",
    )


def comparable(floor: Side, mailboxes: Sequence[Seeded]) -> list[Seeded]:
    """Archiving can move an inbox out of the one generation that the bare app reads."""
    with floor.server.client() as client:
        pages = [client.send("GET", floor.page(box)) for box in mailboxes]
    return [box for box, page in zip(mailboxes, pages, strict=True) if page.count(b'"size":') == 50]


def main(
    store: rig.StoreOption = None,
    seconds: Annotated[float, typer.Option(min=0.5, help="For each side of each row.")] = 10,
    connections: Annotated[int, typer.Option(min=1, help="Each to a mailbox of its own.")] = 16,
    smallest: options.Size = SMALLEST,
    largest: options.Size = LARGEST,
) -> None:
    """The two take turns, so that noise falls on both alike."""
    with rig.opened(store) as store:
        mailboxes = seeded(store, connections, smallest, largest).mailboxes
        with rig.serving(store, "--cache-size", "0") as service, bare.serving(store) as app:
            floor = Side(
                app,
                lambda box: f"/page/{box.account}",
                lambda box, index: f"/message/{box.account}/{index + 1}",
            )
            mailboxes, rows = comparable(floor, mailboxes), []
            for name, (share, form) in _MIXES.items():
                ours = _ours(service, form)
                _warm_up, *rounds = (
                    [
                        figure
                        for side in (floor, ours)
                        for figure in saturate(side, mailboxes, share, seconds / _ROUNDS)
                    ]
                    for _ in range(1 + _ROUNDS)
                )
                theirs, their_cpu, own, own_cpu = map(statistics.median, zip(*rounds, strict=True))
                rows.append((name, theirs, own, f"{own / theirs:.0%}", their_cpu, own_cpu))
    table(
        f"Requests a second over {len(mailboxes)} connections, with pages and bodies uncached",
        ("requests", "bare", "mailstore", "share", "bare: CPU a request, ms", "mailstore: CPU"),
        rows,
    )


if __name__ == "__main__":
    typer.run(main)
