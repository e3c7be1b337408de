"""Clients that read and write shared accounts, and record every exchange."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

import httpx

from loadtest.faults import servers, wire
from loadtest.faults.history import Answer, Deed, Exchange, Outcome, Write
from loadtest.harness.rig import Account

_LEVELS = {"quorum": 6, "one": 3, "all": 1}
_CHANGES = [deed for deed in Deed if deed is not Deed.ADDED]
_TRIES = 4


@dataclass
class Shared:
    """An account, and what its clients know of it together."""

    account: Account
    exchanges: list[Exchange] = field(default_factory=list)
    ids: dict[str, str] = field(default_factory=dict)  # by subject
    state: str | None = None  # one that a quorum gave lately
    _added: int = 0
    _undone: list[Write] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def headers(self, level: str) -> dict[str, str]:
        return wire.headers(self.account, level)

    def claim(self, random: Random) -> Write | None:
        """A write that nobody else will make."""
        with self._lock:
            if self._undone and random.random() < 0.55:
                return self._undone.pop(random.randrange(len(self._undone)))
            if self._added < wire.PAGE:
                self._added += 1
                return Write(f"Number {self._added}", Deed.ADDED)
            return None

    def record(self, exchange: Exchange) -> None:
        with self._lock:
            self.exchanges.append(exchange)
            if exchange.write or exchange.level != "one":
                self.state = exchange.answer.state or self.state
                for row in exchange.answer.rows:
                    if row.subject not in self.ids:
                        self.ids[row.subject] = row.id
                        self._undone += [Write(row.subject, deed) for deed in _CHANGES]


@dataclass(frozen=True)
class Client:
    http: httpx.Client
    home: int  # its server; if it chose one each time, all would soon wait for a frozen one
    random: Random

    def work(self, accounts: Sequence[Shared], ended: threading.Event) -> None:
        while not ended.wait(self.random.uniform(0, 0.2)):
            shared = self.random.choice(accounts)
            (level,) = self.random.choices(list(_LEVELS), list(_LEVELS.values()))
            if self.random.random() < 0.6 and (write := shared.claim(self.random)):
                self._write(shared, write, level)
            else:
                is_bound = level == "one" and self.random.random() < 0.3
                shared.record(self.read(shared, level, shared.state if is_bound else None))

    def read(self, shared: Shared, level: str, min_state: str | None = None) -> Exchange:
        headers = shared.headers(level) | ({"Mailstore-Min-State": min_state} if min_state else {})
        began = time.monotonic()
        answer = wire.read(self.http, self.home, headers)
        ended = time.monotonic()
        return Exchange(None, level, began, ended, answer, self.home, min_state=min_state)

    def _write(self, shared: Shared, write: Write, level: str) -> None:
        by_lmtp = write.deed is Deed.ADDED and self.random.random() < 0.25
        has_key = by_lmtp or self.random.random() < 0.8  # LMTP takes the bytes for one
        server = self.home
        for _ in range(_TRIES):
            began = time.monotonic()
            if by_lmtp:
                level = "one" if server == servers.PARKING else "quorum"
                answer = wire.deliver(server, shared.account, write)
            else:
                key = {"Idempotency-Key": str(write)} if has_key else {}
                id = shared.ids.get(write.subject)
                answer = wire.write(self.http, server, shared.headers(level) | key, write, id)
            ended = time.monotonic()
            shared.record(Exchange(write, level, began, ended, answer, server, by_lmtp, has_key))
            if not self._repeats(answer, has_key):
                return
            server = self.random.choice(servers.SERVERS)

    def _repeats(self, answer: Answer, has_key: bool) -> bool:
        """Some refusals are left for good, and some answers are taken for lost."""
        if answer.outcome is Outcome.REFUSED:
            return self.random.random() < 0.3
        return has_key and self.random.random() < (
            0.8 if answer.outcome is Outcome.UNKNOWN else 0.1
        )
