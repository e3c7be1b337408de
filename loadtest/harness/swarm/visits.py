"""The things that a client does, each with the check of its answer."""

import random
import re
import secrets
import time
from collections.abc import Callable
from typing import Any, TypeVar

from locust.contrib.fasthttp import FastHttpSession

from loadtest.harness.swarm import checks
from loadtest.harness.swarm.checks import WrongAnswer, expect
from loadtest.harness.swarm.orders import Outcome, Sample
from loadtest.harness.swarm.scene import Inbox, Scene
from mailstore.demo.vocabulary import filler

T = TypeVar("T")

_WORD = re.compile(r"(?<= )[a-z]{6,20}(?= )")
_TEXT = "\r\n".join(filler(random.Random(0), 4500)).encode()


class Visit:
    def __init__(self, scene: Scene, inbox: Inbox, session: FastHttpSession) -> None:
        self._scene = scene
        self._inbox = inbox
        self._seeded = inbox.seeded
        self._session = session
        self._headers = {"Authorization": f"Bearer {inbox.seeded.token}"}
        if scene.habits.level:
            self._headers["Mailstore-Consistency"] = scene.habits.level
        # Below a quorum an answer may rightly be stale.
        self._is_exact = scene.habits.level in (None, "quorum", "all")

    def open_inbox(self) -> None:
        inbox, arrived = self._inbox, self._inbox.arrivals_done

        def check(page: checks.Rows) -> None:
            checks.whole(page, 0)
            checks.ascending([row.received_at for row in reversed(page.items)])
            expect(all(row.folder == "inbox" for row in page.items), "a row is not in the inbox")
            for row in page.items[::16]:
                self._own(row)
            least = inbox.at_start + arrived - inbox.archivings_begun if self._is_exact else 0
            most = inbox.at_start + inbox.arrivals_begun
            expect(least <= page.total <= most, f"the total {page.total} is not {least} to {most}")

        self._ask("inbox", "GET", "/v1/messages?in=inbox", checks.Rows, check)

    def read(self) -> checks.Message | None:
        index = random.randrange(self._seeded.count)
        id, letter = self._seeded.message(index), self._scene.pool[self._seeded.first + index]

        def check(message: checks.Message) -> None:
            found = (message.id, message.message_id, message.size)
            expect(found == (id, letter.message_id, letter.size), "it is another message")
            expect(bool(message.text), "it has no text")

        return self._ask("read", "GET", f"/v1/messages/{id}", checks.Message, check)

    def sort(self) -> None:
        self._sorted_page("sort", 0)

    def jump(self) -> None:
        self._sorted_page("jump", random.randrange(self._seeded.count))

    def converse(self) -> None:
        def check_page(page: checks.Conversations) -> None:
            checks.whole(page, 0)
            checks.ascending([row.received_at for row in reversed(page.items)])

        def check_thread(thread: checks.Thread) -> None:
            expect(bool(thread.messages), "it has no messages")
            checks.ascending([row.received_at for row in thread.messages])
            self._own(thread.messages[0])

        path = "/v1/threads?in=inbox"
        page = self._ask("conversations", "GET", path, checks.Conversations, check_page)
        if page and page.items:
            path = f"/v1/threads/{random.choice(page.items).id}"
            self._ask("thread", "GET", path, checks.Thread, check_thread)

    def search(self) -> None:
        """For a word of a message that has just been read, which must then be found."""
        message = self.read()
        if message is None or not (words := _WORD.findall(message.text)):
            return

        def check(page: checks.Rows) -> None:
            checks.whole(page, 0)
            is_found = any(row.id == message.id for row in page.items)
            expect(is_found or page.total > checks.PAGE, "a message with the word is not found")

        self._ask("search", "GET", f"/v1/messages?q={random.choice(words)}", checks.Rows, check)

    def mark(self) -> None:
        seen = random.random() < 0.8

        def check(row: checks.Summary) -> None:
            expect(row.seen == seen, "it is not marked")

        self._ask("mark", "PATCH", self._any_path(), checks.Summary, check, json={"seen": seen})

    def archive(self) -> None:
        def check(row: checks.Row) -> None:
            expect(row.folder == "archive", "it has not moved")

        self._inbox.archivings_begun += 1
        change = {"folder": "archive"}
        self._ask("archive", "PATCH", self._any_path(), checks.Row, check, json=change)

    def receive(self) -> None:
        inbox, name = self._inbox, secrets.token_hex(8)
        head = f"From: post@example.com\r\nTo: {self._seeded.address}\r\nSubject: Note {name}\r\n"
        raw = f"{head}Message-ID: <{name}@example.com>\r\n\r\n".encode() + _TEXT

        def check(row: checks.Row) -> None:
            expect((row.size, row.folder) == (len(raw), "inbox"), "it is another message")

        inbox.arrivals_begun += 1
        told = [stream for stream in inbox.streams if stream.owed_since is None]
        for stream in told:
            stream.owed_since = time.time()
        kind = {"Content-Type": "message/rfc822"}
        if self._ask("arrival", "POST", "/v1/messages", checks.Row, check, kind, data=raw):
            inbox.arrivals_done += 1
        else:
            for stream in told:
                stream.owed_since = None

    def _sorted_page(self, operation: str, position: int) -> None:
        sort, key = random.choice(list(checks.SORT_KEYS.items()))

        def check(page: checks.Summaries) -> None:
            checks.whole(page, position)
            checks.ascending([key(row) for row in page.items])
            for row in page.items[::16]:
                self._own(row)

        path = f"/v1/messages?in=inbox&sort={sort}&order=asc&position={position}"
        self._ask(operation, "GET", path, checks.Summaries, check)

    def _any_path(self) -> str:
        return f"/v1/messages/{self._seeded.message(random.randrange(self._seeded.count))}"

    def _own(self, row: checks.Row) -> None:
        checks.own(row, self._seeded, self._scene.pool)

    def _ask(
        self,
        operation: str,
        method: str,
        path: str,
        shape: type[T],
        check: Callable[[T], None],
        headers: dict[str, str] | None = None,
        **body: Any,
    ) -> T | None:
        """The answer, if it is right."""
        headers = self._headers | (headers or {})
        at, start = time.time(), time.perf_counter()
        response = self._session.request(method, path, name=operation, headers=headers, **body)
        ms, status = (time.perf_counter() - start) * 1000, response.status_code
        answer, outcome, complaint = None, Outcome.RIGHT, None
        if status in (200, 201):
            try:
                check(decoded := checks.decode(response.content or b"", shape))
                answer = decoded
            except WrongAnswer as error:
                outcome, complaint = Outcome.WRONG, f"{path}: {error}"
        elif status != 202 or self._is_exact:  # 202: a write below a quorum was deferred
            outcome = Outcome.SHED if status == 503 else Outcome.ERROR
            complaint = f"{path}: {status or repr(getattr(response, 'error', None))}"
        self._scene.record(Sample(at, operation, ms, outcome), complaint)
        return answer


def as_reader(visit: Visit) -> None:
    """BlueRunner's workload."""
    visit.open_inbox()
    for _ in range(3):
        visit.read()


_DAY: dict[Callable[[Visit], object], int] = {
    Visit.read: 24,
    Visit.mark: 12,
    Visit.converse: 7,
    Visit.sort: 6,
    Visit.jump: 6,
    Visit.search: 4,
    Visit.archive: 1,  # about as often as mail arrives, so that inboxes keep their size
}


def as_worker(visit: Visit) -> None:
    visit.open_inbox()
    for action in random.choices(list(_DAY), list(_DAY.values()), k=4):
        action(visit)
