"""How long the browser client takes to paint a jump and a re-sort, in a small and a large inbox."""

import asyncio

import typer

from loadtest.harness import rig
from loadtest.harness.chromium import new_password
from loadtest.harness.timing import table
from loadtest.scenarios.browser import measure


def main(
    store: rig.StoreOption = None, small: int = 1000, large: int = 100_000, samples: int = 60
) -> None:
    with rig.opened(store) as url:
        addresses = [rig.mailbox(url, size).address for size in (small, large)]
        logins = [(address, new_password(url, address)) for address in addresses]
        with rig.serving(url) as server:
            medians = asyncio.run(measure(server.url, logins, samples))
    rows = [(action, few, many, many / few) for action, (few, many) in medians.items()]
    table("From a click to its paint, ms", ("", f"at {small:,}", f"at {large:,}", "ratio"), rows)


if __name__ == "__main__":
    typer.run(main)
