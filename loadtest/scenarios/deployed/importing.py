"""An import with its search index, on one core and on two."""

import os
import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import perf_counter

import psutil

from loadtest.harness import rig
from loadtest.scenarios.deployed.bench import Bench, Rows, require
from loadtest.scenarios.deployed.cases import Version


def imports(bench: Bench) -> None:
    bench.stop_servers()
    count, cores = bench.sizes.imported, sorted(os.sched_getaffinity(0))
    release, ours = bench.release, bench.ours

    def rate(version: Version, used: int) -> float:
        store, address = version.with_tls(bench.authority), f"{secrets.token_hex(8)}@{rig.DOMAIN}"
        mailstore = partial(rig.mailstore, store=store, program=version.program)
        mailstore("account", "add", address)
        path = rig.mbox(count)
        bench.await_quiet()
        with _confined([os.getpid(), *bench.nodes], cores[:used]):
            start = perf_counter()
            told = mailstore("import", address, path)
            seconds = perf_counter() - start
        require(re.search(rf"\b{count} added", told.replace(",", "")), told)
        return count / seconds

    def run() -> Rows:
        rows = {}
        for used in range(1, min(len(cores), 2) + 1):
            before, now = rate(release, used), rate(ours, used)
            rows[str(used), "TLS"] = (before, now, now / before)
        return rows

    bench.report(
        f"Messages imported and indexed a second, of {count:,}, with the start of the command. "
        "The import and Cassandra share the cores.",
        ("Cores", "Case", release.name, "Now", "Times as fast"),
        run,
    )


@contextmanager
def _confined(pids: Collection[int], cores: Collection[int]) -> Iterator[None]:
    def confine(cores: Collection[int]) -> None:
        for thread in (thread for pid in pids for thread in psutil.Process(pid).threads()):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)

    everywhere = os.sched_getaffinity(0)
    confine(cores)
    try:
        yield
    finally:
        confine(everywhere)
