"""A deferred write, and the rows that hold it."""

import re
import secrets
from collections.abc import AsyncIterator

from msgspec import Struct, msgpack

from mailstore.engines.port import Level, Put
from mailstore.errors import NotFound
from mailstore.mail.model.values import BodyRef
from mailstore.mail.storage.worker import AccountStore
from mailstore.schema.tables.deferred import PARKED_OUTCOMES, PARKED_WRITES
from mailstore.service.deferred.writes import Deferrable, DeferredAddition
from mailstore.tasks.rows import TaskState

PAGE = 50

# A task's id is its place in the account's queue, and then its operation.
_ID = re.compile(r"p[0-9a-f]{30}")
_PLACE = slice(1, 15)


class DeferredWrite(Struct, frozen=True):
    id: str
    key: str  # these two are of the `IdempotencyKey` of its first attempt
    request: bytes
    write: Deferrable

    @property
    def operation(self) -> str:
        return self.id[_PLACE.stop :]


def new_operation() -> str:
    return secrets.token_hex(8)


def is_deferred_id(id: str) -> bool:
    return _ID.fullmatch(id) is not None


async def next_id(store: AccountStore, operation: str, now: float) -> str:
    """Behind all that the replicas hold, whatever the clocks of those who deferred it."""
    last = await store.engine.slice(
        PARKED_WRITES, store.account, reverse=True, limit=1, level=store.level, columns=("id",)
    )
    place = max(int(now * 1e6), int(last[0][0][_PLACE], 16) + 1 if last else 0)
    return f"p{place:014x}{operation}"


def put_deferred(deferred: DeferredWrite) -> Put:
    return Put(PARKED_WRITES, [(deferred.id, msgpack.encode(deferred))])


async def pages(store: AccountStore, level: Level) -> AsyncIterator[list[DeferredWrite]]:
    """The account's deferred writes, in order."""
    start = None
    while rows := await store.engine.slice(
        PARKED_WRITES, store.account, start=start, limit=PAGE, level=level
    ):
        yield [msgpack.decode(payload, type=DeferredWrite) for _, payload in rows]
        start = rows[-1][0] + "0"


def bodies_of(page: list[DeferredWrite]) -> list[BodyRef]:
    return [p.write.body for p in page if isinstance(p.write, DeferredAddition) and p.write.body]


async def look_up(store: AccountStore, id: str) -> TaskState:
    """The state of a deferred write, as that of a task."""
    engine, account, level = store.engine, store.account, store.level
    # In this order, because the row goes only once the outcome is there.
    waiting = await engine.get(PARKED_WRITES, account, (id,), level=level, columns=("id",))
    outcome = await engine.get(PARKED_OUTCOMES, account, (id[_PLACE.stop :],), level=level)
    if outcome:
        error = outcome[1]
        return TaskState(
            status="failed" if error else "done", done=int(not error), total=1, error=error
        )
    if waiting:
        return TaskState(total=1)
    raise NotFound("There is no such task.")
