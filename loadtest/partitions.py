"""What the partitions of a million messages do to a cluster, and to another account's pages."""

from typing import Annotated

import typer

from loadtest.scenarios import partitions


def main(
    messages: Annotated[int, typer.Option(min=1000, help="In the large mailbox.")] = 1_000_000,
    heap: Annotated[str, typer.Option(help="Of each of the four nodes.")] = "2G",
    calm: Annotated[float, typer.Option(min=1, help="Seconds of the quiet baseline.")] = 10,
    testing: Annotated[bool, typer.Option(help="Small nodes, only to try the command.")] = False,
) -> None:
    """Starts three nodes, and watches a compaction, a joining node and a repair.

    Only the large mailbox's rows of `headers` and `collection_index` are written, straight through
    the port and to one node. The other two get that node's files once it has compacted them.
    """
    partitions.measure(messages, calm, "--heap", heap, *["--testing"] * testing)


if __name__ == "__main__":
    typer.run(main)
