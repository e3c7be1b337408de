"""A working day: whether latency or memory drifts, and whether the mailboxes are sound after it."""

from functools import partial
from typing import Annotated

import typer

from loadtest.harness import figures, options, rig, runs
from loadtest.harness.population import LARGEST, SMALLEST
from loadtest.harness.seeding import seeded
from loadtest.harness.swarm.orders import Habits, Stage, Workload
from loadtest.scenarios.day import are_sound, report_drift
from mailstore.cli.options import run as on_worker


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
