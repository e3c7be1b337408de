"""mailstore beside Dovecot: the same mail in both, on one host, in one run."""

from contextlib import ExitStack
from typing import Annotated

import typer

from loadtest.harness import rig
from loadtest.scenarios.dovecot import server
from loadtest.scenarios.dovecot.comparing import (
    Ours,
    compare_actions,
    compare_memory,
    compare_writes,
    prepare,
)


def main(
    store: rig.StoreOption = None,
    messages: Annotated[int, typer.Option(min=1000)] = 100_000,
    seconds: Annotated[float, typer.Option(min=0.1, help="For each side of each action.")] = 2,
    deliveries: Annotated[int, typer.Option(min=8, help="In each round of LMTP.")] = 400,
    imported: Annotated[int, typer.Option(min=0, help="Messages in the timed import.")] = 20_000,
    embedded: Annotated[bool, typer.Option(help="Measure the embedded engine too.")] = True,
) -> None:
    """Compares mailstore with Dovecot. Only mailstore's mailboxes are kept between runs."""
    server.program()
    with ExitStack() as stack:
        store = stack.enter_context(rig.opened(store))
        stores = {"Cassandra" if store.startswith("cassandra:") else "SQLite": store}
        if embedded:
            stores.setdefault("SQLite", str(rig.HOME / "embedded"))
        accounts = {name: rig.mailbox(url, messages) for name, url in stores.items()}
        dovecot = stack.enter_context(server.configured())
        prepare(dovecot, messages)
        pid = stack.enter_context(server.running(dovecot))
        ours = {}
        for name, url in stores.items():
            port = rig.free_port()
            serving = rig.serving(url, "--cache-size", "0", "--lmtp", f"127.0.0.1:{port}")
            ours[name] = Ours(url, accounts[name], stack.enter_context(serving), port)
        compare_memory(dovecot, pid, ours)
        compare_actions(dovecot, ours, messages, seconds)
        compare_writes(dovecot, ours, deliveries, imported)


if __name__ == "__main__":
    typer.run(main)
