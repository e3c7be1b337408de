"""Writes out a whole mailbox, or what has changed since it was last written to the same place.

It lists the mail by message number and not folder by folder, so that mail which is moved meanwhile
is listed exactly once. Mail that arrives after the start is left out.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mailstore.errors import MailstoreError
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import BodyRef
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bodies
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.transfer.formats.manifest import Origin
from mailstore.transfer.found import Marks, NamePath, Position
from mailstore.transfer.outbound.contents import Contents, contents_of, groups, records_of
from mailstore.transfer.outbound.export_directory import claimed
from mailstore.transfer.outbound.writers import Entry, Format, Writer, writer_for


@dataclass(frozen=True, slots=True)
class Exported:
    messages: int
    written: int  # by this run; the others were there
    folders: int
    missing: tuple[str, ...]  # the ids of messages whose bodies the store has lost


class _Listed(NamedTuple):
    number: int
    body: BodyRef
    entry: Entry


async def export_mail(
    store: AccountStore,
    top: Path,
    format: Format,
    *,
    on_progress: Callable[[Position], None] = lambda position: None,
) -> Exported:
    contents, head = await read(store, contents_of)
    ids = Ids(store.account, head.epoch)
    listed = await _listed(store, contents, ids)
    entries, unwritten = [each.entry for each in listed.values()], []
    try:
        with claimed(top, Origin(store.account, format)) as directory:
            writer = writer_for(directory, contents.collections)
            lacking = [listed[e.serial] for e in await asyncio.to_thread(writer.begin, entries)]
            done = 0
            for group in groups(lacking, lambda each: each.entry.size):
                unwritten += await _write(store, writer, group)
                on_progress(Position(done := done + len(group), len(lacking)))
            await asyncio.to_thread(writer.finish)
    except OSError as error:
        raise MailstoreError(
            f"The export to {top} is incomplete: {error.strerror}. Run it again to go on."
        ) from error
    # A message that was destroyed meanwhile has lost its record too.
    lost, _ = await read(store, partial(Snapshot.records, numbers=unwritten))
    messages, written = len(entries) - len(unwritten), len(lacking) - len(unwritten)
    return Exported(messages, written, len(contents.folders), tuple(map(ids.message, lost)))


async def _listed(store: AccountStore, contents: Contents, ids: Ids) -> dict[int, _Listed]:
    """By serial. That is made of the id, because a restore gives numbers out a second time."""
    listed = {}
    shared: dict[Marks, Marks] = {}  # most messages have the same few
    async for records in records_of(store, contents.numbers):
        for record in records:
            number = record.number
            serial, marks = int(ids.message(number)[1:], 16), contents.marks_of(record.state)
            fixed, marks = record.fixed, shared.setdefault(marks, marks)
            entry = Entry(serial, fixed.size, marks, fixed.received_at)
            listed[serial] = _Listed(number, fixed.body, entry)
    return listed


async def _write(store: AccountStore, writer: Writer, group: Sequence[_Listed]) -> list[int]:
    """Gives the numbers of the messages that have no body."""
    raws = await bodies.load_sound(store, [each.body for each in group])
    by_folder: dict[NamePath, list[tuple[Entry, bytes]]] = defaultdict(list)
    for each, raw in zip(group, raws, strict=True):
        if raw is not None:
            by_folder[each.entry.marks.folder].append((each.entry, raw))
    for folder, messages in by_folder.items():
        await asyncio.to_thread(writer.write, folder, messages)
    return [each.number for each, raw in zip(group, raws, strict=True) if raw is None]
