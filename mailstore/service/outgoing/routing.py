"""Taking a message for an account: decide what becomes of it, then do all of that in one commit.

A forward is a send task of the account, and a group is an account that forwards and keeps nothing.
So mail passes through nested groups one hop at a time, and is safely stored between any two.
"""

from dataclasses import dataclass
from functools import partial

from msgspec import msgpack

from mailstore.accounts.model import Account
from mailstore.engines.port import Level
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.values import MAX_MESSAGE_BYTES, BodyRef, MessageState
from mailstore.mail.storage import levels
from mailstore.mail.storage.worker import AccountStore, Worker
from mailstore.mail.writes import messages
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mime.compose_fields import wire_address
from mailstore.offloading import offload
from mailstore.service.composing import temporary_blobs
from mailstore.service.delivery import arrivals, final, journal
from mailstore.service.delivery.arrivals import Arrival, Incoming
from mailstore.service.delivery.decisions import Decision, decide, folder_for
from mailstore.service.outgoing.progress import BLOB_LIFETIME, KIND, Envelope
from mailstore.tasks.rows import new_task, put_task
from mailstore.tasks.runner import Runner


@dataclass(frozen=True, slots=True)
class _Copy:
    incoming: Incoming
    folder: int


async def route(
    worker: Worker,
    runner: Runner,
    account: Account,
    arrival: Arrival,
    *,
    over_quota: bool = False,
    level: Level = Level.QUORUM,
) -> None:
    """Returns once it is durable. The same message within a day is neither filed nor forwarded."""
    size = len(arrival.raw)
    incoming = await offload(account.id, size, partial(arrivals.read, arrival))
    decision = await decide(worker.engine, account, incoming)
    store = levels.to_write(worker, account.id, level, None if over_quota else account.quota)
    raw, task = b"", None
    if decision.forward_to:
        raw = await offload(account.id, size, partial(arrivals.to_forward, arrival))
        if len(raw) > MAX_MESSAGE_BYTES:  # by its line ends, and so no mailbox could take it back
            decision = Decision(folder_for(incoming), withheld="size")
    copy = None if decision.folder is None else _Copy(incoming, decision.folder)
    if decision.forward_to:
        envelope = Envelope(
            arrival.sender,
            tuple(map(wire_address, decision.forward_to)),
            len(raw),
            "",  # no subject, since the task outlasts a copy that is erased
            incoming.message_id,
            origin=incoming.origin,
            is_filed=copy is not None,
        )
        task = await forward(store, runner, envelope, raw, incoming.once, copy)
    elif copy:
        await final.file(store, incoming, copy.folder, incoming.once)
    journal.delivered(account, incoming, decision, task)


async def forward(
    store: AccountStore,
    runner: Runner,
    envelope: Envelope,
    raw: bytes,
    once: IdempotencyKey,
    copy: _Copy | None = None,
) -> str | None:
    """Queues `raw`, and gives its task unless this is a repeat. It is never deferred."""
    task = new_task(KIND, msgpack.encode(envelope))
    last_plan = None

    async def queue(plan: Plan) -> None:
        nonlocal last_plan
        last_plan = plan
        plan.write(put_task(task))

    async def file_and_queue(copy: _Copy, plan: Plan, body: BodyRef) -> None:
        incoming, state = copy.incoming, MessageState(copy.folder)
        new = messages.Stored(incoming.prepared, body, state, is_checked=incoming.is_checked)
        await messages.add(plan, new, quota=store.quota, delivered=True)
        await queue(plan)

    await temporary_blobs.save(store, task.id, raw, ttl=BLOB_LIFETIME)
    async with temporary_blobs.unless_refused(store, task.id), runner.causing(store.account, task):
        if copy:
            both = partial(file_and_queue, copy)
            prepared = copy.incoming.prepared
            await commit_new_message(store, prepared, both, folder=copy.folder, once=once)
        else:
            await commit(store, queue, once=once)
    if last_plan and last_plan.is_committed:
        return task.id
    store.worker.spawn(temporary_blobs.discard(store, task.id))
    return None
