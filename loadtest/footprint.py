"""Bytes a message on a realistic mix of mail, with and without an object store."""

import statistics
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from loadtest.harness import mix, rig
from loadtest.harness.timing import table
from loadtest.scenarios.footprint import measure

_WORTH_A_ROW = 20  # bytes a message


def main(
    store: rig.StoreOption = None,
    cluster: Annotated[
        Path, typer.Option("--dir", help="The store's cluster of one node, from `cluster start`.")
    ] = rig.HOME / "cassandra",
    messages: Annotated[int, typer.Option(min=100, help="In two mailboxes together.")] = 3000,
    repeated: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of files that another account has too.")
    ] = 0.2,
) -> None:
    """Stores the mix twice, in keyspaces that it then drops, and divides the bytes among it."""
    mailboxes = mix.two_mailboxes(messages, repeated)
    sizes = [len(each.raw) for mailbox in mailboxes for each in mailbox]
    with rig.opened(store) as store, tempfile.TemporaryDirectory() as scratch:
        mboxes = [Path(scratch, f"{number}.mbox") for number in range(len(mailboxes))]
        for path, mailbox in zip(mboxes, mailboxes, strict=True):
            rig.write_mbox(path, mailbox)
        both = [measure(store, cluster, mboxes, blobs=blobs) for blobs in (False, True)]
    largest = (both[0].tables | both[1].tables).most_common()
    names = [name for name, size in largest if size >= _WORTH_A_ROW * messages]
    table(
        f"{messages:,} messages, with a mean of {statistics.mean(sizes):,.0f} bytes "
        f"and a median of {statistics.median(sizes):,.0f}",
        ("bytes a message", "without an object store", "with one"),
        [
            *((name, *(each.tables[name] // messages for each in both)) for name in names),
            ("all tables, on one replica", *(each.tables.total() // messages for each in both)),
            ("the object store", *(sum(each.objects) // messages for each in both)),
            ("objects a message", *(len(each.objects) / messages for each in both)),
        ],
    )


if __name__ == "__main__":
    typer.run(main)
