"""Pages and deliveries of this checkout beside those of a release, in one run."""

from contextlib import ExitStack
from typing import Annotated

import typer

from loadtest.harness import rig, versions
from loadtest.harness.versions import LAST_RELEASE
from loadtest.scenarios import compare


def main(
    commit: Annotated[str, typer.Argument(help="By default, the last release.")] = LAST_RELEASE,
    store: rig.StoreOption = None,
    messages: Annotated[int, typer.Option(min=1, help="In each side's inbox.")] = 5000,
    pages: Annotated[int, typer.Option(min=1, help="Timed for each side of each row.")] = 1000,
    deliveries: Annotated[int, typer.Option(min=1, help="The same for deliveries.")] = 400,
) -> None:
    """Each side makes a store of its own beside --store, and both are deleted at the end."""
    with ExitStack() as stack:
        programs = [stack.enter_context(versions.of_commit(commit)), versions.of_checkout()]
        url = stack.enter_context(rig.opened(store))
        sides = [stack.enter_context(compare.side(each, url, messages)) for each in programs]
        compare.report(commit, messages, compare.measure(sides, pages, deliveries))


if __name__ == "__main__":
    typer.run(main)
