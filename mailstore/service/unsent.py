"""An account's own view of its outbox: what it has sent, and has not gone out to everyone."""

from typing import NamedTuple

from msgspec import msgpack

from mailstore.accounts.model import Scope
from mailstore.engines.fallback import falling_back
from mailstore.errors import Conflict
from mailstore.mail.model.values import SENT, Head, MessageRecord
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import heads
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.access import Access
from mailstore.service.operations import reading, writing
from mailstore.service.outgoing import intervening, progress
from mailstore.tasks import listing
from mailstore.tasks.rows import Status, look_up, read_task

MOST_LISTED = 500  # of those that wait, and as many of those that have failed


class Outgoing(NamedTuple):
    task: str
    copy: MessageRecord


@reading(Scope.READ, shared=True)
async def list_all(access: Access, store: AccountStore) -> tuple[list[Outgoing], Head]:
    """The newest first. One that has failed is listed only while its copy is in Sent."""
    await heads.current(store)
    waiting, failed = (
        await _copies(access, store, "running"),
        await _copies(access, store, "failed"),
    )
    copies = waiting | failed
    records, head = await read(store, lambda snapshot: snapshot.records(copies.values()))
    found = [Outgoing(task, records[n]) for task, n in copies.items() if n in records]
    listed = [
        one
        for one in found
        if _is_unsent(one.copy) and (one.task not in failed or one.copy.state.folder == SENT)
    ]
    return sorted(listed, key=lambda one: one.copy.number, reverse=True), head


@writing(Scope.SEND, shared=True)
async def retry(access: Access, store: AccountStore, id: str) -> None:
    """Tries a delayed message now, and not at its next turn."""
    await heads.current(store)
    await look_up(store.engine, store.account, id)
    task = await read_task(store.engine, store.account, id)
    if not (task and task.kind == progress.KIND and await intervening.retry(store, task)):
        raise Conflict("That message is not waiting for another attempt.")
    access.service.runner.run_soon(store.account, id)


async def _copies(access: Access, store: AccountStore, status: Status) -> dict[str, int]:
    """The number of each send's copy, by its task. Forwards and automatic replies have none."""
    engine = falling_back(store.engine, store.level)
    page = await listing.page(
        engine, store.account, {progress.KIND}, status=status, before=None, limit=MOST_LISTED
    )
    tasks = await listing.with_payloads(engine, store.account, [task for task, _ in page.items])
    envelopes = {
        t.id: msgpack.decode(t.payload, type=progress.Envelope) for t in tasks if t.payload
    }
    return {id: access.ids.message_number(one.copy) for id, one in envelopes.items() if one.copy}


def _is_unsent(copy: MessageRecord) -> bool:
    delivery = copy.state.delivery
    return not copy.state.deleted and delivery is not None and bool(delivery.unsent)
