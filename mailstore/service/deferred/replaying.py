"""Finding deferred writes, and committing them in order.

A write may be on one replica alone, which a quorum can leave out. So everything is looked for at
`all`. While that cannot be had a quorum is asked, and the same notes are read at `all` later.
"""

import asyncio
import logging
import random
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from mailstore.engines.port import Delete, Engine, Key, Level, Put, Row, Share
from mailstore.errors import (
    Conflict,
    InvalidRequest,
    MailstoreError,
    NotFound,
    StoreError,
    TooLarge,
    TryLater,
    Unavailable,
)
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import BatchOutcome
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import prepare_raw
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.offloading import offload
from mailstore.pooling import each_of
from mailstore.schema.tables.deferred import PARKED_OUTCOMES, PARKED_WRITES
from mailstore.schema.tables.tasks import TASK_CLOCKS
from mailstore.service.deferred import deliveries, notes, rows
from mailstore.service.deferred.rows import DeferredWrite
from mailstore.service.deferred.writes import OUTCOME_TTL, DeferredAddition, DeferredBatch
from mailstore.tasks.periodic import NOTHING_DUE, PeriodicJob

log = logging.getLogger(__name__)

PAUSE = 3.0  # seconds between looks at the notes
SKEW = 300  # seconds by which the clock of whoever defers may differ from ours
AT_ONCE = 8  # accounts

_LEVELS = (Level.ALL, Level.QUORUM)
_CLOCK = "replayed"  # every note before this moment has been seen at `all`, and replayed
_CLOCK_STEP = 60


async def watch(worker: Worker) -> None:
    """Runs until it is cancelled. With one replica, nothing is ever deferred."""
    if worker.engine.replicas.total <= 1:
        return
    recorded = await _read_replayed(worker.engine)
    since = dict.fromkeys(_LEVELS, recorded)
    handled: dict[Level, set[str]] = {level: set() for level in _LEVELS}
    while True:
        for best, level in enumerate(_LEVELS):
            now = int(time.time())
            with suppress(TryLater):
                found = await notes.between(worker.engine, since[level], now + SKEW, level)
                await _replay_all(
                    worker, {found[id] for id in found.keys() - handled[level]}, level
                )
                for met in _LEVELS[best:]:
                    since[met], handled[met] = now - SKEW, set(found)
                break
        if since[Level.ALL] >= recorded + _CLOCK_STEP:
            recorded = since[Level.ALL]
            await _write_replayed(worker.engine, recorded)
        await asyncio.sleep(PAUSE)


def periodic_job(worker: Worker) -> PeriodicJob:
    """For the hourly sweep, which finds the writes whose notes are lost or have expired."""

    async def run(account: str) -> float:
        await replay_reachable(worker, account)
        return NOTHING_DUE

    async def find(share: Share) -> set[str]:
        try:
            return await _accounts_with_writes(worker.engine, share, Level.ALL)
        except StoreError:
            return await _accounts_with_writes(worker.engine, share, Level.QUORUM)

    return PeriodicJob("deferred writes", run, find=find)


async def replay_reachable(worker: Worker, account: str) -> None:
    """Commits the writes of all replicas, or failing that those of a quorum."""
    try:
        await replay(worker, account, Level.ALL)
    except StoreError:
        await replay(worker, account, Level.QUORUM)


async def replay(worker: Worker, account: str, level: Level) -> None:
    """Commits the writes that can be seen at `level`. Others may be doing the same."""
    store = AccountStore(worker, account)  # with no quota: this mail has been accepted
    async for page in rows.pages(store, level):
        keys = [(deferred.operation,) for deferred in page]
        ended, _ = await read(store, partial(_outcomes, keys))
        errors = {
            deferred.operation: await _attempt(store, deferred, level)
            for deferred in page
            if (deferred.operation,) not in ended
        }
        await commit(store, partial(_record, errors))
        done = Delete(PARKED_WRITES, [(deferred.id,) for deferred in page])
        await worker.engine.write(account, [done], level=Level.QUORUM)
        await bodies.discard(store, rows.bodies_of(page))


async def _accounts_with_writes(engine: Engine, share: Share, level: Level) -> set[str]:
    """It selects whole rows, because read repair copies only what a read selects."""
    return {account async for account, _ in engine.scan(PARKED_WRITES, level=level, share=share)}


async def _read_replayed(engine: Engine) -> int:
    """Where a worker that has just started begins to read the notes."""
    now, row = int(time.time()), None
    with suppress(StoreError):
        row = await engine.get(TASK_CLOCKS, _CLOCK, level=Level.QUORUM)
    return min(max(row[0] if row else 0, now - notes.KEPT), now - SKEW)


async def _write_replayed(engine: Engine, moment: int) -> None:
    with suppress(StoreError):  # the next worker to start reads more notes than it need
        await engine.write(_CLOCK, [Put(TASK_CLOCKS, [(moment,)])], level=Level.QUORUM)


async def _replay_all(worker: Worker, accounts: set[str], level: Level) -> None:
    """One account's trouble holds up no other. Each worker takes them in an order of its own."""
    unfinished: list[TryLater] = []

    async def replay_one(account: str) -> None:
        try:
            await replay(worker, account, level)
        except TryLater as error:
            unfinished.append(error)
        except NotFound:  # the account was removed
            pass
        except Exception:
            log.exception("The deferred writes of account %s are left to the sweep", account)

    await each_of(random.sample(list(accounts), len(accounts)), replay_one, AT_ONCE)
    if unfinished:
        raise unfinished[0]


async def _attempt(store: AccountStore, deferred: DeferredWrite, level: Level) -> str:
    """Gives the reason if the write is refused for good."""
    write = deferred.write
    try:
        if isinstance(write, DeferredAddition):
            async with store.worker.budget.for_mail(store.account, write.size):
                await _add(store, deferred, write, level)
        else:
            result = BatchOutcome if isinstance(write, DeferredBatch) else Any
            await write.commit(store, IdempotencyKey(deferred.key, deferred.request, result))
    except TryLater as error:
        # A batch that is part done says so whatever stopped it, and a refusal would stop it again.
        if not isinstance(error.__cause__, InvalidRequest | NotFound | TooLarge):
            raise
        return str(error)
    except MailstoreError as error:
        return str(error)
    return ""


async def _add(
    store: AccountStore, deferred: DeferredWrite, write: DeferredAddition, level: Level
) -> None:
    """The body is stored again, at a quorum: the deferred one may have a single copy."""
    assert write.body is not None
    (raw,) = await bodies.load_many(replace(store, level=level), [write.body])
    if raw is None:
        if level is Level.ALL:
            raise NotFound("The message was lost with the replicas that took it.")
        raise Unavailable("A deferred message is on a replica that is away.")
    if await deliveries.needs_filtering(store, write):
        return await deliveries.hand_over(store, write, raw, deferred.operation)
    prepared = await offload(
        store.account, len(raw), partial(prepare_raw, raw, received_at=write.received_at)
    )
    try:
        await write.commit(
            store, prepared, IdempotencyKey(deferred.key, deferred.request, Any), deferred.operation
        )
    except Conflict:  # its key had been used before, which could not be told when it was accepted
        once = IdempotencyKey(f"parked:{deferred.operation}", b"", Any)
        await write.commit(store, prepared, once, deferred.operation)


async def _outcomes(keys: Sequence[Key], snapshot: Snapshot) -> dict[Key, Row]:
    return await snapshot.rows(PARKED_OUTCOMES, keys)


async def _record(errors: dict[str, str], plan: Plan) -> None:
    """The first word stands: a worker that came second may have found the body discarded."""
    ended = await _outcomes([(operation,) for operation in errors], plan)
    for operation, error in errors.items():
        if (operation,) not in ended:
            plan.put(PARKED_OUTCOMES, (operation, error), ttl=OUTCOME_TTL)
