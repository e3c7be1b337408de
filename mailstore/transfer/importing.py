"""Brings a stream of mail into a mailbox.

Three things go on at once: a second process parses batch n + 2, the bodies of batch n + 1 are
written, and batch n is committed. No progress is saved anywhere. A message's fingerprint is part of
the commit that adds it, so an import that was cut short is simply run again.
"""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from msgspec import structs

from mailstore.errors import OverQuota
from mailstore.mailbox import bodies, intake
from mailstore.mailbox.messages import Stored
from mailstore.mailbox.model import Kind
from mailstore.mailbox.worker import Mailbox
from mailstore.search.feed import Feed
from mailstore.transfer import child
from mailstore.transfer.batches import Batch, Source, batches
from mailstore.transfer.collections import Numbers, choose_folder
from mailstore.transfer.copies import Copy, marked_copies, merge_copies
from mailstore.transfer.found import Choice, Position, Skipped

_SMALL_BODY = 2**14


@dataclass(frozen=True, slots=True)
class Tally:
    added: int = 0
    already_there: int = 0
    skipped: int = 0
    position: Position | None = None


async def import_mail(
    mailbox: Mailbox,
    source: Source,
    *,
    folder: str | None = None,
    index: bool = True,
    on_progress: Callable[[Tally], None] = lambda tally: None,
    on_choice: Callable[[Choice], None] = lambda choice: None,
    on_skipped: Callable[[Skipped], None] = lambda skipped: None,
) -> Tally:
    """Imports what `source()` yields. It is called in another process, so it must be picklable.

    `folder` takes the mail for which the source names none. Without `index`, the first search
    has to read the mail again.
    """
    tally = Tally()

    async def commit(batch: Batch, count: int, stored: list[Stored], copies: set[Copy]) -> None:
        nonlocal tally
        headers = await intake.import_stored(mailbox, stored)
        new = [(h, each.arrival.digest) for h, each in zip(headers, stored, strict=True) if h]
        if feed:
            await feed.add((header, batch.tokens[digest]) for header, digest in new)
        copies -= marked_copies(
            (each.arrival, each.filing) for h, each in zip(headers, stored, strict=True) if h
        )
        await merge_copies(mailbox, list(copies))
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
        Feed(mailbox) if index else nullcontext() as feed,
        child.running(partial(batches, source, index=index)) as parsed,
    ):
        numbers = Numbers(mailbox, await choose_folder(mailbox, folder))
        committing = asyncio.create_task(asyncio.sleep(0))
        try:
            async for batch in parsed:
                for choice in batch.choices:
                    on_choice(choice)
                count = len(batch.messages)
                stored, copies = await _store(mailbox, numbers, batch)
                try:
                    await committing
                except OverQuota:
                    await bodies.discard(mailbox, [new.body for new in stored])
                    raise
                committing = asyncio.create_task(commit(batch, count, stored, copies))
        finally:
            await committing
    return tally


async def _store(
    mailbox: Mailbox, numbers: Numbers, batch: Batch
) -> tuple[list[Stored], set[Copy]]:
    """Writes the bodies of a batch's new messages, and lets go of the large ones."""
    messages, batch.messages = batch.messages, []
    await numbers.ensure(Kind.FOLDER, batch.folders)
    await numbers.ensure(Kind.TAG, batch.tags)
    filings = await numbers.filings(marks for _, marks in messages)
    wanted = [(arrival, filings[marks]) for arrival, marks in messages]
    stored = await intake.store_unimported(mailbox, wanted)
    light = [new if len(new.arrival.body) < _SMALL_BODY else _bodiless(new) for new in stored]
    return light, marked_copies(wanted)


def _bodiless(new: Stored) -> Stored:
    return replace(new, arrival=structs.replace(new.arrival, body=b""))
