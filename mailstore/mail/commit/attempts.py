"""Planning and committing until no other worker gets in first."""

import asyncio
import random
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, product
from typing import Generic, TypeVar

from msgspec.structs import replace

from mailstore.engines.port import Put, Write
from mailstore.errors import StoreError, Unavailable
from mailstore.mail.commit.difference import Difference, difference
from mailstore.mail.commit.memory import REMEMBERED, KnownRows, Memory
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.starting import base_head
from mailstore.mail.commit.waking import wake
from mailstore.mail.model.values import ChangeSet, Head
from mailstore.mail.storage import bodies, heads, rows
from mailstore.mail.storage.redo import PlanTooLarge
from mailstore.mail.storage.worker import AccountStore
from mailstore.metrics import COMMIT_RETRIES, COMMITS
from mailstore.schema.tables.mail import CHANGES, COLLECTION_INDEX, RECEIPTS, RULERS, THREAD_LINKS

T = TypeVar("T")

CHANGES_TTL = 30 * 24 * 3600
GIVE_UP_SECONDS = 30
# Whoever reads these looks at the head too, and so waits for a batch that is on its way.
_READ_WITH_THE_HEAD = REMEMBERED | {CHANGES, COLLECTION_INDEX, RECEIPTS, RULERS, THREAD_LINKS}
_MAX_BATCHES_BEHIND = 256  # of a worker; past that, answers wait for their batches


@dataclass(frozen=True)
class Committed(Generic[T]):
    result: T
    head: Head
    unbalanced: set[int]
    writes: Sequence[Write]


async def commit_plan(
    store: AccountStore, memory: Memory, fill: Callable[[Plan], Awaitable[T]], *, bulk: bool
) -> Committed[T]:
    """One at a time for an account. A `bulk` plan reads all that it uses, as a repair must."""
    deadline, own_claim = time.monotonic() + GIVE_UP_SECONDS, 0
    try:
        for losses in count(1):
            if bulk:
                memory.trusted_until = 0
            if done := await _attempt(store, memory, fill, own_claim, bulk=bulk):
                return done
            memory.trusted_until = 0
            COMMIT_RETRIES.inc()
            if time.monotonic() > deadline:
                break
            if bulk or losses > 1:
                own_claim = own_claim or secrets.randbits(62) + 1
                await heads.claim_priority(store, own_claim)
            await asyncio.sleep(random.uniform(0, 0.004))
    except BaseException:
        memory.trusted_until = 0
        raise
    finally:
        if own_claim:
            await heads.claim_priority(store, 0)
    raise Unavailable("Too many others are changing this mailbox.")


def log_entry(seq: int, operation: bytes, change: ChangeSet) -> Put:
    return Put(CHANGES, [(seq, operation, rows.pack(change))], ttl=CHANGES_TTL)


async def _attempt(
    store: AccountStore,
    memory: Memory,
    fill: Callable[[Plan], Awaitable[T]],
    own_claim: int,
    *,
    bulk: bool,
) -> Committed[T] | None:
    """None if the plan was made from a state that has passed."""
    base = await base_head(store, memory, own_claim)
    known = None if bulk else memory.rows or KnownRows(base)
    plan = Plan(store, base, known)
    try:
        result = await fill(plan)
        made = await difference(plan)
        made.writes.extend(await wake(plan, made.change))
    except StoreError:
        raise
    except Exception:  # rows of two states need not make sense together
        if await _stands(plan):
            raise
        return None
    if not made.writes and plan.head == base:
        head = base if await _stands(plan) else None
    else:
        head = await _commit(plan, made, bulk=bulk)
    if head is None:
        return None
    if known := None if head.removed else known or memory.rows:
        known.learn(plan.fetched)
        known.follow(head, made.writes)
    memory.rows = known
    return Committed(result, head, made.unbalanced, made.writes)


async def _stands(plan: Plan) -> bool:
    """For an answer that no compare-and-set bears out."""
    return (await heads.read_head(plan.store)).head.state == plan.base.state


async def _commit(plan: Plan, made: Difference, *, bulk: bool) -> Head | None:
    store, worker = plan.store, plan.store.worker
    head = replace(
        plan.head,
        seq=plan.seq,
        # Following the clock lets Cassandra purge tombstones; the maximum keeps commits in order.
        stamp=max(time.time_ns() // 1000, plan.base.stamp + 1),
        operation=secrets.token_bytes(16),
        rulers_seq=plan.seq if plan.changed_rulers else plan.base.rulers_seq,
    )
    made.writes.append(log_entry(head.seq, head.operation, made.change))
    rulers = {**plan.inherited_rulers, **plan.own_rulers, **plan.changed_rulers}
    try:
        if not await heads.advance(store, plan.base, head, made.writes):
            return None
    except PlanTooLarge:
        if await _stands(plan):
            raise
        return None
    finishing = heads.finish(store, head, made.writes, rulers)
    if bulk or not _may_answer_early(plan, made.writes):
        with suppress(StoreError):  # the commit stands all the same: the next reader finishes it
            await asyncio.shield(finishing)
    plan.is_committed = True
    COMMITS.inc()
    if plan.dropped:
        worker.spawn(bodies.discard(store, plan.dropped))
    for listener in worker.listeners:
        listener(plan.account, head, made.change)
    for start, task in product(worker.task_starters, plan.tasks):
        start(plan.account, task)
    return head


def _may_answer_early(plan: Plan, writes: Sequence[Write]) -> bool:
    return (
        not plan.dropped
        and len(plan.store.worker.finishing) <= _MAX_BATCHES_BEHIND
        and all(write.table in _READ_WITH_THE_HEAD for write in writes)
    )
