"""mailstore beside Dovecot, both over IMAP: the same mail in both, on one host, in one run."""

from collections.abc import Callable
from enum import StrEnum, auto
from functools import partial
from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.scenarios.dovecot import server
from loadtest.scenarios.imap import bulk, idling, queries, sides, syncing


class Group(StrEnum):
    WARM = auto()
    COLD = auto()
    OPENING = auto()
    DOWNLOAD = auto()
    MEMORY = auto()
    IDLE = auto()
    BULK = auto()


def main(
    groups: Annotated[list[Group] | None, typer.Argument(help="By default, all.")] = None,
    store: rig.StoreOption = None,
    messages: Annotated[int, typer.Option(min=2 * sides.SMALL)] = 100_000,
    seconds: Annotated[float, typer.Option(min=0, help="For each row, at least.")] = 2,
    samples: Annotated[int, typer.Option(min=1, help="For each row, at least.")] = 3,
    downloaded: Annotated[int, typer.Option(min=1, help="The most that mbsync takes.")] = 100_000,
    connections: Annotated[int, typer.Option(min=5, help="That wait in IDLE.")] = 5000,
) -> None:
    """Compares the two over IMAP. Only mailstore's mailboxes are kept between runs."""
    measures: dict[Group, Callable[[sides.Bench], None]] = {
        Group.WARM: queries.warm,
        Group.COLD: queries.cold,
        Group.OPENING: syncing.opening,
        Group.DOWNLOAD: partial(syncing.download, most=downloaded),
        Group.MEMORY: idling.memory,
        Group.IDLE: partial(idling.news, connections=connections),
        Group.BULK: bulk.measure,
    }
    server.program()
    with rig.opened(store) as url, sides.prepared(url, messages, seconds, samples) as bench:
        for group in groups or Group:
            measures[group](bench)


if __name__ == "__main__":
    typer.run(main)
