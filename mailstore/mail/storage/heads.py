"""The commit protocol.

1. Read or recall the head (`starting`). If `finished < seq`, finish that commit first.
2. Read or recall what the change needs, and plan (`plan`, `difference`).
3. Compare-and-set the head to `seq + 1`, with the plan as `redo`. This is the commit point, so the
   answer need wait no longer.
4. Send the plan as one batch at the head's `stamp`.
5. Set `finished = seq`, at that stamp too. In the batch, the mark could be seen before the rows.

Step 3 overwrites `redo`, so it starts only from a head whose batch a quorum is known to have.
Steps 4 and 5 can be repeated by anyone at any time, because they carry the old stamp. The
embedded store does them in the transaction of step 3, so that a full disk refuses a commit whole.
"""

import asyncio
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict, replace

from mailstore.engines.port import Level, Put, Rest, Row, Value, Write
from mailstore.errors import NotFound, OutcomeUnknown, StoreError, Unavailable
from mailstore.mail.model.rulers import Ruler
from mailstore.mail.model.values import Head
from mailstore.mail.storage import redo
from mailstore.mail.storage.worker import AccountStore, Finishing
from mailstore.retrying import Backoff
from mailstore.schema.tables.mail import CHANGES, HEADS

# Read repair copies only the columns that a read selects. Every plain read therefore selects all
# of these, and `redo` is replayed only if read beside them, at SERIAL.
_FIELDS = Head.__struct_fields__
_COLUMNS = (*_FIELDS, "finished", "wanted")
_WITH_REDO = (*_COLUMNS, "redo")
# A server of format 1 takes a head with these for an unfinished commit that it cannot read. It then
# refuses to serve the account, and tells mail servers to try later.
SHUT_OUT: dict[str, Value] = {"applied": -1, "redo": redo.encode([], 0)}
_UNBORN = Head(epoch="0")  # stands for a head that only other replicas may have


class HeadRow(NamedTuple):
    head: Head
    is_applied: bool
    priority_claim: int  # the claim of a writer who keeps losing, or 0
    applied: int = 0
    redo: bytes = b""  # if it was asked for


async def read_head(store: AccountStore, *, with_redo: bool = False) -> HeadRow:
    """The head as it is, applied or not. An account's first head is made here."""
    engine, account = store.engine, store.account
    columns = _WITH_REDO if with_redo else _COLUMNS
    row = await engine.get(HEADS, account, level=store.level, columns=columns)
    if row is None:
        if store.may_be_stale:
            return HeadRow(_UNBORN, True, 0)
        now = int(time.time())
        head = Head(epoch=secrets.token_hex(4), first_uid_validity=now, last_uid_validity=now)
        first = asdict(head) | SHUT_OUT
        with suppress(OutcomeUnknown):
            await engine.compare_and_set(
                HEADS, account, expected=None, values=first, level=store.level
            )
        row = await engine.get(HEADS, account, level=Level.SERIAL, columns=_COLUMNS)
        if row is None:
            raise Unavailable("The store did not answer in time.")
    return _head_row(row)


async def read_applied_head(store: AccountStore, reading: HeadRow | None = None) -> HeadRow:
    """A head whose commit is applied, and no older than `reading` or this call.

    Below a quorum, no other worker's commit is awaited or finished: the state is the last one
    known to be applied.
    """
    if reading is None:
        await await_own_batch(store)
        reading = await read_head(store)
    if reading.head.format != store.format:
        raise Unavailable("This account is stored in another format. Run `mailstore migrate`.")
    if not reading.is_applied and not is_remembered(store, reading.head):
        if store.may_be_stale:
            reading = reading._replace(head=replace(reading.head, seq=reading.applied))
        else:
            reading = await _await_applied(store, reading)
    if reading.head.removed:
        raise NotFound("The account was removed.")
    return reading


async def current(store: AccountStore) -> Head:
    return (await read_applied_head(store)).head


async def await_own_batch(store: AccountStore) -> None:
    """Gives a commit that this worker has answered a moment to be applied, to save a read."""
    own = store.worker.finishing.get(store.account)
    if own and not own.batch_ended.is_set():
        with suppress(TimeoutError):
            async with asyncio.timeout(store.worker.tuning.patience):
                await own.batch_ended.wait()


def is_remembered(store: AccountStore, head: Head) -> bool:
    """Whether this worker knows its batch to be applied, which it can before the mark says so."""
    known = store.worker.recall(store.account)
    return known is not None and known.head == head


def pauses(seconds: float) -> Iterator[float]:
    """Growing pauses between looks at the head, for `seconds` in all."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * 1.5, 0.025)


async def advance(store: AccountStore, base: Head, head: Head, writes: Sequence[Write]) -> bool:
    """Step 3. False means that another commit took this `seq`."""
    values = asdict(head) | {"redo": redo.encode(writes, store.worker.tuning.max_writes)}
    rest = Rest(head.stamp, writes, _mark(head)) if store.engine.replicas.is_embedded else None
    return await _decide(store, base, head, values, rest)


def finish(
    store: AccountStore, head: Head, writes: Sequence[Write], rulers: Mapping[int, Ruler]
) -> asyncio.Task[None]:
    """Begins steps 4 and 5, which leave `rulers` true, unless this worker is at them already."""
    worker, account = store.worker, store.account
    if (own := worker.finishing.get(account)) and own.head == head:
        return own.task
    batch_ended = asyncio.Event()

    async def run() -> None:
        try:
            await store.engine.apply(account, head.stamp, writes, level=Level.QUORUM)
            worker.remember(account, head, rulers)
            batch_ended.set()
            await store.engine.write(account, [_mark(head)], level=Level.QUORUM, stamp=head.stamp)
        finally:
            batch_ended.set()
            if worker.finishing.get(account) is finishing:
                del worker.finishing[account]

    finishing = worker.finishing[account] = Finishing(head, batch_ended, worker.spawn(run()))
    return finishing.task


async def await_replicas(store: AccountStore, head: Head, writes: Sequence[Write]) -> None:
    """Waits until a commit that stands is on as many replicas as a level above a quorum asks."""
    try:
        await send(store, head, writes, store.level)
        await read_head(store)  # read repair copies the head to those that lack it
    except StoreError as error:
        raise OutcomeUnknown(
            f"A quorum has the change, but the level '{store.level}' was not reached. {error}"
        ) from error


async def claim_priority(store: AccountStore, priority_claim: int) -> None:
    """Asks other writers to hold back, or with 0 lets them go. Only fairness depends on it."""
    with suppress(StoreError):
        put = Put(HEADS, [(priority_claim,)], ("wanted",))
        await store.engine.write(store.account, [put], level=store.level)


def _head_row(row: Row) -> HeadRow:
    values = dict(zip(_FIELDS, row, strict=False))
    for name in ("filters_revision", "webhook_events"):  # format 1 wrote neither
        values[name] = values[name] or 0
    values["recounts"] = values["recounts"] or b""
    head = Head(**values)
    applied, priority_claim = row[len(_FIELDS) : len(_COLUMNS)]
    encoded = b"".join(filter(None, row[len(_COLUMNS) :]))
    return HeadRow(head, (applied or 0) >= head.seq, priority_claim or 0, applied or 0, encoded)


async def _await_applied(store: AccountStore, reading: HeadRow) -> HeadRow:
    """Gives a commit's own writer a moment to finish it, and otherwise finishes it here."""
    worker, head = store.worker, reading.head
    age = max(time.time() - head.stamp / 1e6, 0)
    try:
        for pause in pauses(worker.tuning.patience - age):
            if (own := worker.finishing.get(store.account)) and own.head == head:
                await asyncio.shield(own.task)
                return reading._replace(is_applied=True)
            await asyncio.sleep(pause)
            later = await read_head(store)
            if later.is_applied:
                return later
            if later.head.seq > head.seq:  # which could not begin before ours was applied
                return later._replace(head=head, is_applied=True)
        row = await store.engine.get(HEADS, store.account, level=Level.SERIAL, columns=_WITH_REDO)
        assert row is not None  # a head is never deleted
        reading = _head_row(row)
        if not reading.is_applied:
            await asyncio.shield(finish(store, reading.head, redo.decode(reading.redo), {}))
    except OutcomeUnknown as error:  # of someone else's commit: the caller has changed nothing
        raise Unavailable(str(error)) from error
    return reading._replace(is_applied=True)


async def send(store: AccountStore, head: Head, writes: Sequence[Write], level: Level) -> None:
    await store.engine.apply(store.account, head.stamp, writes, level=level)
    await store.engine.write(store.account, [_mark(head)], level=level, stamp=head.stamp)


def _mark(head: Head) -> Put:
    return Put(HEADS, [(head.seq,)], ("finished",))


async def _decide(
    store: AccountStore, base: Head, head: Head, values: dict[str, Value], rest: Rest | None
) -> bool:
    """Step 3. Once the head may have moved, no failure is reported as `Unavailable`."""
    expected: dict[str, Value] = {"seq": base.seq, "epoch": base.epoch}
    may_have_moved, backoff = False, Backoff()
    while True:
        try:
            won = await store.engine.compare_and_set(
                HEADS,
                store.account,
                expected=expected,
                values=values,
                level=store.level,
                rest=rest,
            )
        except StoreError as error:
            if isinstance(error, Unavailable) and not may_have_moved:
                raise
        else:
            # A refusal may be the answer to a second sending of our own success.
            with suppress(StoreError):
                return won or await _winner(store, head.seq) == head.operation
        may_have_moved = True
        if (pause := backoff.undecided()) is None:
            break
        await asyncio.sleep(pause)
    raise OutcomeUnknown("The store did not confirm the change. Repeat it with the same key.")


async def _winner(store: AccountStore, seq: int) -> bytes | None:
    """The operation that became commit `seq`."""
    engine, account = store.engine, store.account
    row = await engine.get(HEADS, account, level=Level.SERIAL, columns=_COLUMNS)
    if row and (head := _head_row(row).head).seq == seq:
        return head.operation
    row = await engine.get(CHANGES, account, (seq,), level=store.level, columns=("operation",))
    return row[0] if row else None
