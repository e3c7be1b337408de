"""Committing a write, or deferring it if its level allows that and no quorum answers."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from typing import Any, TypeVar

from msgspec import structs

from mailstore.engines.port import Put
from mailstore.errors import BlobsUnavailable, Conflict, NotFound, OutcomeUnknown, StoreError
from mailstore.mail.commit import idempotency
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.edits import BatchOutcome, Edit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import Head, MessageRecord, MessageState
from mailstore.mail.storage import bodies, heads, levels
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.schema.tables.deferred import PARKED_KEYS
from mailstore.service.deferred import notes, rows
from mailstore.service.deferred.rows import DeferredWrite
from mailstore.service.deferred.writes import (
    Deferrable,
    DeferredAddition,
    DeferredBatch,
    DeferredChange,
)

T = TypeVar("T")

TaskId = str  # what is given in place of a result, for a write that was deferred


async def add(
    store: AccountStore,
    prepared: PreparedMessage,
    state: MessageState,
    once: IdempotencyKey | None,
    *,
    gives_record: bool = True,
    is_checked: bool = False,
    is_delivery: bool = True,
) -> tuple[MessageRecord | None, Head] | TaskId:
    """Adds mail that has just come in."""
    write = DeferredAddition(
        state, prepared.received_at, gives_record, is_checked=is_checked, is_delivery=is_delivery
    )
    return await _accept(store, write, once, partial(write.commit, store, prepared), prepared)


async def delivery(
    store: AccountStore,
    write: DeferredAddition,
    prepared: PreparedMessage,
    once: IdempotencyKey,
    attempt: Callable[[str | None], Awaitable[None]],
) -> TaskId | None:
    """`attempt` makes the commit, in which it notes as done the operation that it is given."""
    return await _accept(store, write, once, lambda _, operation: attempt(operation), prepared)


async def change(
    store: AccountStore, write: DeferredChange, once: IdempotencyKey | None
) -> tuple[MessageRecord, Head] | TaskId:
    return await _accept(store, write, once, lambda once, _: write.commit(store, once))


async def batch(
    store: AccountStore, write: DeferredBatch, once: IdempotencyKey | None
) -> tuple[BatchOutcome, Head] | TaskId:
    if write.edit is None:
        return await write.commit(store, once)
    return await _accept(store, write, once, lambda once, _: write.commit(store, once))


async def _accept(
    store: AccountStore,
    write: Deferrable,
    once: IdempotencyKey | None,
    attempt: Callable[[IdempotencyKey | None, str | None], Awaitable[T]],
    prepared: PreparedMessage | None = None,
) -> T | TaskId:
    if store.defers_at is None:
        return await attempt(once, None)
    operation = rows.new_operation()
    once = once or IdempotencyKey(f"parked:{operation}", b"", Any)
    try:
        return await attempt(once, operation)
    except BlobsUnavailable:  # the write would hold up the account's later ones
        raise
    except StoreError as error:
        first = error
    survivors = levels.to_read(store.worker, store.account, store.defers_at)
    try:
        return await _defer(survivors, write, once, operation, prepared)
    except StoreError:
        if isinstance(first, OutcomeUnknown):  # which must never become `Unavailable`
            raise first from None
        raise


async def _defer(
    store: AccountStore,
    write: Deferrable,
    once: IdempotencyKey,
    operation: str,
    prepared: PreparedMessage | None,
) -> TaskId:
    engine, account, level, now = store.engine, store.account, store.level, time.time()
    request = blake2b(once.request, digest_size=16).digest()
    row_key = _row_key(write, once)
    if earlier := await engine.get(PARKED_KEYS, account, row_key, level=level):
        _, earlier_request, id = earlier
        if earlier_request != request:
            raise Conflict("That Idempotency-Key was used for another request.")
    else:
        await _refuse_nonsense(store, write)
        if prepared:
            (body,) = await bodies.save(store, [prepared])
            write = structs.replace(write, body=body, size=prepared.size)
        id = await rows.next_id(store, operation, now)
        deferred = rows.put_deferred(DeferredWrite(id, once.key, once.request, write))
        key = Put(PARKED_KEYS, [(*row_key, request, id)], ttl=idempotency.TTL)
        await engine.write(account, [deferred, key], level=level)
    try:
        await notes.note(engine, account, id, int(now), level)
    except StoreError as error:
        raise OutcomeUnknown(str(error)) from error
    return TaskId(id)


def _row_key(write: Deferrable, once: IdempotencyKey) -> tuple[bytes]:
    """Mail waits once for each of the account's addresses, which its filters may tell apart."""
    if isinstance(write, DeferredAddition) and write.unfiltered:
        address = write.unfiltered.recipient.lower()
        return IdempotencyKey(f"{once.key}:{address!a}", once.request).row_key
    return once.row_key


async def _refuse_nonsense(store: AccountStore, write: Deferrable) -> None:
    plan = Plan(store, await heads.current(store))
    edit = Edit(folder=write.state.folder) if isinstance(write, DeferredAddition) else write.edit
    with suppress(NotFound):  # it may only be missing from these replicas
        await messages.validate(plan, edit or Edit())
