"""Users who check every answer, while the cluster under them changes."""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from threading import Event
from typing import Any

import orjson

from loadtest.harness import rig
from loadtest.harness.timing import Client, p99, table


@dataclass
class Stage:
    name: str
    seconds: float = 0
    times: list[float] = field(default_factory=list)  # of its requests, in ms
    failures: list[str] = field(default_factory=list)


@dataclass
class User:
    """Adds mail, reads it back, changes it and searches for it. No request is ever repeated."""

    client: Client
    stages: list[Stage]
    added: dict[str, bytes] = field(default_factory=dict)

    def work(self, pause: float, stop: Event) -> None:
        while not stop.wait(pause):
            try:
                self._visit()
            except (OSError, ValueError) as error:
                self.stages[-1].failures.append(str(error))

    def _visit(self) -> None:
        word = secrets.token_hex(8)
        raw = f"Subject: {word}\r\n\r\n{secrets.token_urlsafe(rig.FIVE_KB)}\r\n".encode()
        id = self._json("POST", "/v1/messages", raw, "message/rfc822")["id"]
        self.added[id] = raw
        self._json("PATCH", f"/v1/messages/{id}", b'{"seen": true}')
        if self._send("GET", f"/v1/messages/{id}/raw") != raw:
            raise ValueError("A message came back with other bytes.")
        if self._json("GET", "/v1/messages")["total"] < len(self.added):
            raise ValueError("The list lacks mail.")
        if [hit["id"] for hit in self._json("GET", f"/v1/messages?q={word}")["items"]] != [id]:
            raise ValueError("A search missed its message.")

    def _json(self, *request: Any) -> Any:
        return orjson.loads(self._send(*request))

    def _send(self, *request: Any) -> bytes:
        began = time.perf_counter()
        try:
            return self.client.send(*request)
        finally:
            self.stages[-1].times.append((time.perf_counter() - began) * 1000)

    def verify(self) -> None:
        """Every acknowledged message is there with its bytes, and no other."""
        intact = sum(
            self._send("GET", f"/v1/messages/{id}/raw") == raw for id, raw in self.added.items()
        )
        if not intact == len(self.added) == self._json("GET", "/v1/messages")["total"]:
            self.stages[-1].failures.append("A mailbox does not hold just what was added.")


@contextmanager
def timed(stages: list[Stage], name: str) -> Iterator[None]:
    stages.append(Stage(name))
    began = time.monotonic()
    yield
    stages[-1].seconds = time.monotonic() - began


def report(stages: list[Stage]) -> None:
    rows = [
        (
            s.name,
            round(s.seconds),
            len(s.times),
            len(s.failures),
            *(f(s.times) for f in (median, p99, max)),
        )
        for s in stages
    ]
    columns = ("stage", "seconds", "requests", "failed", "median, ms", "p99, ms", "slowest, ms")
    table("Growth", columns, rows)
    for stage in stages:
        for failure in stage.failures:
            print(f"{stage.name}: {failure}")


def survives(users: int, pause: float, calm: float, testing: bool) -> bool:
    stages: list[Stage] = []
    stop = Event()
    with rig.three_nodes(*["--testing"] * testing) as (cluster, store):
        tokens = [rig.account(store, f"user-{n}").token for n in range(users)]

        def clean_up() -> None:
            for node in "123":
                cluster("nodetool", "--node", node, "cleanup", "mailstore")

        steps: dict[str, Callable[[], object]] = {
            "a fourth joins": partial(cluster, "start", "--nodes", "4"),
            "the others clean up": clean_up,
            "the first is removed": partial(cluster, "remove", "1"),
            "three again": partial(time.sleep, calm),
        }
        with rig.serving(store, *rig.UNCACHED) as server, ThreadPoolExecutor(users) as pool:
            crowd = [User(server.client(token), stages) for token in tokens]
            try:
                with timed(stages, "three nodes"):
                    working = [pool.submit(user.work, pause, stop) for user in crowd]
                    time.sleep(calm)
                for name, step in steps.items():
                    with timed(stages, name):
                        step()
            finally:
                stop.set()
            for work in working:
                work.result()
            with timed(stages, "all mail is read back"):
                list(pool.map(User.verify, crowd))
        report(stages)
        print(f"\n{rig.mailstore('check', store=store)}")
    return not any(stage.failures for stage in stages)
