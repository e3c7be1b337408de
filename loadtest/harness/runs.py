"""One run: a service, the clients in their own process, and a watch on both."""

import resource
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from loadtest.harness import rig, usage
from loadtest.harness.population import Population
from loadtest.harness.swarm.orders import Habits, Log, Orders, Stage
from loadtest.harness.usage import Lookups, Usage

_START_SECONDS = 180
_STOP_SECONDS = 60


@dataclass(frozen=True)
class Service:
    url: str
    store: str
    pid: int | None = None
    metrics_url: str | None = None


@dataclass(frozen=True)
class Run:
    log: Log
    start: float  # after the warm-up
    end: float
    usages: list[Usage]  # about one a second
    lookups: Lookups  # from start to end


@contextmanager
def service(
    store: str, *flags: str, url: str | None = None, program: Sequence[str] = rig.COMMAND
) -> Iterator[Service]:
    """The deployment at `url`, or else one that is started on loopback with these flags."""
    _allow_many_connections()
    if url:
        yield Service(url.rstrip("/"), store)
        return
    metrics = f"127.0.0.1:{rig.free_port()}"
    with rig.serving(store, "--metrics", metrics, *flags, program=program) as server:
        yield Service(server.url, store, server.process.pid, f"http://{metrics}/metrics")


def run(
    target: Service, population: Population, habits: Habits, stages: Sequence[Stage], warm_up: float
) -> Run:
    """The warm-up has the clients of the first stage, and is left out of the figures."""
    orders = Orders(target.url, population, habits, [Stage(warm_up, stages[0].clients), *stages])
    with tempfile.TemporaryDirectory() as directory:
        orders_path, log_path = Path(directory, "orders.json"), Path(directory, "log.json")
        orders_path.write_bytes(msgspec.json.encode(orders))
        with _swarming(orders_path, log_path) as (process, started):
            watched = {
                "service": usage.family(target.pid) if target.pid else [],
                "Cassandra": usage.cassandra_nodes(target.store),
                "generator": usage.family(process.pid),
            }
            start = started + warm_up
            end = start + sum(stage.seconds for stage in stages)
            time.sleep(max(start - time.time(), 0))
            before, usages = usage.cache_lookups(target.metrics_url), [usage.measure(watched)]
            while (left := end - 0.05 - time.time()) > 0 and process.poll() is None:
                time.sleep(min(left, 1))
                usages.append(usage.measure(watched))
            after = usage.cache_lookups(target.metrics_url)
        log = msgspec.json.decode(log_path.read_bytes(), type=Log)
    return Run(log, start, end, usages, {key: n - before.get(key, 0) for key, n in after.items()})


@contextmanager
def _swarming(orders: Path, log: Path) -> Iterator[tuple[subprocess.Popen[bytes], float]]:
    command = [sys.executable, "-m", "loadtest.harness.swarm", str(orders), str(log)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            has_spoken, _, _ = select.select([process.stdout], [], [], _START_SECONDS)
            if not has_spoken or not (started := process.stdout.readline()):
                raise SystemExit("The clients did not start.")
            yield process, float(started)
            if process.wait(_STOP_SECONDS):
                raise SystemExit("The clients ended early.")
        finally:
            process.kill()


def _allow_many_connections() -> None:
    """For the processes that are started from here, too."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS refuses its own "unlimited"
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
