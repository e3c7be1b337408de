"""What to look at after a working day: drift, and the state of the mailboxes."""

import statistics
from collections.abc import Callable
from pathlib import Path

from loadtest.harness import figures, plots, runs
from loadtest.harness.figures import Window
from loadtest.harness.population import Seeded
from loadtest.harness.timing import table
from mailstore.admin.checking import checker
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
    for mailbox in mailboxes:
        report = await checker.check(AccountStore(worker, mailbox.account), repair=False)
        if report.differences:
            print(describe(mailbox.address, report))
        else:
            clean += 1
    print(f"\n`check` is clean for {clean} of {len(mailboxes)} mailboxes.")
    return clean == len(mailboxes)
