"""New mail from its body to its commit: one message at a time, or an import's many."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from hashlib import blake2b
from typing import TypeVar

from msgspec.structs import replace

from mailstore.errors import MailstoreError, OutcomeUnknown, OverQuota
from mailstore.mail.commit.committer import committer_of
from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.preloading import preload
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.idempotency_keys import IdempotencyKey
from mailstore.mail.model.preparing import PreparedMessage
from mailstore.mail.model.values import (
    ALL,
    BodyRef,
    Head,
    ImportedMarks,
    MessageRecord,
    MessageState,
)
from mailstore.mail.storage import bodies
from mailstore.mail.storage.redo import PlanTooLarge
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import messages
from mailstore.mail.writes.messages import Stored
from mailstore.schema.tables.mail import FINGERPRINTS

T = TypeVar("T")

Add = Callable[[Plan, Sequence[Stored]], Awaitable[list[MessageRecord]]]

IMPORT_BATCH = 400  # messages in twelve views that fit one commit, with room for their rulers


async def commit_new_message(
    store: AccountStore,
    prepared: PreparedMessage,
    operation: Callable[[Plan, BodyRef], Awaitable[T]],
    *,
    folder: int,
    once: IdempotencyKey | None = None,
    also: Sequence[int] = (),
    bulk: bool = False,
) -> tuple[T, Head]:
    """Stores a body, and commits an operation that adds its message to `folder`.

    If the operation is refused, or is a repeat, the body is discarded. `also` names further
    collections that it will look up.
    """
    pack, body = await committer_of(store.worker).packs.place(store, prepared)
    last_plan = None

    async def run(plan: Plan) -> T:
        nonlocal last_plan
        last_plan = plan
        await pack.written()
        return await operation(plan, body)

    async def discard() -> None:
        await pack.written()
        await bodies.discard(store, [body])

    try:
        links, folders = prepared.links.all, [folder, ALL, *also]
        result = await commit(
            store, run, once=once, bulk=bulk, links=links, folders=folders, begin=pack.close
        )
    except MailstoreError as error:
        if not isinstance(error, OutcomeUnknown):
            store.worker.spawn(discard())
        raise
    finally:
        pack.close()
    if last_plan is None or not last_plan.is_committed:
        store.worker.spawn(discard())
    return result


def fingerprint_of(prepared: PreparedMessage, wanted: MessageState) -> bytes:
    """A copy that is flagged as deleted must not stand for one that is to be kept."""
    return fingerprint_in(wanted.folder, prepared.digest, b"deleted" * wanted.deleted)


def fingerprint_in(folder: int, digest: bytes, mark: bytes = b"") -> bytes:
    return blake2b(digest + folder.to_bytes(4) + mark, digest_size=16).digest()


def marks_of(wanted: MessageState) -> ImportedMarks:
    return ImportedMarks(
        wanted.tags, wanted.seen, wanted.starred, wanted.answered, wanted.draft, wanted.keywords
    )


async def store_imported(
    store: AccountStore, fresh: Mapping[bytes, tuple[PreparedMessage, MessageState]]
) -> list[Stored]:
    """Writes the bodies of messages, which are given by their fingerprints."""
    locations = await bodies.save(store, [prepared for prepared, _ in fresh.values()])
    return [
        Stored(prepared, body, replace(wanted, imported=marks_of(wanted)), fingerprint)
        for (fingerprint, (prepared, wanted)), body in zip(fresh.items(), locations, strict=True)
    ]


async def _add_each(plan: Plan, batch: Sequence[Stored], quota: int | None) -> list[MessageRecord]:
    return [await messages.add(plan, new, quota=quota) for new in batch]


async def import_stored(
    store: AccountStore, batch: Sequence[Stored], add: Add | None = None
) -> list[MessageRecord | None]:
    """Commits imported mail, and gives None for each message that was there after all.

    Past the quota, what fits is kept and the rest is refused.
    """
    if not batch:
        return []
    add = add or partial(_add_each, quota=store.quota)
    try:
        added, _ = await commit(store, partial(_import, batch, add), bulk=True)
    except (PlanTooLarge, OverQuota):
        if len(batch) == 1:
            await bodies.discard(store, [batch[0].body])
            raise
        half = len(batch) // 2
        try:
            first = await import_stored(store, batch[:half], add)
        except OverQuota:
            await bodies.discard(store, [new.body for new in batch[half:]])
            raise
        return first + await import_stored(store, batch[half:], add)
    unused = [new.body for new, record in zip(batch, added, strict=True) if record is None]
    await bodies.discard(store, unused)
    return added


async def _import(batch: Sequence[Stored], add: Add, plan: Plan) -> list[MessageRecord | None]:
    known, _ = await asyncio.gather(
        plan.rows(FINGERPRINTS, [(new.fingerprint,) for new in batch if new.fingerprint]),
        preload(plan, links=[link for new in batch for link in new.prepared.links.all]),
    )
    added = iter(await add(plan, [new for new in batch if (new.fingerprint,) not in known]))
    return [None if (new.fingerprint,) in known else next(added) for new in batch]
