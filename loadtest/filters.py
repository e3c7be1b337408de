"""What fifty rules, or a Sieve script of as many, add to a delivery over LMTP."""

from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.scenarios import filters


def main(
    store: rig.StoreOption = None,
    messages: Annotated[int, typer.Option(min=2, help="To each account, in a round.")] = 150,
    rounds: Annotated[int, typer.Option(min=1)] = 6,
) -> None:
    with rig.opened(store) as url:
        filters.compare(url, messages, rounds)


if __name__ == "__main__":
    typer.run(main)
