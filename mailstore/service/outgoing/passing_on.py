"""The mail that a delivery sends, and what that takes from the account's sending limits.

Each of these goes around the delivery's commit. It gives a step that the commit's operation must
take, and undoes what it has prepared unless that step was committed.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from msgspec import msgpack

from mailstore.accounts import domain_sending
from mailstore.errors import MailstoreError, OutcomeUnknown, RateLimited, StoreError, Unavailable
from mailstore.mail.commit.plan import Plan
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.composing import temporary_blobs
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
    charges = await domain_sending.charges(store.engine, store.account, limits.allowance)
    share = (store.engine, charges, recipients)
    try:
        await domain_sending.take(*share)
    except OutcomeUnknown as error:  # of the allowance alone
        raise Unavailable(str(error)) from error
    counts = True
    try:
        yield (step := Step())
        counts = step.is_committed
    except MailstoreError as error:
        counts = isinstance(error, OutcomeUnknown)
        raise
    finally:
        if not counts:
            with suppress(StoreError):
                await domain_sending.give_back(*share)
