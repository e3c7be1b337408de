"""The CPU and memory of the processes in a run, and the service's own counters."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
import psutil

from mailstore.engines.url import parse_url

_LOOKUPS = re.compile(r"^mailstore_cache_lookups_total\{(.*)\} (\S+)$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="([^"]*)"')
_QUIET_SECONDS = 0.6  # longer than the indexer waits before it begins
_QUIET_CORES = 0.2
_QUIET_PATIENCE = 90

Lookups = dict[tuple[str, str], float]  # by level and result


@dataclass(frozen=True)
class Usage:
    at: float
    cpu: dict[str, float] = field(default_factory=dict)  # seconds so far
    memory: dict[str, int] = field(default_factory=dict)  # resident bytes


def family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    """So far, of a process and all that it has started, whether they still run or not."""
    total = 0.0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def await_quiet(pids: Sequence[int]) -> None:
    """Until these processes have ended their indexing and their compactions."""
    deadline = time.monotonic() + _QUIET_PATIENCE
    while time.monotonic() < deadline:
        before = sum(map(cpu_seconds, pids))
        time.sleep(_QUIET_SECONDS)
        if sum(map(cpu_seconds, pids)) - before < _QUIET_CORES * _QUIET_SECONDS:
            return
    print(f"\nThe servers were still busy after {_QUIET_PATIENCE} s, which may slow the next row.")


def proportional_mb(pid: int) -> float:
    """The memory of a process and its children, with each shared page counted once."""
    total = 0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            total += process.memory_full_info().pss
    return total / 1e6


def peak_memory(pid: int, load: Callable[[], object]) -> int:
    """The most resident bytes of a process and its children together, while `load` runs."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(load)
        while not wait([running], timeout=0.02).done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in family(pid)))
        running.result()
    return peak


def cassandra_nodes(store: str) -> list[psutil.Process]:
    """Those of a store on loopback, as far as this user may see them."""
    if not store.startswith("cassandra://"):
        return []
    url = parse_url(store)
    with suppress(psutil.AccessDenied):
        pids = {
            socket.pid
            for socket in psutil.net_connections("tcp")
            if socket.pid and socket.laddr and socket.status == psutil.CONN_LISTEN
            if socket.laddr.ip.removeprefix("::ffff:") in url.hosts
            if socket.laddr.port == url.port
        }
        return [psutil.Process(pid) for pid in pids]
    return []


def measure(watched: Mapping[str, list[psutil.Process]]) -> Usage:
    usage = Usage(time.time())
    for name, processes in watched.items():
        if processes:
            with suppress(psutil.NoSuchProcess):
                usage.cpu[name] = sum(sum(one.cpu_times()[:2]) for one in processes)
                usage.memory[name] = sum(one.memory_info().rss for one in processes)
    return usage


def cache_lookups(metrics_url: str | None) -> Lookups:
    found: Lookups = {}
    if metrics_url:
        with suppress(httpx.TimeoutException):  # an overloaded service may not get round to it
            text = httpx.get(metrics_url, trust_env=False).raise_for_status().text
            for labels, value in _LOOKUPS.findall(text):
                named = dict(_LABEL.findall(labels))
                key = (named["level"], named["result"])
                found[key] = found.get(key, 0) + float(value)
    return found
