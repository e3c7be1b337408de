"""Telling the operator's own service of new mail, signed as Standard Webhooks describes."""

import asyncio
import logging
import time
from base64 import b64decode
from dataclasses import dataclass, field

import httpx
import orjson

from mailstore.accounts import directory
from mailstore.errors import InvalidRequest, NotFound, TryLater
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.summaries import summary_json
from mailstore.mail.model.values import MessageRecord
from mailstore.metrics import WEBHOOK_POSTS
from mailstore.service.delivery.signing import PATIENCE, SECRET_PREFIX, event_body, signed_headers
from mailstore.tasks import wakeups
from mailstore.tasks.lease import Lease
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner

log = logging.getLogger(__name__)

KIND = "webhook"
TIMEOUT = 15


@dataclass(frozen=True, slots=True)
class Endpoint:
    url: str = field(repr=False)  # it may hold a credential too
    key: bytes = field(repr=False)


def parse_endpoint(url: str, secret: str | None) -> Endpoint:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise InvalidRequest("The webhook must be an http:// or https:// URL.")
    if not secret:
        raise InvalidRequest("A webhook needs a secret to sign with: set MAILSTORE_WEBHOOK_SECRET.")
    if not secret.startswith(SECRET_PREFIX):
        return Endpoint(url, secret.encode())
    try:
        return Endpoint(url, b64decode(secret.removeprefix(SECRET_PREFIX), validate=True))
    except ValueError:
        raise InvalidRequest("A webhook secret that starts with whsec_ must be base64.") from None


def leave_event(plan: Plan, record: MessageRecord) -> None:
    """A delivery hook for a command, which cannot know whether the servers have a webhook."""
    task = _put_event(plan, record)
    plan.store.worker.spawn(wakeups.note(plan.engine, plan.account, task.id))


async def keep_event(lease: Lease) -> None:
    """The handler of a server without a webhook. An event that nobody wants must not stay."""
    if time.time() < lease.task.created_at + PATIENCE:
        raise TryLater("This server has no webhook.")


def _put_event(plan: Plan, record: MessageRecord) -> Task:
    task = new_task(KIND, summary_json(plan.ids, record))
    plan.write(put_task(task))
    return task


class Webhook:
    """`hook` is a delivery hook that writes a task, and `post` is that task's handler."""

    def __init__(self, endpoint: Endpoint, runner: Runner) -> None:
        self._endpoint = endpoint
        self._runner = runner
        self._client = httpx.AsyncClient(timeout=None)
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log the URL

    async def close(self) -> None:
        await self._client.aclose()

    def hook(self, plan: Plan, record: MessageRecord) -> None:
        self._runner.expect(plan.account, _put_event(plan, record))

    async def post(self, lease: Lease) -> None:
        account = await directory.get(self._runner.engine, lease.account)
        if account is None:
            raise NotFound("The account was removed.")
        task, message = lease.task, orjson.Fragment(lease.task.payload)
        body = event_body("message.delivered", task.created_at, account, message=message)
        trouble = await self._request(task.id, body)
        if trouble is None:
            WEBHOOK_POSTS.labels("sent").inc()
            return
        if time.time() < lease.task.created_at + PATIENCE:
            WEBHOOK_POSTS.labels("deferred").inc()
            log.warning("%s It will be tried again.", trouble)
            raise TryLater(trouble)
        WEBHOOK_POSTS.labels("failed").inc()
        log.error("%s Event %s is given up.", trouble, lease.task.id)
        raise InvalidRequest(trouble)

    async def _request(self, event_id: str, body: bytes) -> str | None:
        """What went wrong, if anything. The answer's body is never read."""
        headers = signed_headers(self._endpoint.key, event_id, body)
        request = self._client.stream("POST", self._endpoint.url, content=body, headers=headers)
        try:
            async with asyncio.timeout(TIMEOUT), request as answer:
                return None if answer.is_success else f"The webhook answered {answer.status_code}."
        except (httpx.HTTPError, TimeoutError) as error:
            return f"The webhook cannot be reached ({type(error).__name__})."
