"""Half the knee, twice the knee, and half again: does the service shed load, and recover?"""

from typing import Annotated

import typer

from loadtest.harness import figures, options, rig, runs
from loadtest.harness.population import LARGEST, SMALLEST
from loadtest.harness.seeding import seeded
from loadtest.harness.swarm.orders import Habits, Stage
from loadtest.scenarios.overload import draw, report_stages, seconds_to_recover


def main(
    knee: Annotated[int, typer.Option(min=2, help="The most readers that meet the target.")],
    store: rig.StoreOption = None,
    seconds: options.Seconds = 60,
    warm_up: options.WarmUp = 10,
    visit_seconds: options.VisitSeconds = 100,
    mailboxes: options.Mailboxes = 200,
    smallest: options.Size = SMALLEST,
    largest: options.Size = LARGEST,
    workers: options.Workers = 1,
    cache_size: options.CacheSize = "128MiB",
    out: options.Out = options.RESULTS,
) -> None:
    """Overloads the service for --seconds. The exit status is 1 if it does not recover."""
    stages = {
        "before": Stage(seconds / 3, knee // 2),
        "twice the knee": Stage(seconds, 2 * knee),
        "recovering": Stage(seconds / 3, knee // 2),
        "after": Stage(seconds / 3, knee // 2),
    }
    habits = Habits(visit_seconds=visit_seconds)
    with rig.opened(store) as store:
        population = seeded(store, mailboxes, smallest, largest)
        with runs.service(store, "--workers", str(workers), "--cache-size", cache_size) as service:
            run = runs.run(service, population, habits, list(stages.values()), warm_up)
    figures.report("The whole run", run)
    report_stages(run, stages)
    taken = seconds_to_recover(run, run.end - 2 * seconds / 3)
    print("\nIt did not recover." if taken is None else f"\nIt had recovered after {taken} s.")
    draw(run, out / "overload.png")
    raise typer.Exit(1 if taken is None or figures.overall(run).wrong else 0)


if __name__ == "__main__":
    typer.run(main)
