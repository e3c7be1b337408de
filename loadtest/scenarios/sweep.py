"""The points of a sweep: reading them from settings, measuring them and showing them."""

import csv
import tomllib
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from loadtest.harness import figures, plots, runs
from loadtest.harness.figures import EVERYTHING
from loadtest.harness.population import LARGEST, SMALLEST
from loadtest.harness.seeding import seeded
from loadtest.harness.swarm.orders import Habits, Stage, Workload
from loadtest.harness.timing import table

SETTINGS = Path(__file__).with_name("sweeps.toml")

Positive = Annotated[int, Meta(ge=1)]
Row = dict[str, str]


class Point(Struct, frozen=True, forbid_unknown_fields=True):
    workload: Workload = Workload.READERS
    clients: Positive = 10_000
    workers: Positive = 1
    cache_size: str = "128MiB"
    mailboxes: Positive = 200
    mailbox_size: Annotated[int, Meta(ge=0)] = 0  # 0 is BlueRunner's range
    level: str = ""
    seconds: Annotated[float, Meta(ge=1, le=86_400)] = 30
    warm_up: Annotated[float, Meta(ge=0, le=3600)] = 10

    def cells(self) -> Row:
        return {
            name: f"{value:g}" if isinstance(value, float) else str(value)
            for name, value in structs.asdict(self).items()
        }


class Sweep(Struct, frozen=True):
    name: str
    varied: list[str]  # the last is the x axis
    points: list[Point]


def sweeps_in(text: str, overrides: dict[str, Any]) -> list[Sweep]:
    settings = tomllib.loads(text)
    common = {key: value for key, value in settings.items() if not isinstance(value, dict)}
    found = []
    for name in (key for key in settings if key not in common):
        own = common | settings[name] | overrides
        lists = [key for key, value in own.items() if isinstance(value, list)]
        varied = sorted(lists, key=lambda key: key == "clients")
        combinations = product(*(own[key] for key in varied))
        chosen = [own | dict(zip(varied, values, strict=True)) for values in combinations]
        found.append(Sweep(name, varied or ["clients"], msgspec.convert(chosen, list[Point])))
    return found


def measure(store: str, point: Point) -> list[Row]:
    sizes = (point.mailbox_size or SMALLEST, point.mailbox_size or LARGEST)
    population = seeded(store, point.mailboxes, *sizes)
    streams = point.clients // 10 if point.workload is Workload.DAY else 0
    habits = Habits(workload=point.workload, streams=streams, level=point.level or None)
    flags = ("--workers", str(point.workers), "--cache-size", point.cache_size)
    with runs.service(store, *flags) as service:
        stages = [Stage(point.seconds, point.clients)]
        run = runs.run(service, population, habits, stages, point.warm_up)
    whole_run = {
        "hit_rate": f"{figures.hit_rate(run, 'memory'):.1f}",
        "generator_cores": f"{figures.cores(run)['generator']:.2f}",
        "generator_limited": "yes" if figures.generator_was_the_limit(run) else "no",
        "meets_target": "yes" if figures.overall(run).meets_target else "no",
    }
    return [
        point.cells()
        | {
            "operation": operation,
            "per_second": f"{it.per_second:.1f}",
            "median_ms": f"{it.median:.2f}",
            "p99_ms": f"{it.p99:.2f}",
            "failures": str(it.failures),
        }
        | whole_run
        for operation, it in figures.by_operation(run).items()
    ]


def complete(store: str, sweep: Sweep, path: Path) -> list[Row]:
    """The rows of the sweep's points. More clients are not tried after two have missed."""
    kept = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
    rows: list[Row] = []
    misses: dict[Point, int] = defaultdict(int)
    for point in sweep.points:
        series = structs.replace(point, clients=1)
        own = [row for row in kept if point.cells().items() <= row.items()]
        if not own and misses[series] < 2:
            kept += (own := measure(store, point))
            _save(path, kept)
        if own:
            misses[series] = misses[series] + 1 if own[0]["meets_target"] == "no" else 0
        rows += own
    return rows


def _save(path: Path, rows: list[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with (unfinished := path.with_suffix(".part")).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    unfinished.replace(path)


def report(sweep: Sweep, rows: list[Row]) -> None:
    totals = [row for row in rows if row["operation"] == EVERYTHING]
    shown = (*sweep.varied, "per_second", "median_ms", "p99_ms", "failures", "hit_rate")
    columns = (*shown, "generator_limited")
    heads = [column.replace("_", " ") for column in columns]
    table(sweep.name, heads, [[row[column] for column in columns] for row in totals])
    if sweep.varied[-1] == "clients":
        good = (row for row in totals if row["meets_target"] == "yes")
        knees = {_series(sweep, row): row for row in sorted(good, key=lambda r: int(r["clients"]))}
        table(
            f"The most clients with p99 under {figures.TARGET_P99_MS} ms and no failure",
            ("with", *heads[len(sweep.varied) - 1 :]),
            [
                (name or "-", *(row[column] for column in columns[len(sweep.varied) - 1 :]))
                for name, row in knees.items()
            ],
        )


def draw(sweep: Sweep, rows: list[Row], path: Path) -> None:
    x = sweep.varied[-1]
    operations = list(dict.fromkeys(row["operation"] for row in reversed(rows)))
    columns, panels = min(len(operations), 4), []
    for start in range(0, len(operations), columns):
        for measure in ("median", "p99"):
            for operation in operations[start : start + columns]:
                lines: dict[str, list[tuple[float | str, float]]] = defaultdict(list)
                for row in (row for row in rows if row["operation"] == operation):
                    place = float(row[x]) if x == "clients" else row[x]
                    lines[_series(sweep, row)].append((place, float(row[f"{measure}_ms"])))
                panels.append(plots.Panel(f"{operation}: {measure}, ms", lines, is_log=True))
    label = x.replace("_", " ")
    plots.draw(path, f"Latency against {label}", label, panels, columns)


def _series(sweep: Sweep, row: Row) -> str:
    return ", ".join(f"{key.replace('_', ' ')} {row[key]}" for key in sweep.varied[:-1])
