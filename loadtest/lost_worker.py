"""Each Spark job on a standalone master with two workers, one of which is killed at its work.

The answer must be the one that local Spark gives. All of it stays on loopback.
"""

import sys
from typing import Annotated

import typer

from loadtest.scenarios import lost_worker


def main(
    store: Annotated[str, typer.Argument(envvar="LOADTEST_STORE", help="It is only read.")],
    job: Annotated[str, typer.Option(help="With any options of its own.")] = "check",
    python: Annotated[
        str, typer.Option(help="Of an environment that has mailstore[analytics].")
    ] = sys.executable,
) -> None:
    raise typer.Exit(0 if lost_worker.survives(store, job, python) else 1)


if __name__ == "__main__":
    typer.run(main)
