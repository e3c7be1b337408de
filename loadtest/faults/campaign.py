"""What runs inside the sandbox: one cluster and its servers, and a trial for each seed."""

import os
import sys
import time
from collections import Counter
from pathlib import Path

import msgspec
from msgspec import Struct

from loadtest.faults import judge, network, nodes, servers, trial
from loadtest.faults.automatic import judge as automatic_judge
from loadtest.faults.automatic.relay import Relay
from loadtest.faults.history import Outcome
from loadtest.faults.imap import judge as imap_judge
from loadtest.faults.injecting import Deployment
from loadtest.faults.sabotage import Sabotage
from loadtest.faults.trial import Trial
from loadtest.harness.usage import cpu_seconds
from mailstore.engines.cassandra.session import connect
from mailstore.schema.migrate import migrate

_LINES = 3  # of each rule; the seed's file has them all


class Orders(Struct, frozen=True):
    seeds: list[int]
    sabotage: Sabotage | None
    out: str


def run(orders: Orders) -> bool:
    """Whether every seed passed."""
    out, began = Path(orders.out), time.monotonic()
    network.build()
    cluster = nodes.start(out)
    session = connect(nodes.STORE, follow_schema=False)
    with session.cluster:
        migrate(session, "mailstore")
    nodes.archive_classes()
    (relay := Relay()).start()
    deployment = Deployment(cluster, servers.start(out, orders.sabotage))
    print(f"Three nodes and three servers were up in {time.monotonic() - began:.0f} s.", flush=True)
    passed = 0
    for seed in orders.seeds:
        began, used = time.monotonic(), cpu_seconds(os.getpid())
        held = trial.hold(deployment, relay, seed)
        found = [text for each in held.histories.values() for text in judge.violations(each)]
        found += imap_judge.violations(held.imap)
        found += automatic_judge.violations(held.automatic)
        record = {"violations": found, **msgspec.structs.asdict(held)}
        (out / f"seed{seed}.json").write_bytes(msgspec.json.encode(record))
        took = (
            f"{time.monotonic() - began:.0f} s, with {cpu_seconds(os.getpid()) - used:.0f} s of CPU"
        )
        print(f"\nSeed {seed} {'FAILED' if found else 'passed'} in {took}")
        print(*(f"  {line}" for line in (*_account(held), *_samples(found))), sep="\n", flush=True)
        passed += not found
    print(f"\n{passed} of {len(orders.seeds)} passed. Histories and logs are in {out}", flush=True)
    return passed == len(orders.seeds)


def _account(held: Trial) -> list[str]:
    lines = [f"{each.fault} ({each.ended - each.began:.0f} s)" for each in held.injuries]
    tally = Counter(
        ("writes" if each.write else "reads", each.answer.outcome)
        for history in held.histories.values()
        for each in history.exchanges
    )
    tally.update(("IMAP reads", each.outcome) for each in held.imap.looks)
    tally.update(("IMAP writes", each.outcome) for each in held.imap.changes)
    for kind in ("reads", "writes", "IMAP reads", "IMAP writes"):
        counts = [f"{n} {outcome}" for outcome in Outcome if (n := tally[kind, outcome])]
        lines.append(f"{kind}: {', '.join(counts)}")
    asked = held.automatic.asked
    lines.append(
        f"automatic: {len(asked.letters)} filtered, {len(asked.snoozes)} snoozed, "
        f"{len(asked.scheduled)} scheduled; the relay got {len(held.automatic.relayed)}, "
        f"{automatic_judge.repeats(held.automatic)} of them again"
    )
    return [*lines, f"settled {held.settling:.0f} s after the healing"]


def _samples(violations: list[str]) -> list[str]:
    lines = []
    for rule, count in Counter(text.partition(":")[0] for text in violations).items():
        lines += [text for text in violations if text.startswith(f"{rule}:")][:_LINES]
        if count > _LINES:
            lines.append(f"{rule}: {count - _LINES:,} more")
    return lines


if __name__ == "__main__":
    sys.exit(not run(msgspec.json.decode(sys.argv[1], type=Orders)))
