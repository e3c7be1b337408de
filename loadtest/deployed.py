"""mailstore warm, deployed and cold, beside Dovecot and the last release."""

import sys
import time
from contextlib import ExitStack
from enum import StrEnum
from typing import Annotated

import typer

from loadtest.harness import rig, versions
from loadtest.harness.versions import LAST_RELEASE
from loadtest.scenarios.deployed import cases, importing, readers, reading, writing
from loadtest.scenarios.deployed.bench import SMALL, Bench, Sizes
from loadtest.scenarios.deployed.cases import Version
from loadtest.scenarios.dovecot import server
from mailstore.cluster import credentials


class Group(StrEnum):
    SETUP = "setup"
    PAGES = "pages"
    CHANGED = "changed"
    DELIVERIES = "deliveries"
    TURNS = "turns"
    MARKS = "marks"
    READERS = "readers"
    IMPORTS = "imports"  # last, since the next server to start looks after that mail


def _set_up(bench: Bench) -> None:
    """All mailboxes, before any server runs."""
    for size in (SMALL, bench.sizes.messages):
        bench.mailbox(bench.ours, size)
    bench.mailbox(bench.release, bench.sizes.imported)
    for version in (bench.release, bench.ours):
        readers.seeded(version, bench.sizes.mailboxes)


_GROUPS = {
    Group.SETUP: _set_up,
    Group.PAGES: reading.pages,
    Group.CHANGED: reading.changed,
    Group.DELIVERIES: writing.deliveries,
    Group.TURNS: writing.turns,
    Group.MARKS: writing.marks,
    Group.READERS: readers.readers,
    Group.IMPORTS: importing.imports,
}


def main(
    groups: Annotated[list[Group] | None, typer.Argument(help="By default, all.")] = None,
    messages: Annotated[int, typer.Option(min=SMALL)] = 100_000,
    imported: Annotated[
        int, typer.Option(min=100, help="In a timed import, and in the release's mailbox.")
    ] = 10_000,
    samples: Annotated[int, typer.Option(min=8, help="Scales the requests of a run.")] = 100,
    runs: Annotated[int, typer.Option(min=1)] = 3,
    release: Annotated[str, typer.Option(help="The commit to compare with.")] = LAST_RELEASE,
    mailboxes: Annotated[int, typer.Option(min=1, help="For the readers.")] = 16,
    fewest: Annotated[int, typer.Option(min=1, help="Readers at the first step.")] = 12_500,
    steps: Annotated[int, typer.Option(min=1, help="Each adds 2,500 readers.")] = 6,
    step_seconds: Annotated[float, typer.Option(min=1)] = 5,
    keep_node: Annotated[bool, typer.Option(help="Leave Cassandra running, and warm.")] = False,
) -> None:
    """Uses a node of its own, which takes clients with TLS and without. Mailboxes are kept."""
    server.program()
    sizes = Sizes(
        messages=messages,
        imported=imported,
        samples=samples,
        runs=runs,
        mailboxes=mailboxes,
        readers=range(fewest, fewest + 2500 * steps, 2500),
        step_seconds=step_seconds,
    )
    with ExitStack() as stack:
        program = stack.enter_context(versions.of_commit(release))
        if not keep_node:
            stack.callback(rig.stop_node)
        store = rig.start_node()
        now = Version("now", versions.of_checkout(), rig.in_keyspace(store, "deployed"))
        keyspace = "release_" + "".join(filter(str.isalnum, release))[:20]
        before = Version(release, program, rig.in_keyspace(store, keyspace))
        for version in (now, before):
            rig.mailstore("migrate", store=version.store, program=version.program)
        bench = Bench(now, before, (rig.CLUSTER / credentials.CERTIFICATE).resolve(), sizes)
        stack.callback(bench.stop_servers)
        print(cases.EXPLANATION, flush=True)
        for group in groups or Group:
            began = time.monotonic()
            _GROUPS[group](bench)
            print(f"{group} took {time.monotonic() - began:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    typer.run(main)
