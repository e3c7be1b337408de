"""`python -m loadtest.faults 1-20`."""

import re
import sys
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from loadtest.faults import sandbox
from loadtest.faults.campaign import Orders
from loadtest.faults.sabotage import Sabotage
from loadtest.harness import rig
from mailstore.cluster import jars
from mailstore.errors import MailstoreError


def seeds_in(text: str) -> list[int]:
    return [seed for each in text.split(",") for seed in _range_in(each)]


def _range_in(text: str) -> range:
    bounds = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", text)
    seeds = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else range(0)
    if not 0 < len(seeds) <= 1000:
        raise typer.BadParameter(f"{text!r} is not a seed, or a range of up to 1,000 such as 1-20.")
    return seeds


def main(
    seeds: Annotated[str, typer.Argument(help="Seeds and ranges, such as 1-20,30.")] = "1",
    sabotage: Annotated[
        Sabotage | None, typer.Option(help="Break the servers' protocol, to see the run fail.")
    ] = None,
    out: Annotated[Path, typer.Option(help="For histories and logs.")] = rig.HOME / "faults",
) -> None:
    """Runs each seed's faults on one cluster. The exit status is 1 if any promise was broken."""
    orders = Orders(seeds_in(seeds), sabotage, str(out.resolve()))
    told = msgspec.json.encode(orders).decode()
    try:
        sandbox.require_programs()
        out.mkdir(parents=True, exist_ok=True)
        jars.class_path()  # nothing can be fetched from inside
    except (MailstoreError, OSError) as error:
        raise SystemExit(str(error)) from None
    raise typer.Exit(sandbox.run([sys.executable, "-m", "loadtest.faults.campaign", told]))


if __name__ == "__main__":
    typer.run(main)
