"""Outgoing mail that stays in the queue, untouched, until a test does something to it."""

import time
from dataclasses import asdict

from msgspec import msgpack

from mailstore.engines.port import Level
from mailstore.schema.tables.tasks import TASK_STATES
from mailstore.service.composing import temporary_blobs
from mailstore.service.outgoing.progress import KIND, Checkpoint, Envelope
from mailstore.tasks import wakeups
from mailstore.tasks.rows import RELEASED, TaskState, new_task, put_task

_RAW = b"Subject: Private matters\r\n\r\nPrivate words.\r\n"


async def queued(store, sender, recipient="grace@elsewhere.test", *, held=False, copy=None):
    """As after an attempt whose back-off is an hour long. Gives the task's id."""
    engine, account = store.engine, store.account
    envelope = Envelope(
        sender, (recipient,), len(_RAW), "Private matters", "queued@example.com", copy
    )
    task = new_task(KIND, msgpack.encode(envelope))
    checkpoint = msgpack.encode(Checkpoint(held=held))
    state = TaskState(1, f"test{RELEASED}", int(time.time()) + 3600, checkpoint=checkpoint)
    await engine.compare_and_set(
        TASK_STATES, account, (task.id,), expected=None, values=asdict(state), level=Level.QUORUM
    )
    await temporary_blobs.save(store, task.id, _RAW, ttl=3600)
    await engine.write(account, [put_task(task)], level=Level.QUORUM)
    await wakeups.note(engine, account, task.id)
    return task.id
