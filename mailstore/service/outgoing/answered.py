"""Queueing a vacation reply in the commit of the delivery that it answers.

That commit also notes, among the account's receipts, that the sender has been answered. An
account's commits follow one another, so of any deliveries that race, one finds no such note.

A sender's note lasts for the interval. One more receipt lists the last day's replies. It bounds
their number, and shows a reply to the later deliveries of its own commit.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from msgspec import msgpack

from mailstore.engines.port import Put, Row
from mailstore.mail.commit.idempotency import TTL
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import short_hash
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.mail import RECEIPTS
from mailstore.service.outgoing import passing_on
from mailstore.service.outgoing.progress import Envelope
from mailstore.tasks.runner import Runner

# Apart from the sending limits, so that strangers cannot use those up by writing to an account.
MOST_PER_DAY = 500

_OF_THE_DAY = short_hash(b"vacation replies")

_Replies = list[tuple[bytes, int]]  # the key and the time of each


@dataclass(frozen=True, slots=True)
class Reply:
    recipient: str
    raw: bytes
    message_id: str
    key: bytes  # stands for the recipient and the response together
    interval: int  # seconds between two replies with that key


async def seems_due(store: AccountStore, key: bytes, interval: int) -> bool:
    """A forecast, which spares most repeats the work of a reply. The commit decides."""
    keys, now = [(key,), (_OF_THE_DAY,)], int(time.time())
    rows = await store.engine.get_many(RECEIPTS, store.account, keys, level=store.level)
    return _if_due(rows, key, interval, now) is not None


@asynccontextmanager
async def queueing(
    store: AccountStore, runner: Runner, reply: Reply | None
) -> AsyncIterator[Callable[[Plan], Awaitable[None]]]:
    """Goes around the delivery's commit, and gives the step that its operation must await."""
    if reply is None:
        yield _nothing
        return
    # It has no subject, since the task outlasts the erasing of the message that it answers.
    envelope = Envelope(
        "", (reply.recipient,), len(reply.raw), "", reply.message_id, is_auto_reply=True
    )
    async with passing_on.queueing(store, runner, envelope, reply.raw) as queue:

        async def queue_if_due(plan: Plan) -> None:
            if await _note(plan, reply):
                await queue(plan)

        yield queue_if_due


async def _nothing(plan: Plan) -> None:
    return


async def _note(plan: Plan, reply: Reply) -> bool:
    rows = await plan.rows(RECEIPTS, [(reply.key,), (_OF_THE_DAY,)])
    of_the_day = _if_due(rows.values(), reply.key, reply.interval, plan.now)
    if of_the_day is None:
        return False
    this = (reply.key, plan.now)
    plan.put(RECEIPTS, (_OF_THE_DAY, b"", plan.seq, msgpack.encode([*of_the_day, this])), ttl=TTL)
    if reply.interval:
        note = (reply.key, b"", plan.seq, msgpack.encode([this]))
        plan.write(Put(RECEIPTS, [note], ttl=reply.interval))
    return True


def _if_due(rows: Iterable[Row], key: bytes, interval: int, now: int) -> _Replies | None:
    """The last day's replies, unless they or the sender's note forbid another."""
    noted = {row[0]: msgpack.decode(row[-1], type=_Replies) for row in rows}
    of_the_day = [(whose, at) for whose, at in noted.get(_OF_THE_DAY, []) if now < at + TTL]
    times = [at for whose, at in (*of_the_day, *noted.get(key, [])) if whose == key]
    is_too_soon = interval and any(now < at + interval for at in times)
    return None if is_too_soon or len(of_the_day) >= MOST_PER_DAY else of_the_day
