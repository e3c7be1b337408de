"""Writes that happen once. The commit that makes one also stores its result, for a day."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec import msgpack

from mailstore.engines.port import Row
from mailstore.errors import Conflict, NotFound
from mailstore.mail.commit.plan import Plan
from mailstore.mail.model.idempotency_keys import IdempotencyKey, short_hash
from mailstore.schema.tables.mail import RECEIPTS

T = TypeVar("T")

TTL = 24 * 3600


async def run_once(
    plan: Plan, once: IdempotencyKey, operation: Callable[[Plan], Awaitable[T]]
) -> tuple[T, int]:
    """The operation's result, and the commit that made it."""
    receipt = await plan.row(RECEIPTS, once.row_key)
    if receipt is None:
        result = await operation(plan)
        row = (*once.row_key, short_hash(once.request), plan.seq, msgpack.encode(result))
        plan.put(RECEIPTS, row, ttl=TTL)
        return result, plan.seq
    _, request_hash, seq, stored = receipt
    if request_hash != short_hash(once.request):
        raise Conflict("That Idempotency-Key was used for another request.")
    if not stored:
        raise NotFound("That request was carried out, and its message has been erased since.")
    return msgpack.decode(stored, type=once.result_type), seq


def withhold(plan: Plan, receipt: Row) -> None:
    """Forgets a write's result, and still keeps the write from happening again."""
    plan.put(RECEIPTS, (*receipt[:-1], b""), ttl=TTL)
