"""BlueRunner's workload: open the inbox, read three messages, sleep. Mail arrives meanwhile."""

import typer

from loadtest.harness import figures, options, rig, runs
from loadtest.harness.population import LARGEST, SMALLEST
from loadtest.harness.seeding import seeded
from loadtest.harness.swarm.orders import Habits, Stage


def main(
    store: rig.StoreOption = None,
    url: options.Url = None,
    clients: options.Clients = 10_000,
    seconds: options.Seconds = 300,
    warm_up: options.WarmUp = 20,
    visit_seconds: options.VisitSeconds = 100,
    mailboxes: options.Mailboxes = 200,
    smallest: options.Size = SMALLEST,
    largest: options.Size = LARGEST,
    workers: options.Workers = 1,
    cache_size: options.CacheSize = "128MiB",
    level: options.Level = None,
) -> None:
    """Runs readers against the service. The exit status is 1 if any request failed."""
    options.check_deployment(url, store)
    habits = Habits(visit_seconds=visit_seconds, level=level)
    with rig.opened(store) as store:
        population = seeded(store, mailboxes, smallest, largest)
        flags = ("--workers", str(workers), "--cache-size", cache_size)
        with runs.service(store, *flags, url=url) as service:
            run = runs.run(service, population, habits, [Stage(seconds, clients)], warm_up)
    messages = sum(mailbox.count for mailbox in population.mailboxes)
    over = f"{mailboxes:,} mailboxes with {messages:,} messages"
    figures.report(f"{clients:,} readers over {over}, for {seconds:g} s", run)
    raise typer.Exit(1 if figures.overall(run).failures else 0)


if __name__ == "__main__":
    typer.run(main)
