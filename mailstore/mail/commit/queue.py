"""Every change to an account is one commit. `heads` has the protocol; this is its queue.

A worker commits the waiting operations of one account as one. Each sees those before it, and one
that fails does not fail the rest. Commits are made at a quorum: a request for more waits for that
outside the queue, so a slow replica holds up nobody else.
"""

import asyncio
import dataclasses
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from typing import Any, TypeVar

from msgspec.structs import replace

from mailstore.engines.port import Level
from mailstore.errors import MailstoreError, StoreError
from mailstore.mail.commit.attempts import Committed, commit_plan
from mailstore.mail.commit.committer import Request, committer_of
from mailstore.mail.commit.idempotency import run_once
from mailstore.mail.commit.memory import Memory
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.commit.segments import rebalance
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.uids import PLACES
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads
from mailstore.mail.storage.redo import PlanTooLarge
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import RECEIPTS

T = TypeVar("T")
Operation = Callable[[Plan], Awaitable[T]]

MAX_GROUP = PLACES


async def commit(
    store: AccountStore,
    operation: Operation[T],
    *,
    once: IdempotencyKey | None = None,
    bulk: bool = False,
    messages: Sequence[int] = (),
    links: Sequence[int] = (),
    folders: Sequence[int] = (),
    begin: Callable[[], object] | None = None,
) -> tuple[T, Head]:
    """Runs `operation` on a plan, perhaps several times, and commits what it planned last.

    A `bulk` operation has a commit to itself. Only that kind may use slices, which do not show
    what others have planned. `messages`, `links` and `folders` say what it will look up, so that
    a group reads its rows together. `begin` is called when its turn comes, to start work that can
    run beside those reads.
    """
    worker, account = store.worker, store.account
    asked = store
    if store.level is not Level.QUORUM:
        await heads.read_head(asked)  # refuses while nothing has been changed
        store = dataclasses.replace(asked, level=Level.QUORUM)
    answer: asyncio.Future[tuple[T, Head, Committed[Any]]] = (
        asyncio.get_running_loop().create_future()
    )
    queues = committer_of(worker).queues
    if account not in queues:
        queues[account] = deque()
        worker.spawn(_drain(store, queues))
    queues[account].append(Request(operation, once, bulk, messages, links, folders, begin, answer))
    result, head, done = await answer
    if asked is not store:
        await heads.await_replicas(asked, done.head, done.writes)
    return result, head


async def _drain(store: AccountStore, queues: dict[str, deque[Request]]) -> None:
    queue = queues[store.account]
    try:
        while queue:
            small = takewhile(lambda request: not request.bulk, islice(queue, MAX_GROUP))
            group = [queue.popleft() for _ in range(len(list(small)) or 1)]
            began = time.monotonic()
            await _commit_group(store, group)
            if not any(request.bulk for request in (group[0], *islice(queue, 1))):
                seconds = min(time.monotonic() - began, store.worker.tuning.linger)
                await _linger(queue, len(group) + len(queue), seconds)
    finally:
        del queues[store.account]


async def _linger(queue: deque[Request], writers: int, seconds: float) -> None:
    """Lets those who have just been answered come back with their next changes.

    Steady writers would otherwise settle into two groups that take turns, at twice the commits.
    """
    deadline = time.monotonic() + seconds
    while 1 < writers <= MAX_GROUP and len(queue) < writers:
        if time.monotonic() >= deadline:
            return
        await asyncio.sleep(0.001)


async def _commit_group(store: AccountStore, group: list[Request]) -> None:
    group = [request for request in group if not request.answer.done()]
    if not group:
        return
    for request in group:
        if request.begin:
            request.begin()
    try:
        done = await _commit_plan(store, partial(_plan_group, group), bulk=group[0].bulk)
    except Exception as error:
        if isinstance(error, PlanTooLarge) and len(group) > 1:
            await _commit_group(store, group[: len(group) // 2])
            await _commit_group(store, group[len(group) // 2 :])
        else:
            for request in group:
                _answer(request, error)
        return
    for request, outcome in zip(group, done.result, strict=True):
        if isinstance(outcome, Exception):
            _answer(request, outcome)
        else:
            result, seq = outcome  # a repeat is answered with the state of its first time
            _answer(request, (result, replace(done.head, seq=min(seq, done.head.seq)), done))
    await _rebalance(store, done)


async def _commit_plan(store: AccountStore, fill: Operation[T], *, bulk: bool) -> Committed[T]:
    memories = committer_of(store.worker).memories
    memory = memories.pop(store.account, None) or Memory()
    try:
        return await commit_plan(store, memory, fill, bulk=bulk)
    finally:
        memories[store.account] = memory


async def _plan_group(group: list[Request], plan: Plan) -> list[tuple[Any, int] | Exception]:
    if len(group) > 1 or group[0].links or group[0].folders or group[0].messages:
        await asyncio.gather(
            preload(
                plan,
                messages=[number for request in group for number in request.messages],
                links=[link for request in group for link in request.links],
            ),
            plan.collections(number for request in group for number in request.folders),
            plan.rows(RECEIPTS, [request.once.row_key for request in group if request.once]),
        )
    outcomes: list[tuple[Any, int] | Exception] = []
    for plan.place, request in enumerate(group):
        try:
            with plan.all_or_nothing():
                if request.once:
                    outcomes.append(await run_once(plan, request.once, request.operation))
                else:
                    outcomes.append((await request.operation(plan), plan.seq))
        except StoreError:
            raise
        except Exception as error:
            outcomes.append(error)
    return outcomes


def _answer(request: Request, outcome: tuple[Any, Head, Committed[Any]] | Exception) -> None:
    if request.answer.done():  # its caller has given up
        return
    if isinstance(outcome, Exception):
        request.answer.set_exception(outcome)
    else:
        request.answer.set_result(outcome)


async def _rebalance(store: AccountStore, done: Committed[Any]) -> None:
    """Splits and rewrites what a commit left unbalanced. If that fails, the next one tries."""
    views = done.unbalanced
    with suppress(MailstoreError):
        while views:
            views = (await _commit_plan(store, partial(rebalance, views=views), bulk=True)).result
