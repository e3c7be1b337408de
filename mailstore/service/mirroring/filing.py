"""Adding, changing and destroying messages and folders. None of this is ever deferred."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import TypedDict, Unpack

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.accounts.model import Scope
from mailstore.errors import InvalidRequest, OutcomeUnknown, StoreError
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.preparing import PreparedMessage, prepare
from mailstore.mail.model.revisions import Revision
from mailstore.mail.model.values import (
    NO_PARENT,
    BodyRef,
    Collection,
    Kind,
    MessageRecord,
    MessageState,
)
from mailstore.mail.storage.catalog import require_kind
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections, messages, revising
from mailstore.mail.writes.collections import MAX_NAME as MAX_NAME
from mailstore.mail.writes.collections import HasChildren as HasChildren
from mailstore.mail.writes.collections import NameTaken as NameTaken
from mailstore.mail.writes.intake import commit_new_message
from mailstore.mail.writes.messages import Stored
from mailstore.mail.writes.revising import Refusals as Refusals
from mailstore.mail.writes.steps import in_steps
from mailstore.mime.parse import parse
from mailstore.offloading import offload
from mailstore.service.access import Access
from mailstore.service.bulk import emptying
from mailstore.service.mirroring import history
from mailstore.service.mirroring.history import Unchanged
from mailstore.service.operations import writing
from mailstore.service.spool import Spool


class NotAMessage(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("That is no message: it does not begin with a header.")


class HasMail(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("That folder holds mail.")


class FolderSettings(TypedDict, total=False):
    name: str
    parent: int
    sort_order: int
    subscribed: bool


async def add(
    access: Access,
    message: Spool,
    revision: Revision,
    received_at: int | None,
    condition: Unchanged | None,
) -> MessageRecord:
    """`revision` gives it its folder and keywords. By default it came when its header says."""
    async with access.room_for(message.size):
        return await _add(access, message, revision, received_at, condition)


@writing(Scope.INSERT, shared=True)
async def _add(
    access: Access,
    store: AccountStore,
    message: Spool,
    revision: Revision,
    received_at: int | None,
    condition: Unchanged | None,
) -> MessageRecord:
    raw = await message.read()
    prepared = await offload(store.account, len(raw), partial(_prepare, raw, received_at))

    async def operation(plan: Plan, body: BodyRef) -> MessageRecord:
        await history.require(condition, plan)
        await require_kind(plan, Kind.FOLDER, revision.folders.gained)
        state = await revising.revised(plan, MessageState(folder), revision)
        return await messages.add(plan, Stored(prepared, body, state), quota=store.quota)

    folder = min(revision.folders.gained, default=NO_PARENT)
    record, _ = await commit_new_message(
        store, prepared, operation, folder=folder, bulk=condition is not None
    )
    return record


def _prepare(raw: bytes, received_at: int | None) -> PreparedMessage:
    mail, now = parse(raw), int(time.time())
    if not mail.headers:
        raise NotAMessage
    return prepare(
        raw,
        mail,
        received_at=min(mail.received_at or now, now) if received_at is None else received_at,
    )


@writing(Scope.MODIFY, shared=True)
async def revise(
    access: Access,
    store: AccountStore,
    threads: Mapping[int, int],
    revisions: Mapping[int, Revision],
    condition: Unchanged | None,
) -> Refusals:
    """`threads` has the thread in which the caller knows each message."""
    return await _in_steps(store, threads, partial(revising.revise, threads, revisions), condition)


@writing(Scope.DESTROY, shared=True)
async def destroy(
    access: Access, store: AccountStore, threads: Mapping[int, int], condition: Unchanged | None
) -> Refusals:
    return await _in_steps(store, threads, partial(revising.destroy, threads), condition)


async def _in_steps(
    store: AccountStore,
    threads: Mapping[int, int],
    operation: Callable[[Sequence[int], Plan], Awaitable[Refusals]],
    condition: Unchanged | None,
) -> Refusals:
    left, refusals = BitMap(threads), Refusals()

    async def step(numbers: Sequence[int], plan: Plan) -> Refusals:
        await history.require(condition if len(left) == len(threads) else None, plan)
        return await operation(numbers, plan)

    try:
        async for refused, done in in_steps(store, left.copy(), step):
            refusals |= refused
            left -= BitMap(done)
    except StoreError as error:
        if isinstance(error, OutcomeUnknown) or len(left) == len(threads):
            raise
        refusals |= dict.fromkeys(left, error)
    return refusals


@writing(Scope.MODIFY, shared=True)
async def save_folder(
    access: Access,
    store: AccountStore,
    number: int | None,
    condition: Unchanged | None,
    **settings: Unpack[FolderSettings],
) -> Collection:
    """Without a number it makes one. A delegate's own subscription is kept in `subscriptions`."""
    if access.share:
        settings.pop("subscribed", None)

    async def operation(plan: Plan) -> Collection:
        await history.require(condition, plan)
        name, parent = settings.get("name"), settings.get("parent")
        if number is None:
            placed = await collections.create(plan, Kind.FOLDER, name or "", parent or NO_PARENT)
        else:
            await require_kind(plan, Kind.FOLDER, [number])
            placed = await collections.update(plan, number, name=name, parent=parent)
        if (folder := replace(placed, **settings)) != placed:
            plan.set_collection(folder.number, folder)
        return folder

    folder, _ = await commit(store, operation, bulk=True)
    return folder


@writing(Scope.MODIFY, shared=True)
async def delete_folder(
    access: Access,
    store: AccountStore,
    number: int,
    condition: Unchanged | None,
    *,
    with_mail: bool,
) -> None:
    """Mail that comes while its mail is being destroyed goes to the trash."""

    async def check(plan: Plan) -> bool:
        await history.require(condition, plan)
        await require_kind(plan, Kind.FOLDER, [number])
        return bool((await collections.require_deletable(plan, number)).counts.total)

    async def require_empty(plan: Plan) -> None:
        if await check(plan):
            raise HasMail

    if with_mail and ((await commit(store, check, bulk=True))[0] or access.may(Scope.DESTROY)):
        access.require(Scope.DESTROY)
        await emptying.destroy_mail(store, number)  # with what IMAP has flagged as deleted
        await emptying.delete_collection(store, access.service.runner, number, None)
    else:
        await emptying.delete_collection(store, access.service.runner, number, None, require_empty)
