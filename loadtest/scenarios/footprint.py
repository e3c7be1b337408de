"""What a mix of mail takes in Cassandra's files, and in an object store."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loadtest.harness import rig
from mailstore.cli.options import run
from mailstore.engines.url import parse_url
from mailstore.mail.storage.blobs.attachment import attach


@dataclass(frozen=True)
class Footprint:
    tables: Counter[str]  # bytes on one replica
    objects: list[int]  # the size of each


def measure(beside: str, cluster: Path, mboxes: Sequence[Path], *, blobs: bool) -> Footprint:
    """Imports each mbox, with its search index, into an account of its own in a new keyspace."""
    with rig.scratch_store(beside) as store, tempfile.TemporaryDirectory() as bucket:
        if blobs:
            run(store, lambda worker: attach(worker, Path(bucket).as_uri()))
        for mbox in mboxes:
            account = rig.fresh_account(store, "footprint")
            rig.mailstore("import", account.address, mbox, store=store)
        keyspace = parse_url(store).keyspace
        for command in ("flush", "compact"):
            rig.mailstore("cluster", "nodetool", "--dir", cluster, command, keyspace)
        return Footprint(
            _table_sizes(cluster / "node1" / "data" / keyspace),
            [file.stat().st_size for file in Path(bucket).rglob("*") if file.is_file()],
        )


def _table_sizes(keyspace: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for file in keyspace.glob("*/*.db"):
        sizes[file.parent.name.rpartition("-")[0]] += file.stat().st_size
    return sizes
