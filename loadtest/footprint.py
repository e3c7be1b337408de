"""Bytes a message on Cassandra's disk, table by table, for the capacity plan."""

from pathlib import Path
from typing import Annotated

import typer

from loadtest.harness import options, rig
from loadtest.harness.population import LARGEST, SMALLEST
from loadtest.harness.seeding import seeded
from loadtest.harness.timing import table
from loadtest.scenarios.footprint import count_messages, table_sizes
from mailstore.cli.options import run
from mailstore.engines.url import parse_url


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
