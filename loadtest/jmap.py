"""A JMAP page beside a REST page, and beside Cyrus's: the same mail, on one host, in one run."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.scenarios.jmap.comparing import Ours, compare_with_cyrus, compare_with_rest
from loadtest.scenarios.jmap.cyrus import running


def main(
    store: rig.StoreOption = None,
    cyrus: Annotated[
        Path | None,
        typer.Option(resolve_path=True, help="Its unpacked packages, to measure it too."),
    ] = None,
    messages: Annotated[int, typer.Option(min=1000)] = 100_000,
    workers: Annotated[
        list[int] | None, typer.Option(min=1, help="By default 1. Repeat it for further tables.")
    ] = None,
    samples: Annotated[int, typer.Option(min=1, help="Of each page beside REST.")] = 300,
    changes: Annotated[int, typer.Option(min=1, help="Samples of the page beside Cyrus.")] = 21,
) -> None:
    """Times Email/query with Email/get. Both servers' mailboxes are kept between runs."""
    with ExitStack() as stack:
        peer = stack.enter_context(running(cyrus, messages)) if cyrus else None
        store = stack.enter_context(rig.opened(store))
        ours = Ours(store, rig.mailbox(store, messages), messages)
        for count in workers or [1]:
            compare_with_rest(ours, count, samples)
            if peer:
                compare_with_cyrus(ours, peer, count, changes)


if __name__ == "__main__":
    typer.run(main)
