"""Prometheus metrics, on a listener of their own so that the public one never shows them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from prometheus_client import REGISTRY, CollectorRegistry, Metric, start_http_server
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from prometheus_client.registry import Collector

from mailstore.errors import InvalidRequest


class _AllWorkers(Collector):
    """Adds up the files in which worker processes count."""

    def __init__(self, directory: str) -> None:
        self._directory = directory

    def collect(self) -> Iterable[Metric]:
        for gauges in Path(self._directory).glob("gauge_live*.db"):
            pid = int(gauges.stem.rpartition("_")[2])
            try:
                os.kill(pid, 0)
            except ProcessLookupError:
                mark_process_dead(pid, self._directory)  # type: ignore[no-untyped-call]
        found: Iterable[Metric] = MultiProcessCollector(None, self._directory).collect()  # type: ignore[no-untyped-call]
        return found


@contextmanager
def serving_metrics(listener: str, workers: int) -> Iterator[None]:
    """Goes around the start of the workers, which learn from the environment where to count."""
    host, _, port = listener.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 65536):
        raise InvalidRequest("--metrics takes HOST:PORT, such as 127.0.0.1:9464.")
    with TemporaryDirectory(prefix="mailstore-metrics-") as directory:
        registry = REGISTRY
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = directory
            registry = CollectorRegistry()
            registry.register(_AllWorkers(directory))
        try:
            start_http_server(int(port), host.strip("[]"), registry)
        except OSError as error:
            raise InvalidRequest(f"Cannot serve metrics on {listener}: {error.strerror}.") from None
        yield
