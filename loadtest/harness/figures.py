"""From the log of a run to figures and tables."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, nan

import numpy as np

from loadtest.harness.runs import Run
from loadtest.harness.swarm.orders import Outcome, Sample
from loadtest.harness.timing import table

TARGET_P99_MS = 200
EVERYTHING = "all requests"

_BUSY_GENERATOR = 0.9  # of a core, which is all that one process can use
_LATE_GENERATOR_MS = 100


@dataclass(frozen=True)
class Latency:
    """The times are those of right answers."""

    requests: int
    per_second: float
    median: float
    p99: float
    shed: int
    wrong: int
    errors: int

    @property
    def failures(self) -> int:
        return self.shed + self.wrong + self.errors

    @property
    def meets_target(self) -> bool:
        return not self.failures and self.p99 < TARGET_P99_MS


def percentile(values: Sequence[float], percent: float) -> float:
    return float(np.percentile(values, percent)) if values else nan


def latency(samples: Sequence[Sample], seconds: float) -> Latency:
    times = [sample.ms for sample in samples if sample.outcome is Outcome.RIGHT]
    outcomes = [sample.outcome for sample in samples]
    failures = map(outcomes.count, (Outcome.SHED, Outcome.WRONG, Outcome.ERROR))
    median, p99 = percentile(times, 50), percentile(times, 99)
    return Latency(len(samples), len(times) / seconds, median, p99, *failures)


def requests(run: Run, start: float, end: float) -> list[Sample]:
    """An event is no request, unless it failed."""
    return [
        sample
        for sample in run.log.samples
        if start <= sample.at < end
        if sample.operation != "event" or sample.outcome is not Outcome.RIGHT
    ]


def overall(run: Run) -> Latency:
    return _with_stragglers(run, requests(run, run.start, inf))


def _with_stragglers(run: Run, samples: Sequence[Sample]) -> Latency:
    """The rest of a visit that outlasts the run counts for everything but the rate."""
    seconds = run.end - run.start
    in_time = sum(s.at < run.end and s.outcome is Outcome.RIGHT for s in samples)
    return replace(latency(samples, seconds), per_second=in_time / seconds)


def by_operation(run: Run) -> dict[str, Latency]:
    groups: dict[str, list[Sample]] = defaultdict(list)
    for sample in run.log.samples:
        if sample.at >= run.start:
            groups[sample.operation].append(sample)
    each = {name: _with_stragglers(run, groups[name]) for name in sorted(groups)}
    return each | {EVERYTHING: overall(run)}


@dataclass(frozen=True)
class Window:
    seconds: float  # from the start of the run to the end of this
    latency: Latency
    memory_mb: float  # the service's most


def window(run: Run, start: float, end: float) -> Window:
    memory = [u.memory.get("service", nan) for u in run.usages if start - 1 <= u.at <= end]
    found = latency(requests(run, start, end), end - start)
    return Window(end - run.start, found, max(memory, default=nan) / 1e6)


def windows(run: Run, count: int) -> list[Window]:
    bounds = np.linspace(run.start, run.end, count + 1).tolist()
    return [window(run, start, end) for start, end in pairwise(bounds)]


def cores(run: Run) -> dict[str, float]:
    """How much CPU each process used."""
    first, last = run.usages[0], run.usages[-1]
    seconds = last.at - first.at or nan
    return {name: (last.cpu.get(name, nan) - cpu) / seconds for name, cpu in first.cpu.items()}


def hit_rate(run: Run, level: str) -> float:
    """In percent of the look-ups that reached that level."""
    hits, misses = (run.lookups.get((level, result), 0) for result in ("hit", "miss"))
    return 100 * hits / (hits + misses) if hits + misses else 0.0


def lag(run: Run) -> float:
    """The p99 of how late visits began, in ms."""
    return percentile([ms for due, ms in run.log.lags if due >= run.start], 99)


def generator_was_the_limit(run: Run) -> bool:
    return cores(run)["generator"] > _BUSY_GENERATOR or lag(run) > _LATE_GENERATOR_MS


def report(title: str, run: Run) -> None:
    table(
        title,
        ("operation", "count", "a second", "median, ms", "p99, ms", "503", "wrong", "errors"),
        [
            (name, it.requests, it.per_second, it.median, it.p99, it.shed, it.wrong, it.errors)
            for name, it in by_operation(run).items()
        ],
    )
    rate = overall(run).per_second or nan
    table(
        "What it cost",
        ("process", "cores", "CPU a request, ms", "most memory, MB"),
        [
            (name, used, 1000 * used / rate, max(u.memory.get(name, 0) for u in run.usages) / 1e6)
            for name, used in cores(run).items()
        ],
    )
    print()
    for level in sorted({level for (level, _), count in run.lookups.items() if count}):
        print(f"The {level} cache had {hit_rate(run, level):.1f}% hits.")
    verdict = "WAS" if generator_was_the_limit(run) else "was not"
    print(f"The generator {verdict} the limit: 99% of visits began within {lag(run):.0f} ms.")
    for kind, complaint in run.log.complaints.items():
        print(f"The first failure ({kind}): {complaint}")
