"""The task that posts to one webhook, one event at a time, until it has caught up with the log.

It rests by a commit, which stands only if no other has come first. So each commit is either seen by
this task or wakes the next: see `mail/commit/waking.py`.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from msgspec import msgpack
from msgspec.structs import replace

from mailstore.accounts import directory, tokens
from mailstore.accounts.model import Account
from mailstore.accounts.sign_in import history
from mailstore.connections.listening import Network
from mailstore.connections.outbound import Guard, Unreachable
from mailstore.engines.port import Engine
from mailstore.errors import NotFound, TryLater
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.values import AccountState
from mailstore.mail.model.webhooks import Attempt, Cursor, Webhook
from mailstore.mail.storage import heads
from mailstore.mail.storage import webhooks as stored
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import webhooks
from mailstore.metrics import ACCOUNT_WEBHOOK_POSTS
from mailstore.service.delivery.signing import PATIENCE, signed_headers
from mailstore.service.mirroring import pushing
from mailstore.service.mirroring.pushing import Request
from mailstore.service.posting import events, notices
from mailstore.service.posting.events import Event
from mailstore.tasks.lease import Lease, LeaseLost

log = logging.getLogger(__name__)

# Seconds between two stretches. They double while the account stays busy, as in an import.
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 10.0
_SLOW = 2000  # milliseconds


class Poster:
    """The handler. Webhooks whose last post was slow or failed wait only for each other."""

    def __init__(self, worker: Worker, allowed: Sequence[Network]) -> None:
        self._worker = worker
        self._prompt = Guard(allowed, at_once=128)
        self._troubled = Guard(allowed, at_once=64)

    async def close(self) -> None:
        await self._prompt.close()
        await self._troubled.close()

    async def __call__(self, lease: Lease) -> None:
        store = AccountStore(self._worker, lease.account)
        try:
            await _Run(lease, store, self._prompt, self._troubled).catch_up()
        except (TryLater, NotFound, LeaseLost):
            raise
        except Exception as error:  # a failed task would leave the webhook waiting for it for ever
            log.exception("Task %s (webhook) crashed", lease.task.id)
            raise TryLater("The server met an error of its own.") from error


@dataclass(frozen=True)
class _Run:
    lease: Lease
    store: AccountStore
    prompt: Guard
    troubled: Guard

    async def catch_up(self) -> None:
        pause = FIRST_PAUSE
        while hook := await self._hook(now := await self._snapshot()):
            cursor = webhooks.cursor_of(hook, self.lease.state)
            stretch = await events.read_stretch(self.store, cursor.seq, cursor.end or now.head.seq)
            if not stretch.types.isdisjoint(hook.wanted):
                if not cursor.end:
                    await self._save(cursor := Cursor(cursor.seq, stretch.end, int(time.time())))
                for place, event in enumerate(stretch.events()):
                    is_due = place >= cursor.posted and event.is_for(hook)
                    if is_due and not await self._tell(event, replace(cursor, posted=place)):
                        return
                await self._save(Cursor(stretch.end))
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            elif (await commit(self.store, partial(self._rest, stretch.end), bulk=True))[0]:
                return
            else:
                await self._save(Cursor(stretch.end))

    async def _snapshot(self) -> Snapshot:
        return Snapshot(self.store, await heads.current(self.store))

    async def _hook(self, snapshot: Snapshot) -> Webhook | None:
        """None once it is removed, switched off, or given another task."""
        hook = (await stored.load(snapshot)).get(self.lease.task.payload.decode())
        return hook if hook and hook.task == self.lease.task.id else None

    async def _save(self, cursor: Cursor, *, has_posted: bool = False) -> None:
        """A post is progress, after which the back-off begins anew."""
        done = self.lease.state.done + has_posted
        await self.lease.save(done=done, checkpoint=msgpack.encode(cursor))

    async def _rest(self, seq: int, plan: Plan) -> bool:
        if hook := await self._hook(plan):
            since = await events.read_stretch(self.store, seq, plan.base.seq)
            if since.end < plan.base.seq or not since.types.isdisjoint(hook.wanted):
                return False
            await webhooks.put(plan, replace(hook, task=None))
        return True

    async def _tell(self, event: Event, cursor: Cursor) -> bool:
        """Whether to go on. The right to post is looked up afresh, once there is a place."""
        engine, id = self.store.engine, self.lease.task.payload.decode()
        earlier = await stored.attempts(self.store, id)
        is_troubled = any(last.error or last.milliseconds > _SLOW for last in earlier[:1])
        guard = self.troubled if is_troubled else self.prompt
        if is_troubled and guard.places.locked():  # to wait here would mean renewing a lease
            raise TryLater("Too many other webhooks are slow.")
        async with guard.places:
            snapshot = await self._snapshot()
            account = await directory.get(engine, self.store.account)
            if account is None or (hook := await self._hook(snapshot)) is None:
                return False
            if not await _holds(engine, account, hook):
                await self._switch_off("revoked")
                return False
            if (request := await _request(event, hook, cursor, account, snapshot)) is None:
                return True
            attempt = await _post(guard, account, hook, event, events.id_of(hook, cursor), request)
        await stored.save_attempts(self.store, id, [attempt, *earlier])
        if attempt.error:
            await self._fail(hook, cursor, attempt)
            return False
        ACCOUNT_WEBHOOK_POSTS.labels("sent").inc()
        onward = replace(cursor, posted=cursor.posted + 1, failing_since=0)
        await self._save(onward, has_posted=True)
        return True

    async def _fail(self, hook: Webhook, cursor: Cursor, attempt: Attempt) -> None:
        since = webhooks.cursor_of(hook, self.lease.state).failing_since or attempt.at
        is_gone = attempt.status == HTTPStatus.GONE
        if not is_gone and attempt.at < since + PATIENCE:
            ACCOUNT_WEBHOOK_POSTS.labels("deferred").inc()
            await self._save(replace(cursor, failing_since=since))
            raise TryLater(attempt.error or "")
        ACCOUNT_WEBHOOK_POSTS.labels("failed").inc()
        await self._switch_off("gone" if is_gone else "failing")

    async def _switch_off(self, reason: notices.Failure) -> None:
        async def switch_off(plan: Plan) -> None:
            if (hook := await self._hook(plan)) and hook.push:  # its client subscribes again
                await webhooks.remove(plan, hook.id)
            elif hook:
                await webhooks.put(plan, replace(hook, off=reason, task=None))
                await notices.leave(plan, hook, reason)

        await commit(self.store, switch_off, bulk=True)
        log.info("A webhook of account %s is switched off (%s).", self.store.account, reason)


async def _holds(engine: Engine, account: Account, hook: Webhook) -> bool:
    if hook.push:
        return not hook.has_expired and hook.token in await history.holding(engine, account)
    return any(token.id == hook.token for token in await tokens.tokens_of(engine, account))


async def _request(
    event: Event, hook: Webhook, cursor: Cursor, account: Account, snapshot: Snapshot
) -> Request | None:
    if hook.push:
        since = str(AccountState(snapshot.head.epoch, cursor.seq))
        return await pushing.state_change(snapshot.store, hook.push, since, snapshot.head)
    body = await events.body_of(event, hook, cursor, account, snapshot)
    return signed_headers(hook.key, events.id_of(hook, cursor), body), body


async def _post(
    guard: Guard, account: Account, hook: Webhook, event: Event, id: str, request: Request
) -> Attempt:
    status, error, began = None, None, time.monotonic()
    try:
        if account.suspended:
            raise Unreachable("The account is suspended.")
        status = await guard.post(hook.url, *request)
        if not 200 <= status < 300:
            error = f"The webhook answered {status}."
    except Unreachable as trouble:
        error = str(trouble)
    milliseconds = round(1000 * (time.monotonic() - began))
    return Attempt(int(time.time()), id, event.type, milliseconds, status, error)
