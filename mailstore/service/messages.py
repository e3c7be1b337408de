"""Adding, changing and destroying messages.

Below a quorum, a write may be deferred. It then gives the id of a task in place of its result.
"""

import time
from collections.abc import Sequence
from functools import partial

from msgspec import structs

from mailstore.accounts import directory
from mailstore.accounts.model import Scope
from mailstore.errors import TooLarge
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.edits import MAX_EXCEPTED, MAX_IDS, BatchOutcome, Edit, Guard, Selection
from mailstore.mail.model.idempotency_keys import IdempotencyKey, giving
from mailstore.mail.model.preparing import PreparedMessage, prepare_raw
from mailstore.mail.model.summaries import NO_SUMMARY
from mailstore.mail.model.values import Head, MessageRecord, MessageState
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mime.parse import parse
from mailstore.mime.submitted import MAX_HEADER_BYTES
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.bulk import selections
from mailstore.service.deferred import accepting
from mailstore.service.deferred.accepting import TaskId
from mailstore.service.deferred.writes import DeferredBatch, DeferredChange
from mailstore.service.operations import writing
from mailstore.service.spool import Spool


async def add(
    access: Access,
    message: Spool,
    state: MessageState,
    *,
    received_at: int | None = None,
    is_delivery: bool = True,
    once: IdempotencyKey | None = None,
) -> tuple[MessageRecord, Head] | TaskId:
    """A delivery is by default received now, and other mail when its header says.

    The message's own digest completes the `request` of `once`.
    """
    if received_at is None and is_delivery:
        received_at = int(time.time())
    async with access.room_for(message.size):
        return await _add(access, message, state, received_at, is_delivery, once)


@writing(Scope.INSERT, shared=True)
async def _add(
    access: Access,
    store: AccountStore,
    message: Spool,
    state: MessageState,
    received_at: int | None,
    is_delivery: bool,
    once: IdempotencyKey | None,
) -> tuple[MessageRecord, Head] | TaskId:
    raw = await message.read()
    prepared = await offload(store.account, len(raw), partial(_prepare, raw, received_at))
    once = once and IdempotencyKey(once.key, once.request + prepared.digest, MessageRecord)
    made = await accepting.add(store, prepared, state, once, is_delivery=is_delivery)
    if isinstance(made, TaskId):
        return made
    record, head = made
    assert record is not None
    return record, head


def _prepare(raw: bytes, received_at: int | None) -> PreparedMessage:
    if received_at is None:
        heading, now = parse(raw[:MAX_HEADER_BYTES]), int(time.time())
        stated = (heading.received_at, heading.sent_at)
        received_at = next((one for one in stated if one is not None and one <= now), now)
    return prepare_raw(raw, received_at=received_at)


@writing(Scope.MODIFY, shared=True)
async def change(
    access: Access, store: AccountStore, number: int, edit: Edit, once: IdempotencyKey | None = None
) -> tuple[MessageRecord, Head] | TaskId:
    made = await accepting.change(store, DeferredChange(number, edit), giving(MessageRecord, once))
    if isinstance(made, TaskId):
        return made
    record, head = made
    return shown_to(access, record), head


@writing(Scope.DESTROY, shared=True)
async def destroy(
    access: Access, store: AccountStore, number: int, once: IdempotencyKey | None = None
) -> Head:
    async def operation(plan: Plan) -> None:
        await plan.record(number)
        await messages.destroy(plan, [number])

    _, head = await commit(store, operation, once=once, messages=[number])
    return head


@writing(shared=True)
async def change_many(
    access: Access,
    store: AccountStore,
    ids: Sequence[str],
    edit: Edit | None,
    guard: Guard,
    *,
    of_threads: bool = False,
    once: IdempotencyKey | None = None,
) -> tuple[BatchOutcome, Head] | TaskId:
    """No `edit` destroys. Of threads, it takes their messages in the guard's collection.

    An id that is not of this account is passed over.
    """
    access.require(right_to(edit))
    if len(ids) > MAX_IDS:
        raise TooLarge(f"A batch may name at most {MAX_IDS:,} ids. Use `select` for more.")
    find = access.ids.find_thread if of_threads else access.ids.find_message
    numbers = list(filter(None, map(find, dict.fromkeys(ids))))
    batch = DeferredBatch(numbers, guard.collection if of_threads else None, edit, guard)
    return await accepting.batch(store, batch, giving(BatchOutcome, once))


@writing(shared=True)
async def change_selection(
    access: Access,
    store: AccountStore,
    selection: Selection,
    state: str | None,
    once: IdempotencyKey | None = None,
    *,
    except_ids: Sequence[str] = (),
) -> tuple[TaskId, Head]:
    """Starts a task that changes what matched at `state`, or by default matches now."""
    access.require(right_to(selection.edit))
    if len(except_ids) > MAX_EXCEPTED:
        raise TooLarge(f"`except_ids` may name at most {MAX_EXCEPTED:,} messages.")
    excepted = list(filter(None, map(access.ids.find_message, except_ids)))
    selection = structs.replace(selection, excepted=excepted)
    runner, addresses = access.service.runner, access.account.addresses
    if selection.q:
        access.require(Scope.READ)  # or the counts would tell what the mail says
        addresses = await directory.with_mirrored(store.engine, access.account, store.level)
    return await selections.start(store, runner, selection, state, giving(str, once), addresses)


def shown_to(access: Access, record: MessageRecord) -> MessageRecord:
    """Without the right to read, the record has nothing of what the message says."""
    if access.may(Scope.READ):
        return record
    state = structs.replace(record.state, delivery=None, sent_by="")  # which name people
    return structs.replace(record, summary=NO_SUMMARY, state=state)


def right_to(edit: Edit | None) -> Scope:
    return Scope.DESTROY if edit is None else Scope.MODIFY
