"""A fourth node joins, and then the first is removed, under load: does any request fail?"""

from typing import Annotated

import typer

from loadtest.scenarios import growth


def main(
    users: Annotated[int, typer.Option(min=1, help="Each has a mailbox of its own.")] = 6,
    pause: Annotated[float, typer.Option(min=0, help="Seconds between a user's visits.")] = 0.3,
    calm: Annotated[float, typer.Option(min=5, help="Seconds of load before and after.")] = 10,
    testing: Annotated[bool, typer.Option(help="Small nodes, on any free port.")] = False,
) -> None:
    """The exit status is 1 if a request fails, mail is lost or `mailstore check` finds fault."""
    raise typer.Exit(0 if growth.survives(users, pause, calm, testing) else 1)


if __name__ == "__main__":
    typer.run(main)
