"""Deliveries and marks."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from math import ceil
from statistics import mean, median

from loadtest.harness import lmtp, rig
from loadtest.scenarios import pages
from loadtest.scenarios.deployed import requests
from loadtest.scenarios.deployed.bench import SMALL, Bench, Rows, by_turns, require
from loadtest.scenarios.deployed.cases import COLD, DEPLOYED, WARM, Case
from loadtest.scenarios.dovecot.comparing import USER

_ROUNDS = 2
_ALONE = 0.11  # seconds, after which a worker no longer trusts the head that it remembers


def deliveries(bench: Bench) -> None:
    """Deliveries that arrive together warm the worker for each other, so eight are never cold."""
    account, cases = bench.mailbox(bench.ours, bench.sizes.messages), bench.our_cases()
    theirs = partial(lmtp.rate, bench.dovecot().lmtp_port, f"{USER}@{rig.DOMAIN}")

    def ours(case: Case, mail: list[bytes], connections: int) -> float:
        if case.name == COLD:
            return 1000 / mean(_one_by_one(case, account, ceil(len(mail) / 4)))
        case.forget_rivals()
        with requests.growing(case, account, len(mail)):
            return lmtp.rate_over(case.lmtp_ports(connections), account.address, mail)

    def run() -> Rows:
        rows = {}
        for connections in (1, 8):
            mail = lmtp.fresh_mail(bench.sizes.samples * min(connections + 1, 4))
            its = theirs(mail, connections)
            for case in cases:
                if connections == 1 or case.name != COLD:
                    own = ours(case, mail, connections)
                    rows[str(connections), case.name] = (its, own, own / its)
                    bench.await_quiet()
        return rows

    theirs(lmtp.fresh_mail(8), 8)
    for case in cases:
        _one_by_one(case, account, bench.sizes.samples)
    bench.report(
        f"Messages a second over LMTP, into {bench.sizes.messages:,}. Each connection stays with "
        "one worker, except that cold workers take turns.",
        ("Connections", "Case", "Dovecot", "mailstore", "Times as fast"),
        run,
    )


def turns(bench: Bench) -> None:
    accounts = [bench.mailbox(bench.ours, size) for size in (SMALL, bench.sizes.messages)]
    first, both = (bench.cases(bench.ours)[name] for name in (WARM, DEPLOYED))
    sides = (first, replace(both, workers=both.workers[:1]), both)
    sizes = [f"{requests.total(first, account):,}" for account in accounts]

    def timed(case: Case, account: rig.Account) -> float:
        bench.await_quiet()
        return median(_one_by_one(case, account, ceil(bench.sizes.samples / 2)))

    def run() -> Rows:
        rows = {}
        for size, account in zip(sizes, accounts, strict=True):
            warm, alone, two = (timed(case, account) for case in sides)
            rows[size, both.name] = (warm, alone, two, two / warm, two / alone)
        return rows

    bench.report(
        "A delivery when two workers take turns, median ms.",
        ("Messages", "Case", "Warm", "One worker, TLS", "By turns", "To warm", "To one worker"),
        run,
    )


def marks(bench: Bench) -> None:
    sizes, before, now = bench.sizes, bench.release, bench.ours
    accounts = {
        before: bench.mailbox(before, sizes.imported),
        now: bench.mailbox(now, sizes.messages),
    }
    rows = {}
    for version, account in accounts.items():
        with bench.cases(version)[WARM].workers[0].server.client(account.token) as client:
            rows[version] = cycle(pages.sample_rows(client, 40 * sizes.samples))

    def turn(case: Case, pause: float) -> Iterator[float]:
        token, count = accounts[case.version].token, ceil(sizes.samples / (16 if pause else 2))
        case.forget_rivals()
        with case.turns(lambda worker: worker.server.client(token)) as clients:
            for _ in case.workers:  # which catches up with the other cases
                requests.mark(next(clients), row := next(rows[case.version]))
            for _ in range(count):
                time.sleep(pause)
                yield requests.mark(next(clients), row := next(rows[case.version]))
        with case.workers[0].server.client(token) as client:
            (stored,) = client.get("/v1/messages", ids=row["id"])["items"]
        require(stored["seen"] == row["seen"], f"the mark of {row['id']} did not last")

    def run() -> Rows:
        found = {}
        for when, pause in {
            "one after another": 0,
            f"{_ALONE * 1000:.0f} ms apart": _ALONE,
        }.items():
            for name in bench.cases(now):
                sides = {it: partial(turn, bench.cases(it)[name], pause) for it in accounts}
                ms = by_turns(sides, _ROUNDS)
                found[when, name] = (ms[before], ms[now], ms[now] / ms[before])
        return found

    for version in accounts:
        for case in bench.cases(version).values():
            list(turn(case, 0))
    bench.report(
        f"Marking a message that was not marked lately, median ms. The mailbox has "
        f"{sizes.messages:,} messages, and that of {bench.release.name} has {sizes.imported:,}.",
        ("Marks", "Case", bench.release.name, "Now", "Ratio"),
        run,
    )


def _one_by_one(case: Case, account: rig.Account, count: int) -> list[float]:
    case.forget_rivals()
    with requests.growing(case, account, count), case.turns(requests.greeted) as sessions:
        return [requests.deliver(next(sessions), account, raw) for raw in lmtp.fresh_mail(count)]
