"""Whether memory, waits and upkeep stay within their bounds under loads that try to break them."""

from enum import StrEnum
from itertools import tee
from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.harness.timing import table
from loadtest.scenarios.bounds import accounts, connections, fairness, memory, supervisor


class Group(StrEnum):
    MEMORY = "memory"
    FAIRNESS = "fairness"
    CONNECTIONS = "connections"
    ACCOUNTS = "accounts"
    SUPERVISOR = "supervisor"


def main(
    groups: Annotated[list[Group] | None, typer.Argument(help="By default, all.")] = None,
    store: rig.StoreOption = None,
    many: Annotated[int, typer.Option(min=500, help="Accounts to sweep and list.")] = 2000,
) -> None:
    """Each group gets a new store beside --store. The exit status is 1 if a bound is broken."""
    with rig.opened(store) as url:
        scenarios = {
            Group.MEMORY: memory.measure(url),
            Group.FAIRNESS: fairness.measure(url),
            Group.CONNECTIONS: connections.measure(url),
            Group.ACCOUNTS: accounts.measure(url, many),
            Group.SUPERVISOR: supervisor.measure(url),
        }
        findings, shown = tee(each for group in groups or Group for each in scenarios[group])
        rows = ((it.load, it.measured, it.bound, "yes" if it.holds else "NO") for it in shown)
        table("Bounds", ("load", "measured", "bound", "holds"), rows)
    raise typer.Exit(0 if all(finding.holds for finding in findings) else 1)


if __name__ == "__main__":
    typer.run(main)
