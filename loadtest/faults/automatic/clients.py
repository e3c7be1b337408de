"""Senders and a user, who repeat each request under its key until it is answered."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import httpx

from loadtest.faults import wire
from loadtest.faults.automatic.history import Asked, Filter, Letter, Scheduled, Snooze
from loadtest.faults.history import Outcome
from loadtest.faults.process import PATIENCE
from loadtest.faults.servers import SERVERS, SKEWED
from loadtest.harness.rig import Account
from mailstore.mail.model.summaries import rfc3339

# What a server whose clock is behind leaves unfinished may wait for the hourly sweep, which is
# longer than a seed. So that server is asked nothing, and only takes over the work of the others.
_SERVERS = [server for server in SERVERS if server != SKEWED]
_ROUNDS = 20  # of each kind, so that what waits for a quorum is soon worked off
_TAKEN_FOR_LOST = 0.15  # of the answers, whose requests are then repeated


class _Unexpected(Exception):
    pass


@dataclass(frozen=True)
class Actor:
    http: httpx.Client
    account: Account
    asked: Asked
    random: Random

    def work(self, deed: Callable[["Actor", int], None], ended: threading.Event) -> None:
        for number in range(_ROUNDS):
            try:
                deed(self, number)
            except _Unexpected as error:
                self.asked.unexpected.append(str(error))
            if ended.wait(self.random.uniform(1.5, 3)):
                return

    def write_letters(self, number: int) -> None:
        """One sender writes through two servers at once, so that they race to reply."""
        sender = f"sender{number}@example.org"
        letters = [
            Letter(f"For {each} {number}", f"{each}{number}@example.org", sender, each)
            for each in Filter
        ]
        with ThreadPoolExecutor(len(letters)) as pool:
            list(pool.map(self._deliver, letters, self.random.sample(_SERVERS, len(letters))))

    def snooze(self, number: int) -> None:
        """Every other one is read again once it is awake, so that a second waking would show."""
        subject = f"Snoozed {number}"
        raw = f"From: ann@example.org\r\nSubject: {subject}\r\n\r\nHello.\r\n"
        added = self._ask("POST", "/v1/messages?seen=true", f"add {number}", content=raw)
        message = f"/v1/messages/{added['id']}"
        snooze = {"ids": [added["id"]], "until": self._soon()}
        self._ask("POST", "/v1/snoozed", f"snooze {number}", json=snooze)
        if is_read_again := number % 2 == 0 and self._sees_awake(message):
            self._ask("PATCH", message, f"read {number}", json={"seen": True})
        self.asked.snoozes.append(Snooze(subject, is_read_again))

    def schedule(self, number: int) -> None:
        """Every third one is cancelled at about its time, and either side may win."""
        subject, recipient = f"Scheduled {number}", f"later{number}@example.org"
        body = {"to": [{"email": recipient}], "subject": subject, "send_at": self._soon()}
        waiting = self._ask("POST", "/v1/send", f"send {number}", json=body)
        is_cancelled = False
        if number % 3 == 1:
            time.sleep(self.random.uniform(0, 3))
            path = f"/v1/scheduled/{waiting['id']}/cancel"
            is_cancelled = "draft_id" in self._ask("POST", path, f"cancel {number}", or_else=409)
        self.asked.scheduled.append(Scheduled(subject, recipient, is_cancelled))

    def _soon(self) -> str:
        return rfc3339(int(time.time()) + self.random.randint(2, 4))

    def _sees_awake(self, message: str) -> bool:
        for _ in range(5):
            time.sleep(1)
            shown = self._ask("GET", message, None)
            if shown["folder"] == "inbox" and not shown["seen"]:
                return True
        return False

    def _deliver(self, letter: Letter, first: int) -> None:
        raw = (
            f"From: {letter.sender}\r\nTo: {self.account.address}\r\nSubject: {letter.subject}\r\n"
            f"Message-ID: <{letter.message_id}>\r\n\r\nHello.\r\n"
        ).encode()
        for server in self._tries(f"'{letter.subject}'", first):
            answer = wire.hand_over(server, letter.sender, self.account.address, raw)
            if answer.outcome is Outcome.UNEXPECTED:
                raise _Unexpected(f"'{letter.subject}' was answered {answer.text}")
            if answer.outcome in (Outcome.DONE, Outcome.PARKED) and self._is_heard():
                self.asked.letters.append(letter)
                return

    def _ask(self, method: str, path: str, key: str | None, or_else: int = 0, **body: Any) -> Any:
        headers = wire.headers(self.account, "quorum") | ({"Idempotency-Key": key} if key else {})
        for server in self._tries(f"{method} {path}", self.random.choice(_SERVERS)):
            with suppress(httpx.TransportError):
                answer = self.http.request(method, wire.url(server, path), headers=headers, **body)
                if answer.status_code == 503:
                    continue
                if not answer.is_success and answer.status_code != or_else:
                    raise _Unexpected(f"{method} {path} was answered {answer.text}")
                if self._is_heard():
                    break
        return answer.json()

    def _tries(self, what: str, server: int) -> Iterator[int]:
        deadline = time.monotonic() + 2 * PATIENCE  # it must outlast the faults too
        while time.monotonic() < deadline:
            yield server
            time.sleep(0.3)
            server = self.random.choice(_SERVERS)
        raise _Unexpected(f"{what} was never answered")

    def _is_heard(self) -> bool:
        return self.random.random() >= _TAKEN_FOR_LOST


def loads(
    http: httpx.Client, account: Account, asked: Asked, seed: int
) -> list[Callable[[threading.Event], None]]:
    return [
        partial(Actor(http, account, asked, Random(f"{seed} {deed.__name__}")).work, deed)
        for deed in (Actor.write_letters, Actor.snooze, Actor.schedule)
    ]
