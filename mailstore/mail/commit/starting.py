"""The head from which a plan starts.

A worker that is alone in writing to an account starts from the head that it last made, unread.
If that was wrong, the compare-and-set fails. That costs much more than a read, so the worker reads
the head if it has not just done so, or if it has lately met another writer.

A long plan would lose for ever to a stream of short ones. So a writer who has lost leaves a claim
in the head, and the others hold back until it has had its turn.
"""

import asyncio
import time

from mailstore.engines.port import Put, Write
from mailstore.mail.commit.memory import Memory
from mailstore.mail.model.values import Head
from mailstore.mail.storage import heads, redo
from mailstore.mail.storage.heads import HeadRow
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import CHANGES

_SHARED_SECONDS = 10


async def base_head(store: AccountStore, memory: Memory, own_claim: int) -> Head:
    """An applied head, perhaps not the latest. `memory` is left with its rows, or with none."""
    await heads.await_own_batch(store)
    known = memory.rows
    if known and time.monotonic() < memory.trusted_until and heads.is_remembered(store, known.head):
        return known.head
    first = await heads.read_head(store, with_redo=known is not None)
    head = await _turn(store, first, own_claim)
    now = time.monotonic()
    if first.priority_claim or (known and known.head != head):
        memory.shared_until = now + _SHARED_SECONDS
    memory.trusted_until = now + store.worker.tuning.trust if now > memory.shared_until else 0
    if known and known.head != head:
        if writes := _writes_between(known.head, head, first.redo):
            known.follow(head, writes)
        else:
            memory.rows = None
    return head


def _writes_between(old: Head, new: Head, encoded: bytes) -> list[Write] | None:
    """A plain read can pair a head with another commit's redo, whose log entry gives that away."""
    if (new.epoch, new.seq) != (old.epoch, old.seq + 1) or not encoded.startswith(redo.FORMAT):
        return None
    writes = redo.decode(encoded)
    logged = [w.rows[0][:2] for w in writes if isinstance(w, Put) and w.table is CHANGES]
    return writes if logged == [(new.seq, new.operation)] else None


async def _turn(store: AccountStore, first: HeadRow, own_claim: int) -> Head:
    """The head, once the writer who has a claim on it has had its turn, or seems to be dead."""
    reading = await heads.read_applied_head(store, first)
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
