"""Planning and committing until no other worker gets in first.

A long plan would lose for ever to a stream of short ones. So a writer who has lost leaves a claim
in the head, and the others hold back until it has had its turn.
"""

import asyncio
import random
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Generic, TypeVar

from msgspec.structs import replace

from mailstore.engines.port import Put, Write
from mailstore.errors import Unavailable
from mailstore.mail.commit.difference import Difference, difference
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.waking import wake
from mailstore.mail.model.values import ChangeSet, Head
from mailstore.mail.storage import bodies, heads, rows
from mailstore.mail.storage.worker import AccountStore
from mailstore.metrics import COMMIT_RETRIES, COMMITS
from mailstore.schema.tables.mail import CHANGES

T = TypeVar("T")

CHANGES_TTL = 30 * 24 * 3600
_GIVE_UP_SECONDS = 30


@dataclass(frozen=True)
class Committed(Generic[T]):
    result: T
    head: Head
    unbalanced: set[int]
    writes: Sequence[Write]


async def commit_plan(
    store: AccountStore, fill: Callable[[Plan], Awaitable[T]], *, bulk: bool
) -> Committed[T]:
    deadline, own_claim = time.monotonic() + _GIVE_UP_SECONDS, 0
    try:
        for losses in count(1):
            plan = Plan(store, await _turn(store, own_claim))
            result = await fill(plan)
            made = await difference(plan)
            made.writes.extend(await wake(plan, made.change))
            if head := await _conclude(plan, made):
                return Committed(result, head, made.unbalanced, made.writes)
            COMMIT_RETRIES.inc()
            if time.monotonic() > deadline:
                break
            if bulk or losses > 1:
                own_claim = own_claim or secrets.randbits(62) + 1
                await heads.claim_priority(store, own_claim)
            await asyncio.sleep(random.uniform(0, 0.004))
    finally:
        if own_claim:
            await heads.claim_priority(store, 0)
    raise Unavailable("Too many others are changing this mailbox.")


def log_entry(seq: int, operation: bytes, change: ChangeSet) -> Put:
    return Put(CHANGES, [(seq, operation, rows.pack(change))], ttl=CHANGES_TTL)


async def _turn(store: AccountStore, own_claim: int) -> Head:
    """The head, once the writer who has a claim on it has had its turn, or seems to be dead."""
    reading = await heads.read_applied_head(store)
    awaited = reading.priority_claim
    if awaited in (0, own_claim):
        return reading.head
    for pause in heads.pauses(store.worker.tuning.patience):
        await asyncio.sleep(pause)
        reading = await heads.read_applied_head(store)
        if reading.priority_claim != awaited:
            return reading.head
    await heads.claim_priority(store, own_claim)
    return reading.head


async def _conclude(plan: Plan, made: Difference) -> Head | None:
    """The head that holds the plan, or None if the plan was made from a state that has passed."""
    store, worker = plan.store, plan.store.worker
    if not made.writes and plan.head == plan.base:
        later = await heads.read_head(store)
        return plan.base if later.head.state == plan.base.state else None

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
    if not await heads.advance(store, plan.base, head, made.writes, rulers):
        return None
    plan.is_committed = True
    COMMITS.inc()
    if plan.dropped:
        worker.spawn(bodies.discard(store, plan.dropped))
    for listener in worker.listeners:
        listener(plan.account, head, made.change)
    for start, task in product(worker.task_starters, plan.tasks):
        start(plan.account, task)
    return head
