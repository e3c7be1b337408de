"""Bytes a message on Cassandra's disk, table by table, for the capacity plan."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from loadtest import rig
from loadtest.harness import options
from loadtest.harness.population import LARGEST, SMALLEST
from loadtest.harness.seeding import seeded
from loadtest.timing import table
from mailstore.accounts import directory
from mailstore.cli.options import run
from mailstore.engines.url import parse_url
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore, Worker


async def count_messages(worker: Worker) -> int:
    """All that were ever added, in every account."""
    mailboxes = [
        AccountStore(worker, each.id) for each in await directory.all_accounts(worker.engine)
    ]
    return sum(
        [(await heads.current(account_store)).next_message - 1 for account_store in mailboxes]
    )


def table_sizes(keyspace: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for file in keyspace.glob("*/*.db"):
        sizes[file.parent.name.rpartition("-")[0]] += file.stat().st_size
    return sizes


def main(
    store: rig.StoreOption = None,
    cluster: Annotated[
        Path, typer.Option("--dir", help="The store's cluster of one node, from `cluster start`.")
    ] = rig.HOME / "cassandra",
    mailboxes: options.Mailboxes = 200,
    smallest: options.Size = SMALLEST,
    largest: options.Size = LARGEST,
) -> None:
    """Flushes the keyspace, and divides its files among all the messages in it."""
    with rig.opened(store) as store:
        pool = seeded(store, mailboxes, smallest, largest).pool
        keyspace, messages = parse_url(store).keyspace, run(store, count_messages)
        rig.mailstore("cluster", "nodetool", "--dir", cluster, "flush", keyspace)
        sizes = table_sizes(cluster / "node1" / "data" / keyspace)
    raw = sum(letter.size for letter in pool) // len(pool)
    large = [(name, size // messages) for name, size in sizes.most_common() if size >= 5 * messages]
    table(
        f"One replica of {messages:,} messages; the seeded ones have {raw:,} bytes each",
        ("table", "bytes a message"),
        [*large, ("all tables", sizes.total() // messages)],
    )


if __name__ == "__main__":
    typer.run(main)
