"""A working day: whether latency or memory drifts, and whether the mailboxes are sound after it."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from loadtest import rig
from loadtest.harness import figures, options, plots, runs
from loadtest.harness.figures import Window
from loadtest.harness.population import LARGEST, SMALLEST, Seeded
from loadtest.harness.seeding import seeded
from loadtest.swarm.orders import Habits, Stage, Workload
from loadtest.timing import table
from mailstore.admin.checking import checker
from mailstore.cli.options import run as on_worker
from mailstore.cli.output.checks import describe
from mailstore.mail.storage.worker import AccountStore, Worker

_MEASURES: dict[str, Callable[[Window], float]] = {
    "median, ms": lambda window: window.latency.median,
    "p99, ms": lambda window: window.latency.p99,
    "service's memory, MB": lambda window: window.memory_mb,
}


def report_drift(run: runs.Run, out: Path) -> None:
    ninths = figures.windows(run, 9)
    rows: list[tuple[object, ...]] = []
    for name, measure in _MEASURES.items():
        first, second, last = (
            statistics.median(map(measure, ninths[at : at + 3])) for at in (0, 3, 6)
        )
        rows.append((name, first, second, last, last / first, last / second))
    thirds = ("first third", "second", "last", "last to first", "last to second")
    table("Drift (caches fill in the first third)", ("measure", *thirds), rows)
    windows = figures.windows(run, 30)
    panels = [
        plots.Panel(name, {name: [(window.seconds / 60, measure(window)) for window in windows]})
        for name, measure in _MEASURES.items()
    ]
    plots.draw(out / "day.png", "A working day", "minutes", panels)


async def are_sound(mailboxes: list[Seeded], worker: Worker) -> bool:
    """`mailstore check`, for these accounts only."""
    clean = 0
    for account_store in mailboxes:
        report = await checker.check(AccountStore(worker, account_store.account), repair=False)
        if report.differences:
            print(describe(account_store.address, report))
        else:
            clean += 1
    print(f"\n`check` is clean for {clean} of {len(mailboxes)} mailboxes.")
    return clean == len(mailboxes)


def main(
    store: rig.StoreOption = None,
    url: options.Url = None,
    clients: options.Clients = 3000,
    streams: Annotated[int, typer.Option(min=0, help="Open event streams.")] = 300,
    seconds: options.Seconds = 1800,
    warm_up: options.WarmUp = 30,
    visit_seconds: options.VisitSeconds = 100,
    mailboxes: options.Mailboxes = 200,
    smallest: options.Size = SMALLEST,
    largest: options.Size = LARGEST,
    workers: options.Workers = 1,
    cache_size: options.CacheSize = "128MiB",
    check: Annotated[
        int | None, typer.Option(min=0, help="Check this many mailboxes; by default all.")
    ] = None,
    out: options.Out = options.RESULTS,
) -> None:
    """Runs a working day. The exit status is 1 if a request failed or `check` found something."""
    options.check_deployment(url, store)
    habits = Habits(workload=Workload.DAY, visit_seconds=visit_seconds, streams=streams)
    with rig.opened(store) as store:
        population = seeded(store, mailboxes, smallest, largest)
        flags = ("--workers", str(workers), "--cache-size", cache_size)
        with runs.service(store, *flags, url=url) as service:
            run = runs.run(service, population, habits, [Stage(seconds, clients)], warm_up)
        who = f"{clients:,} clients and {streams:,} event streams over {mailboxes:,} mailboxes"
        figures.report(f"A working day of {who}, for {seconds:g} s", run)
        report_drift(run, out)
        is_clean = on_worker(store, partial(are_sound, population.mailboxes[:check]))
    raise typer.Exit(0 if is_clean and not figures.overall(run).failures else 1)


if __name__ == "__main__":
    typer.run(main)
