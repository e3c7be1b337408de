"""The mail that a delivery sends, and what that takes from the account's sending limits.

Each of these goes around the delivery's commit. It gives a step that the commit's operation must
take, and undoes what it has prepared unless that step was committed.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from msgspec import msgpack

from mailstore.errors import RateLimited
from mailstore.mail.commit.plan import Plan
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.composing import temporary_blobs
from mailstore.service.outgoing.charges import charged
from mailstore.service.outgoing.progress import BLOB_LIFETIME, KIND, Envelope
from mailstore.service.outgoing.sending import SendingLimits
from mailstore.tasks.rows import Task, new_task, put_task
from mailstore.tasks.runner import Runner


@dataclass(slots=True)
class Step:
    task: Task | None = None
    _last_plan: Plan | None = None

    async def __call__(self, plan: Plan) -> None:
        self._last_plan = plan
        if self.task:
            plan.write(put_task(self.task))

    @property
    def is_committed(self) -> bool:
        return self._last_plan is not None and self._last_plan.is_committed


@asynccontextmanager
async def queueing(
    store: AccountStore, runner: Runner, envelope: Envelope, raw: bytes
) -> AsyncIterator[Step]:
    task = new_task(KIND, msgpack.encode(envelope))
    await temporary_blobs.save(store, task.id, raw, ttl=BLOB_LIFETIME)
    async with temporary_blobs.unless_refused(store, task.id), runner.causing(store.account, task):
        yield (step := Step(task))
    if not step.is_committed:
        store.worker.spawn(temporary_blobs.discard(store, task.id))


@asynccontextmanager
async def charging(
    store: AccountStore, limits: SendingLimits, recipients: int
) -> AsyncIterator[Step]:
    """Raises `RateLimited` before it begins, if the limits have no room for them."""
    if recipients > limits.per_message:
        raise RateLimited(f"A message may have at most {limits.per_message:,} recipients.")
    async with charged(store, limits.allowance, recipients) as charge:
        yield (step := Step())
        charge.counts = step.is_committed
