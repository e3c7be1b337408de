"""Teaching Rspamd from the mail that people move to Spam, and out of it.

A lesson is only advice, so it is kept in memory and tried once. A move neither waits for it nor
writes anything for it.
"""

import asyncio
import logging
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx
from cachetools import TTLCache

from mailstore.errors import InvalidRequest, MailstoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.values import SPAM, TRASH, BodyRef, ChangeSet, Head, MessageRecord
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.metrics import SPAM_LESSONS

log = logging.getLogger(__name__)

PER_ACCOUNT = 100  # lessons in an hour, so that neither a bulk move nor one user sways the filter
MAX_WAITING = 1000
MAX_BYTES = 4 << 20
TIMEOUT = 15


@dataclass(frozen=True, slots=True)
class Controller:
    """Rspamd's controller worker."""

    url: str = field(repr=False)
    password: str | None = field(repr=False)


def parse_controller(url: str, password: str | None) -> Controller:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query:
        raise InvalidRequest("--rspamd takes its controller's URL, such as http://127.0.0.1:11334.")
    if password and not (password.isprintable() and password == password.strip()):
        raise InvalidRequest("MAILSTORE_RSPAMD_PASSWORD must be one line, with no space around it.")
    return Controller(url.rstrip("/"), password)


class _Lesson(NamedTuple):
    account: str
    body: BodyRef
    is_spam: bool


class Trainer:
    """`hook` is a move hook, `hear` listens for the commit that follows, and `run` teaches."""

    def __init__(self, worker: Worker, controller: Controller) -> None:
        self._worker, self._controller = worker, controller
        # A plan may lose its race and be made again, so only an account's latest is kept.
        self._planned: TTLCache[str, tuple[Plan, dict[int, _Lesson]]] = TTLCache(MAX_WAITING, 60)
        self._given: TTLCache[str, list[_Lesson]] = TTLCache(10_000, 3600)
        self._waiting = asyncio.Queue[_Lesson](MAX_WAITING)

    def hook(self, plan: Plan, record: MessageRecord, origin: int) -> None:
        is_spam = record.state.folder == SPAM
        # To throw spam away is not to say that it was none.
        if is_spam == (origin == SPAM) or record.state.folder == TRASH:
            return
        if record.fixed.size <= MAX_BYTES:
            planned = self._planned.get(plan.account)
            if planned is None or planned[0] is not plan:
                planned = self._planned[plan.account] = (plan, {})
            planned[1][record.number] = _Lesson(plan.account, record.fixed.body, is_spam)

    def hear(self, account: str, head: Head, change: ChangeSet) -> None:
        planned = self._planned.pop(account, None)
        if planned is None or not planned[0].is_committed:
            return
        changed = {*change.messages.created, *change.messages.updated}
        given = self._given.setdefault(account, [])
        for number, lesson in planned[1].items():
            if number not in changed:  # its operation failed, and the others were committed
                continue
            if len(given) >= PER_ACCOUNT or self._waiting.full():
                SPAM_LESSONS.labels("skipped").inc()
            else:
                given.append(lesson)
                self._waiting.put_nowait(lesson)

    async def run(self) -> None:
        password = self._controller.password
        headers = {b"Password": password.encode()} if password else {}
        async with httpx.AsyncClient(headers=headers, timeout=None, trust_env=False) as client:
            while True:
                lesson = await self._waiting.get()
                try:
                    outcome = await self._teach(client, lesson)
                except MailstoreError:  # the message is gone, or the store is away
                    outcome = "skipped"
                except Exception as error:
                    log.warning("Rspamd was not taught (%s).", type(error).__name__)
                    outcome = "failed"
                SPAM_LESSONS.labels(outcome).inc()

    async def _teach(self, client: httpx.AsyncClient, lesson: _Lesson) -> str:
        raw = await bodies.load(AccountStore(self._worker, lesson.account), lesson.body)
        url = f"{self._controller.url}/{'learnspam' if lesson.is_spam else 'learnham'}"
        async with asyncio.timeout(TIMEOUT):
            answer = await client.post(url, content=raw)
        if answer.status_code == 200:
            return "spam" if lesson.is_spam else "ham"
        # 204 is for too few words. A repeat gets 208 or 404, as its version and storage have it.
        if answer.is_success or b"already learned" in answer.content:
            return "skipped"
        log.warning("Rspamd was not taught: it answered %d.", answer.status_code)
        return "failed"
