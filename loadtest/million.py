"""Whether anything but the disk grows with a mailbox: 1,000,000 messages beside 100,000."""

import typer

from loadtest.harness import rig
from loadtest.scenarios import million


def main(
    store: rig.StoreOption = None, small: int = 100_000, large: int = 1_000_000, text_bytes: int = 0
) -> None:
    """Each size gets a store of its own, named as the given one with _SIZE after it.

    The mail is short by default, since bodies are outside the partitions that grow.
    """
    with rig.opened(store) as url:
        million.compare(url, small, large, text_bytes)


if __name__ == "__main__":
    typer.run(main)
