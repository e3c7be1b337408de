"""What each consistency level costs and gives on three nodes, as they die one by one."""

from typing import Annotated

import typer

from loadtest.harness import options
from loadtest.scenarios import levels

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def promises(rounds: Annotated[int, typer.Option(min=1, help="Over all accounts.")] = 5) -> None:
    """Adds a message and at once lists the newest. A list that lacks it is stale."""
    levels.promises(rounds)


@app.command()
def stalls(seconds: Annotated[float, typer.Option(min=1, help="Of each fault.")] = 25) -> None:
    """The longest wait at a quorum as a node freezes and dies, and the return of two."""
    levels.stalls(seconds)


@app.command()
def readers(
    clients: Annotated[list[int], typer.Option(min=1)] = [500, 1000, 2000],  # noqa: B006
    mailboxes: options.Mailboxes = 10,
    seconds: options.Seconds = 20,
    out: options.Out = options.RESULTS,
) -> None:
    """The Locust readers. The levels take turns, since the nodes go on warming for minutes."""
    levels.readers(clients, mailboxes, seconds, out)


if __name__ == "__main__":
    app()
