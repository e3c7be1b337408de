"""The servers: where each listens, and how they differ."""

import os
import subprocess
import sys
from pathlib import Path

from loadtest.faults.nodes import STORE
from loadtest.faults.process import Process
from loadtest.faults.sabotage import Sabotage
from loadtest.faults.sandbox import SCRATCH

SERVERS = (1, 2, 3)
PARKING = 2  # its LMTP writes at the level `one`
SKEWED = 3  # its clock can be set
RELAY_PORT = 2525

_CLOCK = SCRATCH / "clock"


def http_port(server: int) -> int:
    return 8080 + server


def lmtp_port(server: int) -> int:
    return 2400 + server


def imap_port(server: int) -> int:
    return 1430 + server


def start(logs: Path, sabotage: Sabotage | None) -> dict[int, Process]:
    skew(0)
    processes = {}
    for server in SERVERS:
        command = [
            *(sys.executable, "-m", "loadtest.faults.serve", sabotage or ""),
            *("--store", STORE, "--port", str(http_port(server))),
            *("--lmtp", f"127.0.0.1:{lmtp_port(server)}"),
            *("--imap", f"127.0.0.1:{imap_port(server)}"),
            *("--relay", f"smtp://127.0.0.1:{RELAY_PORT}"),
            *("--write-level", "one" if server == PARKING else "quorum"),
        ]
        environment = {**os.environ, **(_with_faked_clock() if server == SKEWED else {})}
        log = logs / f"server{server}.log"
        log.write_bytes(b"")
        processes[server] = Process(command, environment, log, ("127.0.0.1", http_port(server)))
        processes[server].start()
    for process in processes.values():
        process.await_ready()
    return processes


def skew(seconds: float) -> None:
    """Within a second, the clock of `SKEWED` is this far ahead."""
    (draft := _CLOCK.with_suffix(".new")).write_text(f"{seconds:+.0f}\n")
    draft.replace(_CLOCK)


def _with_faked_clock() -> dict[str, str]:
    """The `faketime` command would fix the offset, and stand between us and the server."""
    asking = ["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
    return {
        "LD_PRELOAD": subprocess.check_output(asking, text=True).strip(),
        "FAKETIME_TIMESTAMP_FILE": str(_CLOCK),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }
