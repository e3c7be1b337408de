"""Sorted pages, and pages of a mailbox that another worker has just changed."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from math import ceil
from statistics import median

from loadtest.harness import lmtp
from loadtest.harness.timing import milliseconds
from loadtest.scenarios.deployed import requests
from loadtest.scenarios.deployed.bench import Bench, Rows, Turn, by_turns
from loadtest.scenarios.deployed.cases import DEPLOYED, Case
from loadtest.scenarios.deployed.requests import PAUSE
from loadtest.scenarios.dovecot import actions
from loadtest.scenarios.dovecot.actions import SORTS
from loadtest.scenarios.dovecot.comparing import USER
from loadtest.scenarios.pages import LISTS

_ROUNDS = 2
_WARM_UP = 2  # times the samples, for the JVM's compiler and the workers' memory


def pages(bench: Bench) -> None:
    messages, samples = bench.sizes.messages, ceil(bench.sizes.samples / _ROUNDS)
    account, cases = bench.mailbox(bench.ours, messages), bench.our_cases()
    totals = {name: requests.total(cases[0], account, name) for name in LISTS}

    def ours(case: Case, name: str, count: int = samples) -> list[float]:
        with case.turns(lambda worker: worker.server.client(account.token)) as clients:
            return [requests.random_page(it, name, totals[name]) for it in islice(clients, count)]

    def theirs(name: str) -> list[float]:
        page = actions.random_page(imap, name, messages)
        return [milliseconds(page) for _ in range(ceil(samples / 10))]

    def run() -> Rows:
        rows = {}
        for name in LISTS:
            sides: dict[str, Turn] = {case.name: partial(ours, case, name) for case in cases}
            ms = by_turns({"Dovecot": partial(theirs, name), **sides}, _ROUNDS)
            for label in sides:
                rows[name, label] = (ms["Dovecot"], ms[label], ms["Dovecot"] / ms[label])
        return rows

    with bench.dovecot().imap(USER) as imap:
        imap.ask(b"SELECT INBOX")
        for name in LISTS:
            theirs(name)
            requests.require_agreement(cases, account, name, totals[name])
            for case in cases:
                ours(case, name, _WARM_UP * bench.sizes.samples)
        bench.report(
            f"An uncached page at a random position of {totals['date']:,} messages, median ms.",
            ("Sort", "Case", "Dovecot", "mailstore", "Times as fast"),
            run,
        )


def changed(bench: Bench) -> None:
    account, samples = bench.mailbox(bench.ours, bench.sizes.messages), bench.sizes.samples
    case = bench.cases(bench.ours)[DEPLOYED]

    def turn(pause: float, *, delivers: bool) -> Iterator[float]:
        (reader, writer), total = case.workers, requests.total(case, account)
        with reader.server.client(account.token) as client, requests.greeted(writer) as session:
            for name in SORTS:
                requests.random_page(client, name, total)
            for raw, name in zip(lmtp.fresh_mail(ceil(samples / 4)), cycle(SORTS)):
                if delivers:
                    requests.deliver(session, account, raw)
                    total += 1
                time.sleep(pause)
                yield requests.random_page(client, name, total)

    def run() -> Rows:
        rows = {}
        for when, pause in {"at once": 0, f"after {PAUSE * 1000:.0f} ms": PAUSE}.items():
            bench.await_quiet()
            warm, after = (median(turn(pause, delivers=it)) for it in (False, True))
            rows[when, case.name] = (warm, after, after / warm)
        return rows

    bench.report(
        "A page at a random position after another worker's delivery, over all sorts, median ms.",
        ("Asked for", "Case", "With no delivery", "After one", "Ratio"),
        run,
    )
