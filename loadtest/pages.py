"""What a page and a mark cost in a small mailbox and in a large one."""

import typer

from loadtest.harness import rig
from loadtest.scenarios import pages


def main(store: rig.StoreOption = None, small: int = 1000, large: int = 100_000) -> None:
    with rig.opened(store) as url:
        pages.compare(url, small, large)


if __name__ == "__main__":
    typer.run(main)
