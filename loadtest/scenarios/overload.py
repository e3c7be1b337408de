"""What a run through an overload shows."""

from pathlib import Path

from loadtest.harness import figures, plots, runs
from loadtest.harness.swarm.orders import Outcome, Stage
from loadtest.harness.timing import table


def report_stages(run: runs.Run, stages: dict[str, Stage]) -> None:
    rows, start = [], run.start
    for name, stage in stages.items():
        end = start + stage.seconds
        window = figures.window(run, start, end)
        it = window.latency
        shed = [s.ms for s in figures.requests(run, start, end) if s.outcome is Outcome.SHED]
        served = (it.requests / stage.seconds, it.per_second, it.median, it.p99)
        refused = (it.shed, figures.percentile(shed, 50) if shed else "-", it.wrong + it.errors)
        rows.append((name, stage.clients, *served, *refused, window.memory_mb))
        start = end
    served_columns = ("asked a second", "served", "median, ms", "p99, ms")
    refused_columns = ("503", "their median, ms", "other failures")
    table("Overload", ("stage", "readers", *served_columns, *refused_columns, "memory, MB"), rows)


def seconds_to_recover(run: runs.Run, calm_from: float) -> float | None:
    """Until the last failure, or the last second whose median misses the target for p99."""
    seconds = range(int(run.end - calm_from))
    latencies = [figures.window(run, calm_from + s, calm_from + s + 1).latency for s in seconds]
    bad = [
        second
        for second, it in enumerate(latencies, 1)
        if it.failures or it.median >= figures.TARGET_P99_MS
    ]
    return None if len(latencies) in bad else max(bad, default=0)


def draw(run: runs.Run, path: Path) -> None:
    windows = figures.windows(run, 40)
    width = windows[0].seconds
    rates = {
        "served": [(w.seconds, w.latency.per_second) for w in windows],
        "refused with 503": [(w.seconds, w.latency.shed / width) for w in windows],
    }
    times = {
        "median": [(w.seconds, w.latency.median) for w in windows],
        "p99": [(w.seconds, w.latency.p99) for w in windows],
    }
    panels = [
        plots.Panel("requests a second", rates),
        plots.Panel("latency of those served, ms", times, is_log=True),
        plots.Panel("service's memory, MB", {"": [(w.seconds, w.memory_mb) for w in windows]}),
    ]
    plots.draw(path, "At twice the knee, and after", "seconds", panels)
