"""LMTP delivery into a small mailbox and a large one, and what a huge message does to others."""

import typer

from loadtest.harness import rig
from loadtest.scenarios import delivery


def main(store: rig.StoreOption = None, small: int = 1000, large: int = 100_000) -> None:
    with rig.opened(store) as url:
        delivery.compare(url, small, large)


if __name__ == "__main__":
    typer.run(main)
