"""Compaction, a joining node and a repair, on a cluster that holds one very large mailbox."""

import json
import secrets
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cassandra.cluster import Session
from cassandra.metadata import Murmur3Token

from loadtest.harness import gc_logs, large_partitions, rig
from loadtest.harness.large_partitions import TABLES
from loadtest.harness.timing import milliseconds, p99, table
from loadtest.scenarios.pages import LISTS, random_page
from mailstore.cli.options import run
from mailstore.cluster import layout
from mailstore.engines.cassandra.session import connect
from mailstore.mail.model.values import MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.worker import AccountStore, Worker

_KEYSPACE = "mailstore"
_SAMPLE = 2000  # messages of the other account
_PAUSE_SECONDS = 0.05  # between its pages
_WARM_UP = 500  # pages
_JOINER = 4
_COLUMNS = (
    *("stage", "seconds", "streamed, MB", "most heap after a GC, MB", "longest GC pause, ms"),
    *("a page's median, ms", "its p99", "its worst", "failed pages"),
)


@dataclass(frozen=True)
class Ring:
    command: Callable[..., str]
    store: str
    session: Session

    def nodes(self) -> list[Any]:
        return list(json.loads(self.command("status", "--json"))["nodes"])

    def nodetool(self, node: int, *arguments: str) -> str:
        return self.command("nodetool", "--node", str(node), *arguments)

    @property
    def directory(self) -> Path:
        return Path(self.nodes()[0]["log"]).parents[1]

    def streamed_bytes(self) -> int:
        query = "SELECT bytes_received FROM system_views.streaming"
        hosts = [host for host in self.session.cluster.metadata.all_hosts() if host.is_up]
        return sum(size for host in hosts for (size,) in self.session.execute(query, host=host))

    @contextmanager
    def one_replica(self) -> Iterator[None]:
        """What is written in the block reaches only its first replica, and leaves no hints."""
        alter = (
            f"ALTER KEYSPACE {_KEYSPACE} WITH durable_writes = %s "
            "AND replication = {'class': 'NetworkTopologyStrategy', 'dc1': %s}"
        )
        self.session.execute(alter, (False, 1))
        yield
        self.session.execute(alter, (True, 3))


def measure(messages: int, calm: float, *flags: str) -> None:
    """`flags` are for `mailstore cluster start`."""
    port = ("--port", str(rig.free_port()))
    with gc_logs.kept() as logs, rig.three_nodes(*port, *flags) as (command, store):
        session = connect(store, follow_schema=False)
        with session.cluster:
            _measure(Ring(command, store, session), logs, messages, calm)


def _measure(ring: Ring, logs: Path, messages: int, calm: float) -> None:
    other = rig.mailbox(ring.store, _SAMPLE, text_bytes=0)
    sample = run(ring.store, partial(_records, other.id))
    large, owner = _place(ring.directory)

    def write(numbers: range) -> None:
        with ring.one_replica():
            run(ring.store, lambda on: large_partitions.write(on.engine, large, sample, numbers))

    def stages(
        stage: Callable[[str, Callable[[], object]], list[object]],
    ) -> Iterator[list[object]]:
        yield stage("quiet", partial(time.sleep, calm))
        write(range(1, messages + 1))
        ring.nodetool(owner, "flush", _KEYSPACE)
        yield stage("one compacts", partial(ring.nodetool, owner, "compact", _KEYSPACE, *TABLES))
        _hand_out(ring, owner)
        yield stage("a fourth joins", partial(ring.command, "start", "--nodes", str(_JOINER)))
        write(range(messages + 1, messages + 2))
        repair = partial(ring.nodetool, _JOINER, "repair", "--full", _KEYSPACE, *TABLES)
        yield stage("a repair of one message", repair)

    with rig.serving(ring.store, *rig.UNCACHED) as server:
        with server.client(other.token) as client:
            page = random_page(client, LISTS["sender"])
            for _ in range(_WARM_UP):
                page()
        rows = stages(partial(_stage, ring, logs, server, other.token))
        table(f"Beside a mailbox of {messages:,} messages", _COLUMNS, rows)
    table("Its partitions before compression", ("table", "at most, MB"), _sizes(ring))


async def _records(account: str, worker: Worker) -> list[MessageRecord]:
    numbers = range(1, _SAMPLE + 1)
    records, _ = await read(AccountStore(worker, account), lambda at: at.records(numbers))
    return [records[number] for number in numbers]


def _place(directory: Path) -> tuple[str, int]:
    """An account whose first replica the joining node will become, and the node that is now."""
    known = layout.load(directory)
    assert known
    tokens = {n: known.token(layout.Node(directory, n)) for n in range(1, _JOINER + 1)}

    def first_replica(account: str, nodes: int) -> int:
        token = Murmur3Token.hash_fn(account.encode())
        return min(range(1, nodes + 1), key=lambda node: (tokens[node] - token) % 2**64)

    while first_replica(account := secrets.token_hex(8), _JOINER) != _JOINER:
        pass
    return account, first_replica(account, _JOINER - 1)


def _hand_out(ring: Ring, owner: int) -> None:
    """Gives the other nodes the owner's files, which is much faster than writing the rows again."""
    directory = ring.directory
    for name in TABLES:
        (source,) = (directory / f"node{owner}" / "data" / _KEYSPACE).glob(f"{name}-*")
        for node in set(range(1, _JOINER)) - {owner}:
            with tempfile.TemporaryDirectory(dir=directory) as scratch:
                copy = str(shutil.copytree(source, Path(scratch, _KEYSPACE, name)))
                ring.nodetool(node, "import", "--quick", _KEYSPACE, name, copy)


def _stage(
    ring: Ring, logs: Path, server: rig.Server, token: str, name: str, work: Callable[[], object]
) -> list[object]:
    """Does the work while the other account asks for uncached pages at a quorum."""
    streamed, began, times, failed = ring.streamed_bytes(), time.time(), [], 0
    with server.client(token) as client, ThreadPoolExecutor(1) as pool:
        page = random_page(client, LISTS["sender"])
        working = pool.submit(work)
        while not wait([working], timeout=_PAUSE_SECONDS).done:
            try:
                times.append(milliseconds(page))
            except ConnectionError:
                failed += 1
        working.result()
    seconds = time.time() - began
    pauses = gc_logs.pauses(logs, [node["pid"] for node in ring.nodes()], began)
    return [
        *(name, seconds, (ring.streamed_bytes() - streamed) / 1e6),
        max((pause.heap_mb for pause in pauses), default="no GC"),
        max((pause.ms for pause in pauses), default="no GC"),
        *(statistics.median(times), p99(times), max(times), failed),
    ]


def _sizes(ring: Ring) -> Iterator[tuple[str, float]]:
    """As the node that joined has them, which shows too that they were streamed to it."""
    names = [f"{_KEYSPACE}.{name}" for name in TABLES]
    stats = json.loads(ring.nodetool(_JOINER, "tablestats", "--format", "json", *names))
    for name in TABLES:
        yield name, stats[_KEYSPACE]["tables"][name]["compacted_partition_maximum_bytes"] / 1e6
