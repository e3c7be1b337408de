"""Brings a stream of mail into a mailbox.

Three things go on at once: other processes parse batch n + 2, the bodies of batch n + 1 are
written, and batch n is committed. No progress is saved anywhere. A message's fingerprint is part of
the commit that adds it, so an import that was cut short is simply run again.
"""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace

from msgspec import structs

from mailstore.errors import OverQuota
from mailstore.mail.model.values import Kind
from mailstore.mail.storage import bodies
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import intake
from mailstore.mail.writes.messages import Stored
from mailstore.search.indexing.feed import Feed
from mailstore.transfer.batches import ImportBatch, Source
from mailstore.transfer.collections import Numbers, choose_folder
from mailstore.transfer.copies import Copy, marked_copies, merge_copies
from mailstore.transfer.found import Choice, Notice, Position, Skipped
from mailstore.transfer.parsing import parsing

_SMALL_BODY = 2**14


@dataclass(frozen=True, slots=True)
class Tally:
    added: int = 0
    already_there: int = 0
    skipped: int = 0
    position: Position | None = None


async def import_mail(
    store: AccountStore,
    source: Source,
    *,
    folder: str | None = None,
    index: bool = True,
    on_progress: Callable[[Tally], None] = lambda tally: None,
    on_choice: Callable[[Choice], None] = lambda choice: None,
    on_skipped: Callable[[Skipped], None] = lambda skipped: None,
    on_notice: Callable[[Notice], None] = lambda notice: None,
) -> Tally:
    """Imports what `source()` yields. It is called in another process, so it must be picklable.

    `folder` takes the mail for which the source names none. Without `index`, the first search
    has to read the mail again.
    """
    tally = Tally()

    async def commit(
        batch: ImportBatch, count: int, stored: list[Stored], copies: set[Copy]
    ) -> None:
        nonlocal tally
        records = await intake.import_stored(store, stored)
        new = [(h, each.prepared.digest) for h, each in zip(records, stored, strict=True) if h]
        if feed:
            await feed.add((record, batch.extracts[digest]) for record, digest in new)
        copies -= marked_copies(
            (each.prepared, each.state) for h, each in zip(records, stored, strict=True) if h
        )
        await merge_copies(store, list(copies))
        added = len(new)
        tally = Tally(
            tally.added + added,
            tally.already_there + count - added,
            tally.skipped + len(batch.skipped),
            batch.position or tally.position,
        )
        for skipped in batch.skipped:
            on_skipped(skipped)
        on_progress(tally)

    async with (
        Feed(store) if index else nullcontext() as feed,
        parsing(source, index=index) as parsed,
    ):
        numbers = Numbers(store, await choose_folder(store, folder))
        committing = asyncio.create_task(asyncio.sleep(0))
        try:
            async for batch in parsed:
                for choice in batch.choices:
                    on_choice(choice)
                for notice in batch.notices:
                    on_notice(notice)
                count = len(batch.messages)
                stored, copies = await _store(store, numbers, batch)
                try:
                    await committing
                except OverQuota:
                    await bodies.discard(store, [new.body for new in stored])
                    raise
                committing = asyncio.create_task(commit(batch, count, stored, copies))
        finally:
            await committing
    return tally


async def _store(
    store: AccountStore, numbers: Numbers, batch: ImportBatch
) -> tuple[list[Stored], set[Copy]]:
    """Writes the bodies of a batch's new messages, and lets go of the large ones."""
    messages, batch.messages = batch.messages, []
    numbers.tag_keywords |= batch.tag_keywords
    numbers.unsubscribed.update(batch.unsubscribed)
    await numbers.ensure(Kind.FOLDER, batch.folders)
    await numbers.ensure(Kind.TAG, batch.tags)
    states = await numbers.states(marks for _, marks in messages)
    wanted = [(prepared, states[marks]) for prepared, marks in messages]
    stored = await intake.store_unimported(store, wanted)
    light = [new if len(new.prepared.body) < _SMALL_BODY else _bodiless(new) for new in stored]
    return light, marked_copies(wanted)


def _bodiless(new: Stored) -> Stored:
    return replace(new, prepared=structs.replace(new.prepared, body=b""))
