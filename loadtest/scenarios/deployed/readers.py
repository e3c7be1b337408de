"""Readers at the knee: one worker, and more readers at each step."""

import subprocess
from collections.abc import Sequence
from itertools import takewhile

from loadtest.harness import figures, population, rig, runs, versions
from loadtest.harness.population import LARGEST, SMALLEST, Population
from loadtest.harness.swarm.orders import Habits, Outcome, Stage
from loadtest.scenarios.deployed.bench import Bench, require
from loadtest.scenarios.deployed.cases import WARM, Version

# As 128 MiB is for the 753,705 messages of `loadtest.readers`, so that as few look-ups hit.
_CACHE_BYTES_A_MESSAGE = 178
_SEED = """
import os
from loadtest.harness.seeding import seeded
seeded(os.environ["MAILSTORE_STORE"], %d)
"""


def readers(bench: Bench) -> None:
    bench.stop_servers()
    sizes, sides = bench.sizes, (bench.release, bench.ours)
    populations = {version: seeded(version, sizes.mailboxes) for version in sides}
    messages = sum(each.count for each in populations[bench.release].mailboxes)
    cache_size = f"{max(messages * _CACHE_BYTES_A_MESSAGE >> 20, 1)}MiB"
    stages = [Stage(sizes.step_seconds, clients) for clients in sizes.readers]

    def measure(version: Version) -> Sequence[float]:
        flags = ("--cache-size", cache_size)
        with runs.service(version.store, *flags, program=version.program) as service:
            assert service.pid
            bench.await_quiet(service.pid)
            run = runs.run(service, populations[version], Habits(), stages, sizes.step_seconds)
        is_wrong = any(sample.outcome is Outcome.WRONG for sample in run.log.samples)
        require(not is_wrong, str(run.log.complaints))
        steps = [window.latency for window in figures.windows(run, len(stages))]
        shown = (
            f"{stage.clients:,}: {step.p99:.0f} ms, {step.failures} failed"
            for stage, step in zip(stages, steps, strict=True)
        )
        print(f"p99 of {version.name} at {'; '.join(shown)}", flush=True)
        knee = _knee([step.meets_target for step in steps])
        at = steps[knee or 0]
        clients = 0 if knee is None else stages[knee].clients
        return clients, at.per_second, at.median, at.p99, figures.hit_rate(run, "memory")

    print()
    bench.report(
        f"The most readers with no failure and a p99 under {figures.TARGET_P99_MS} ms, in steps of "
        f"{sizes.step_seconds:g} s from {stages[0].clients:,} to {stages[-1].clients:,}. 0 is "
        f"fewer. They share {sizes.mailboxes} mailboxes of {messages:,} messages in all, and a "
        f"cache of {cache_size}.",
        ("Version", "Case", "Readers", "Requests a second", "Median, ms", "p99, ms", "Hits, %"),
        lambda: {(each.name, WARM): measure(each) for each in sides},
    )


def seeded(version: Version, count: int) -> Population:
    """By that version's own harness, which writes its format."""
    command = [*versions.python_of(version.program), "-c", _SEED % count]
    subprocess.run(command, env=rig.environment(version.store), check=True)
    known = population.load(population.path_of(version.store, SMALLEST, LARGEST))
    return Population(known.pool, known.mailboxes[:count])


def _knee(met: Sequence[bool]) -> int | None:
    """The last step that met the target, before two in a row missed it."""
    tried = takewhile(lambda step: step < 2 or any(met[step - 2 : step]), range(len(met)))
    return max((step for step in tried if met[step]), default=None)
