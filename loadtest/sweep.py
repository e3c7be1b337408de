"""Runs every combination in a file of settings, into CSV files and plots.

A point that is in its CSV file is not run again, so a sweep can be stopped and taken up later.
"""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from loadtest.harness import options, rig
from loadtest.scenarios.sweep import SETTINGS, complete, draw, report, sweeps_in


def main(
    names: Annotated[list[str] | None, typer.Argument(help="By default, every sweep.")] = None,
    settings: Annotated[Path, typer.Option(exists=True)] = SETTINGS,
    store: rig.StoreOption = None,
    seconds: Annotated[float | None, typer.Option(help="For each point.")] = None,
    out: options.Out = options.RESULTS,
) -> None:
    """Runs the points that are not in the CSV files yet. Delete a file to measure afresh."""
    try:
        found = sweeps_in(settings.read_text("utf-8-sig"), {"seconds": seconds} if seconds else {})
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise SystemExit(f"{settings}: {error}") from None
    if unknown := set(names or ()) - {sweep.name for sweep in found}:
        raise SystemExit(f"{settings} has no sweep {min(unknown)!r}.")
    with rig.opened(store) as store:
        for sweep in found:
            if sweep.points and (not names or sweep.name in names):
                rows = complete(store, sweep, out / f"{sweep.name}.csv")
                report(sweep, rows)
                draw(sweep, rows, out / f"{sweep.name}.png")


if __name__ == "__main__":
    typer.run(main)
