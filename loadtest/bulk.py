"""Moving everything, and what a folder costs afterwards."""

import typer

from loadtest.harness import rig
from loadtest.scenarios import bulk

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def move(store: rig.StoreOption = None, messages: int = 110_000) -> None:
    """Imports, moves all but 100, and then moves those again under a worker that is killed."""
    with rig.opened(store) as url:
        bulk.move(url, messages)


@app.command()
def queue(store: rig.StoreOption = None, messages: int = 20_000) -> None:
    """Delivers messages and archives each, one by one, but for 100 that stay."""
    with rig.opened(store) as url:
        bulk.queue(url, messages)


@app.command()
def writers(store: rig.StoreOption = None, messages: int = 100_000, seconds: float = 10) -> None:
    """Changes a second to one account, from one connection and from eight."""
    with rig.opened(store) as url:
        bulk.writers(url, messages, seconds)


if __name__ == "__main__":
    app()
