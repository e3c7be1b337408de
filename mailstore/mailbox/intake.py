"""New mail from its body to its commit: one message at a time, or an import's many."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from hashlib import blake2b
from typing import TypeVar

from msgspec.structs import replace

from mailstore.errors import MailstoreError, OutcomeUnknown, OverQuota
from mailstore.mailbox import bodies, filing, messages, packing
from mailstore.mailbox.arrivals import Arrival
from mailstore.mailbox.commit import commit
from mailstore.mailbox.messages import Stored
from mailstore.mailbox.model import Filing, Head, Header, Imported, Location
from mailstore.mailbox.plan import Plan
from mailstore.mailbox.receipts import Once
from mailstore.mailbox.redo import PlanTooLarge
from mailstore.mailbox.worker import Mailbox
from mailstore.schema.tables.mailbox import FINGERPRINTS

T = TypeVar("T")

IMPORT_BATCH = 400  # messages in twelve views that fit one commit, with room for their rulers


async def commit_arrival(
    mailbox: Mailbox,
    arrival: Arrival,
    operation: Callable[[Plan, Location], Awaitable[T]],
    *,
    once: Once | None = None,
) -> tuple[T, Head]:
    """Stores a body, and commits an operation that adds its message.

    If the operation is refused, or is a repeat, the body is discarded.
    """
    pack, body = await packing.place(mailbox, arrival)
    last_plan = None

    async def run(plan: Plan) -> T:
        nonlocal last_plan
        last_plan = plan
        await pack.written()
        return await operation(plan, body)

    async def discard() -> None:
        await pack.written()
        await bodies.discard(mailbox, [body])

    try:
        result = await commit(mailbox, run, once=once, links=arrival.links, begin=pack.close)
    except MailstoreError as error:
        if not isinstance(error, OutcomeUnknown):
            mailbox.worker.spawn(discard())
        raise
    finally:
        pack.close()
    if last_plan is None or not last_plan.is_committed:
        mailbox.worker.spawn(discard())
    return result


def fingerprint_of(arrival: Arrival, folder: int) -> bytes:
    return blake2b(arrival.digest + folder.to_bytes(4), digest_size=16).digest()


def marks_of(wanted: Filing) -> Imported:
    return Imported(wanted.tags, wanted.seen, wanted.starred, wanted.answered)


async def store_unimported(
    mailbox: Mailbox, found: Sequence[tuple[Arrival, Filing]]
) -> list[Stored]:
    """Writes the bodies of those messages that no import has brought to their folder yet.

    This needs no commit, so it can run beside the commit of the batch before.
    """
    fresh: dict[bytes, tuple[Arrival, Filing]] = {}
    for arrival, wanted in found:
        fresh.setdefault(fingerprint_of(arrival, wanted.folder), (arrival, wanted))
    keys = [(fingerprint,) for fingerprint in fresh]
    known = await mailbox.engine.get_many(FINGERPRINTS, mailbox.account, keys, level=mailbox.level)
    for fingerprint, _ in known:
        del fresh[fingerprint]
    locations = await bodies.store(mailbox, [arrival for arrival, _ in fresh.values()])
    return [
        Stored(arrival, body, replace(wanted, imported=marks_of(wanted)), fingerprint)
        for (fingerprint, (arrival, wanted)), body in zip(fresh.items(), locations, strict=True)
    ]


async def import_stored(mailbox: Mailbox, batch: Sequence[Stored]) -> list[Header | None]:
    """Commits imported mail, and gives None for each message that was there after all.

    Past the quota, what fits is kept and the rest is refused.
    """
    if not batch:
        return []
    try:
        added, _ = await commit(mailbox, partial(_import, batch, mailbox.quota), bulk=True)
    except (PlanTooLarge, OverQuota):
        if len(batch) == 1:
            await bodies.discard(mailbox, [batch[0].body])
            raise
        half = len(batch) // 2
        try:
            first = await import_stored(mailbox, batch[:half])
        except OverQuota:
            await bodies.discard(mailbox, [new.body for new in batch[half:]])
            raise
        return first + await import_stored(mailbox, batch[half:])
    unused = [new.body for new, header in zip(batch, added, strict=True) if header is None]
    await bodies.discard(mailbox, unused)
    return added


async def _import(batch: Sequence[Stored], quota: int | None, plan: Plan) -> list[Header | None]:
    known, _ = await asyncio.gather(
        plan.rows(FINGERPRINTS, [(new.fingerprint,) for new in batch if new.fingerprint]),
        filing.preload(plan, links=[link for new in batch for link in new.arrival.links]),
    )
    return [
        None if (new.fingerprint,) in known else await messages.add(plan, new, quota=quota)
        for new in batch
    ]
