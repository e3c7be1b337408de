"""An import, watched for its rate and its memory."""

import subprocess
import time
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from loadtest.harness import rig


@dataclass(frozen=True)
class Import:
    seconds: float  # of the whole command
    tenths: list[float]  # messages a second in each
    peak_bytes: int  # resident, over its processes


def timed_import(store: str, account: rig.Account, path: Path, *flags: str) -> Import:
    command = [*rig.COMMAND, "import", account.address, str(path), *flags]
    times: list[float] = []
    totals: list[int] = []
    peak = 0
    with rig.serving(store) as server, server.client(account.token) as client:
        started = time.perf_counter()
        with subprocess.Popen(
            command, env=rig.environment(store), stdout=subprocess.DEVNULL
        ) as process:
            watched = psutil.Process(process.pid)
            while True:
                has_ended = process.poll() is not None
                total = client.get("/v1/collections")["items"][0]["total"]
                if total and total not in totals[-1:]:
                    times.append(time.perf_counter())
                    totals.append(total)
                if has_ended:
                    break
                with suppress(psutil.Error):
                    family = (watched, *watched.children(recursive=True))
                    peak = max(peak, sum(one.memory_info().rss for one in family))
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.5)
        seconds = time.perf_counter() - started
    if process.returncode:
        raise RuntimeError("The import failed.")
    marks = sorted({bisect_left(totals, totals[-1] * tenth // 10) for tenth in range(11)})
    rates = [(totals[b] - totals[a]) / (times[b] - times[a]) for a, b in pairwise(marks)]
    return Import(seconds, rates, peak)
