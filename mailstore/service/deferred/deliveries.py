"""Mail from the mail server that was accepted without a quorum, and has not met its filters.

One replica cannot tell what the account's filters are, so they run once the quorum is back. Any
command may then replay the write, but only a server can filter. So mail that may meet a filter is
handed to a task, and all other mail is filed at once.
"""

from msgspec import msgpack

from mailstore.mail.commit.attempts import GIVE_UP_SECONDS
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes.deliveries import LONGEST_WAIT
from mailstore.schema.tables.deferred import PARKED_OUTCOMES
from mailstore.service.composing import temporary_blobs
from mailstore.service.deferred.writes import DeferredAddition, note_done
from mailstore.tasks import wakeups
from mailstore.tasks.rows import new_task, put_task

KIND = "deferred_delivery"  # its payload is the write, and the message is the blob with its id
_COMMIT_SECONDS = 1.5 * GIVE_UP_SECONDS  # by then a commit has been made or given up


async def needs_filtering(store: AccountStore, write: DeferredAddition) -> bool:
    if write.unfiltered is None:
        return False
    return write.unfiltered.meets_operators_script or bool(
        (await heads.current(store)).filters_revision
    )


async def hand_over(
    store: AccountStore, write: DeferredAddition, stored: bytes, operation: str
) -> None:
    task = new_task(KIND, msgpack.encode(write))

    async def queue(plan: Plan) -> bool:
        if await plan.row(PARKED_OUTCOMES, (operation,)):  # another worker was quicker
            return False
        note_done(plan, operation)
        plan.write(put_task(task))
        return True

    # The commit may stand though this worker never hears so, and then nobody hands over again.
    async with wakeups.guarding(store.engine, store.account, task.id, _COMMIT_SECONDS):
        await temporary_blobs.save(store, task.id, stored, ttl=LONGEST_WAIT)
        async with temporary_blobs.unless_refused(store, task.id):
            is_queued, _ = await commit(store, queue)
    if is_queued:
        await wakeups.note(store.engine, store.account, task.id)
    else:
        await temporary_blobs.discard(store, task.id)
