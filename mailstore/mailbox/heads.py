"""The commit protocol.

1. Read the head. If `applied < seq`, finish that commit first.
2. Read what the change needs, and plan (`plan`, `difference`).
3. Compare-and-set the head to `seq + 1`, with the plan as `redo`. This is the commit point.
4. Send the plan as one batch at the head's `stamp`.
5. Set `applied = seq`, at that stamp too.

Steps 4 and 5 can be repeated by anyone at any time, because they carry the old stamp. The
embedded store does them in the transaction of step 3, so that a full disk refuses a commit whole.
"""

import asyncio
import random
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict, replace

from mailstore.engines.port import Level, Put, Rest, Row, Value, Write
from mailstore.errors import NotFound, OutcomeUnknown, StoreError, Unavailable
from mailstore.mailbox import redo
from mailstore.mailbox.model import Head
from mailstore.mailbox.rulers import Ruler
from mailstore.mailbox.worker import Mailbox
from mailstore.schema.tables.mailbox import CHANGES, HEADS

# Read repair copies only the columns that a read selects. Every plain read therefore selects all
# of these, and `redo` is trusted only beside them, at SERIAL.
_FIELDS = Head.__struct_fields__
_COLUMNS = (*_FIELDS, "applied", "wanted")
_TRIES = 3
# A rival can leave a try undecided within milliseconds, so quick failures earn more tries.
_QUICK_TRIES = 10
_QUICK_SECONDS = 2
_UNBORN = Head(epoch="0")  # stands for a head that only other replicas may have


class Reading(NamedTuple):
    head: Head
    is_applied: bool
    wanted: int  # the claim of a writer who keeps losing, or 0
    applied: int = 0


async def glance(mailbox: Mailbox) -> Reading:
    """The head as it is, applied or not. An account's first head is made here."""
    engine, account = mailbox.engine, mailbox.account
    row = await engine.get(HEADS, account, level=mailbox.level, columns=_COLUMNS)
    if row is None:
        if mailbox.may_be_stale:
            return Reading(_UNBORN, True, 0)
        first = asdict(Head(epoch=secrets.token_hex(4)))
        with suppress(OutcomeUnknown):
            await engine.compare_and_set(
                HEADS, account, expected=None, values=first, level=mailbox.level
            )
        row = await engine.get(HEADS, account, level=Level.SERIAL, columns=_COLUMNS)
        if row is None:
            raise Unavailable("The store did not answer in time.")
    return _reading(row)


async def settled(mailbox: Mailbox, reading: Reading | None = None) -> Reading:
    """A head whose commit is applied, and no older than `reading` or this call.

    Below a quorum, nothing is awaited or finished: the state is the last one known to be applied.
    """
    reading = reading or await glance(mailbox)
    if not reading.is_applied:
        if mailbox.may_be_stale:
            reading = reading._replace(head=replace(reading.head, seq=reading.applied))
        else:
            reading = await _await_applied(mailbox, reading)
    if reading.head.removed:
        raise NotFound("The account was removed.")
    return reading


async def current(mailbox: Mailbox) -> Head:
    return (await settled(mailbox)).head


def pauses(seconds: float) -> Iterator[float]:
    """Growing pauses between looks at the head, for `seconds` in all."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * 1.5, 0.025)


async def advance(
    mailbox: Mailbox, base: Head, head: Head, writes: Sequence[Write], rulers: Mapping[int, Ruler]
) -> bool:
    """Steps 3 to 5, which leave `rulers` true. False means that another commit took this `seq`."""
    values = asdict(head) | {"redo": redo.encode(writes, mailbox.worker.tuning.max_writes)}
    rest = Rest(head.stamp, writes, _mark(head)) if mailbox.engine.replicas.is_embedded else None
    if not await _decide(mailbox, base, head, values, rest):
        return False
    # The commit stands now, whatever happens to its batch: the next reader would finish it.
    with suppress(StoreError):
        await _finish(mailbox, head, writes, rulers)
    return True


async def spread(mailbox: Mailbox, head: Head, writes: Sequence[Write]) -> None:
    """Waits until a commit that stands is on as many replicas as a level above a quorum asks."""
    try:
        await _send(mailbox, head, writes, mailbox.level)
        await glance(mailbox)  # read repair copies the head to those that lack it
    except StoreError as error:
        raise OutcomeUnknown(
            f"A quorum has the change, but the level '{mailbox.level}' was not reached. {error}"
        ) from error


async def claim(mailbox: Mailbox, wanted: int) -> None:
    """Asks other writers to hold back, or with 0 lets them go. Only fairness depends on it."""
    with suppress(StoreError):
        put = Put(HEADS, [(wanted,)], ("wanted",))
        await mailbox.engine.write(mailbox.account, [put], level=mailbox.level)


def _reading(row: Row) -> Reading:
    head = Head(**dict(zip(_FIELDS, row, strict=False)))
    applied, wanted = row[len(_FIELDS) : len(_COLUMNS)]
    return Reading(head, (applied or 0) >= head.seq, wanted or 0, applied or 0)


async def _await_applied(mailbox: Mailbox, reading: Reading) -> Reading:
    """Gives a commit's own writer a moment to finish it, and otherwise finishes it here."""
    worker, head = mailbox.worker, reading.head
    age = max(time.time() - head.stamp / 1e6, 0)
    try:
        for pause in pauses(worker.tuning.patience - age):
            if own := worker.finishing.get((mailbox.account, head.seq)):
                await asyncio.shield(own)
                return reading._replace(is_applied=True)
            await asyncio.sleep(pause)
            later = await glance(mailbox)
            if later.is_applied:
                return later
            if later.head.seq > head.seq:  # which could not begin before ours was applied
                return later._replace(head=head, is_applied=True)
        row = await mailbox.engine.get(
            HEADS, mailbox.account, level=Level.SERIAL, columns=(*_COLUMNS, "redo")
        )
        assert row is not None  # a head is never deleted
        reading = _reading(row)
        if not reading.is_applied:
            await _finish(mailbox, reading.head, redo.decode(row[-1]), {})
    except OutcomeUnknown as error:  # of someone else's commit: the caller has changed nothing
        raise Unavailable(str(error)) from error
    return reading._replace(is_applied=True)


async def _finish(
    mailbox: Mailbox, head: Head, writes: Sequence[Write], rulers: Mapping[int, Ruler]
) -> None:
    """Steps 4 and 5, once in this worker however many wait for them."""
    worker, account = mailbox.worker, mailbox.account
    key = (account, head.seq)

    async def send() -> None:
        try:
            await _send(mailbox, head, writes, Level.QUORUM)
            worker.remember(account, head, rulers)
        finally:
            del worker.finishing[key]

    if key not in worker.finishing:
        worker.finishing[key] = worker.spawn(send())
    await asyncio.shield(worker.finishing[key])


async def _send(mailbox: Mailbox, head: Head, writes: Sequence[Write], level: Level) -> None:
    await mailbox.engine.apply(mailbox.account, head.stamp, writes, level=level)
    await mailbox.engine.write(mailbox.account, [_mark(head)], level=level, stamp=head.stamp)


def _mark(head: Head) -> Put:
    return Put(HEADS, [(head.seq,)], ("applied",))


async def _decide(
    mailbox: Mailbox, base: Head, head: Head, values: dict[str, Value], rest: Rest | None
) -> bool:
    """Step 3. Once the head may have moved, no failure is reported as `Unavailable`."""
    expected: dict[str, Value] = {"seq": base.seq, "epoch": base.epoch}
    may_have_moved, deadline = False, time.monotonic() + _QUICK_SECONDS
    for tries in range(_QUICK_TRIES):
        if tries >= _TRIES and time.monotonic() > deadline:
            break
        if tries:
            await asyncio.sleep(random.uniform(0, 0.005 * tries))
        try:
            won = await mailbox.engine.compare_and_set(
                HEADS,
                mailbox.account,
                expected=expected,
                values=values,
                level=mailbox.level,
                rest=rest,
            )
        except StoreError as error:
            if isinstance(error, Unavailable) and not may_have_moved:
                raise
            may_have_moved = True
            continue
        # A refusal may be the answer to a second sending of our own success.
        with suppress(StoreError):
            return won or await _winner(mailbox, head.seq) == head.operation
        may_have_moved = True
    raise OutcomeUnknown("The store did not confirm the change. Repeat it with the same key.")


async def _winner(mailbox: Mailbox, seq: int) -> bytes | None:
    """The operation that became commit `seq`."""
    engine, account = mailbox.engine, mailbox.account
    row = await engine.get(HEADS, account, level=Level.SERIAL, columns=_COLUMNS)
    if row and (head := _reading(row).head).seq == seq:
        return head.operation
    row = await engine.get(CHANGES, account, (seq,), level=mailbox.level, columns=("operation",))
    return row[0] if row else None
