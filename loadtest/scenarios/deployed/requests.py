"""Timed requests, in ms. Each answer is checked once the clock has stopped."""

import random
import smtplib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import orjson

from loadtest.harness import lmtp, rig
from loadtest.harness.timing import Client, milliseconds
from loadtest.scenarios.deployed.bench import require
from loadtest.scenarios.deployed.cases import Case, Worker
from loadtest.scenarios.pages import LISTS

PAGE = 50
PAUSE = 0.02  # seconds, in which a worker ends what it does behind its answer

_DESCENDING = {"date": "received_at", "size": "size"}


def total(case: Case, account: rig.Account, name: str = "date") -> int:
    with case.workers[-1].server.client(account.token) as client:
        return int(client.get(f"{LISTS[name]}&in=inbox")["total"])


def random_page(client: Client, name: str, total: int) -> float:
    position = random.randint(0, total - PAGE)
    ms, page = _timed(client, "GET", f"{LISTS[name]}&in=inbox&position={position}")
    require(page["total"] == total, f"a page counts {page['total']} rows, not {total}")
    require(len({row["id"] for row in page["items"]}) == PAGE, f"a page by {name} lacks rows")
    if field := _DESCENDING.get(name):
        keys = [row[field] for row in page["items"]]
        require(keys == sorted(keys, reverse=True), f"a page by {name} is out of order")
    return ms


def require_agreement(cases: Sequence[Case], account: rig.Account, name: str, total: int) -> None:
    """Whatever a worker remembers, it gives the same page as a cold one."""
    path, pages = f"{LISTS[name]}&in=inbox&position={random.randint(0, total - PAGE)}", []
    for case in cases:
        with case.turns(lambda worker: worker.server.client(account.token)) as clients:
            pages += [next(clients).get(path)["items"] for _ in case.workers]
    require(all(page == pages[0] for page in pages), f"workers disagree on {path}")


def mark(client: Client, row: dict[str, Any]) -> float:
    """Changes `row` as it changes the message."""
    row["seen"] = not row["seen"]
    change = orjson.dumps({"seen": row["seen"]})
    ms, changed = _timed(client, "PATCH", f"/v1/messages/{row['id']}", change)
    require(changed["seen"] == row["seen"], f"{row['id']} was not marked")
    return ms


def greeted(worker: Worker) -> smtplib.LMTP:
    session = lmtp.connect(worker.lmtp_port)
    session.ehlo()
    return session


def deliver(session: smtplib.LMTP, account: rig.Account, raw: bytes) -> float:
    raw = lmtp.unique(raw)
    return milliseconds(lambda: session.sendmail(lmtp.SENDER, [account.address], raw))


@contextmanager
def growing(case: Case, account: rig.Account, count: int) -> Iterator[None]:
    before = total(case, account)
    yield
    require(total(case, account) == before + count, f"not all {count} deliveries are listed")


def _timed(client: Client, method: str, target: str, body: bytes = b"") -> tuple[float, Any]:
    start = time.perf_counter()
    answer = client.send(method, target, body)
    return (time.perf_counter() - start) * 1000, orjson.loads(answer)
