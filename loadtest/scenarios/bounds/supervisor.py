"""Whether workers outlive a supervisor that is killed."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from loadtest.harness import rig
from loadtest.harness.usage import family
from loadtest.scenarios.bounds import Finding

_PATIENCE = 30  # seconds


def measure(beside: str) -> Iterator[Finding]:
    with rig.scratch_store(beside) as store, rig.serving(store, "--workers", "2") as server:
        processes, began = family(server.process.pid), time.monotonic()
        server.process.kill()
        while (left := list(filter(_runs, processes))) and time.monotonic() < began + _PATIENCE:
            time.sleep(0.05)
        seconds = time.monotonic() - began
        with socket.socket() as probe:
            is_free = probe.connect_ex(("127.0.0.1", server.port)) != 0
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    yield Finding(
        "`kill -9` of the supervisor of two workers",
        f"{len(left)} processes are left after {seconds:.1f} s",
        "they exit, and the port is free",
        is_free and not left,
    )


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
