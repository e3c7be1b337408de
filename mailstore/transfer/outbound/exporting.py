"""Writes out a whole mailbox, or what has changed since it was last written to the same place.

It lists the mail by message number and not folder by folder, so that mail which is moved meanwhile
is listed exactly once. Mail that arrives after the start is left out.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pyroaring import BitMap

from mailstore.errors import MailstoreError
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import (
    ALL,
    DELETED,
    HIDDEN,
    INBOX,
    TRASH,
    BodyRef,
    Kind,
    MessageState,
)
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bitmaps, bodies
from mailstore.mail.storage.catalog import all_with_keywords
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.transfer.collections import paths_of
from mailstore.transfer.formats.manifest import Origin
from mailstore.transfer.found import Collections, Marks, NamePath, Position
from mailstore.transfer.outbound.export_directory import claimed
from mailstore.transfer.outbound.writers import Entry, Format, Writer, writer_for

_HEADERS_AT_ONCE = 500
_BYTES_AT_ONCE = 8 * 2**20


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


@dataclass(frozen=True, slots=True)
class _Contents:
    numbers: BitMap
    folders: dict[int, NamePath]
    tags: dict[int, NamePath]
    keywords: dict[int, str]  # of tags and plain keywords
    unsubscribed: tuple[NamePath, ...]
    next_collection: int

    @property
    def collections(self) -> Collections:
        keywords = tuple((path, self.keywords[tag]) for tag, path in self.tags.items())
        folders, tags = tuple(self.folders.values()), tuple(self.tags.values())
        return Collections(folders, tags, keywords, self.unsubscribed)


async def export_mail(
    store: AccountStore,
    top: Path,
    format: Format,
    *,
    on_progress: Callable[[Position], None] = lambda position: None,
) -> Exported:
    contents, head = await read(store, _contents)
    ids = Ids(store.account, head.epoch)
    listed = await _listed(store, contents, ids)
    entries, unwritten = [each.entry for each in listed.values()], []
    try:
        with claimed(top, Origin(store.account, format)) as directory:
            writer = writer_for(directory, contents.collections)
            lacking = [listed[e.serial] for e in await asyncio.to_thread(writer.begin, entries)]
            done = 0
            for group in _groups(lacking):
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


async def _contents(snapshot: Snapshot) -> _Contents:
    every = await all_with_keywords(snapshot)
    sets = await asyncio.gather(*(bitmaps.load_set(snapshot, n) for n in (ALL, DELETED, *HIDDEN)))
    folders, tags = paths_of(every, Kind.FOLDER), paths_of(every, Kind.TAG)
    keywords = {each.number: each.keyword for each in every}
    unsubscribed = tuple(folders[each.number] for each in every if not each.subscribed)
    numbers, next_collection = BitMap.union(*sets), snapshot.head.next_collection
    return _Contents(numbers, folders, tags, keywords, unsubscribed, next_collection)


async def _listed(store: AccountStore, contents: _Contents, ids: Ids) -> dict[int, _Listed]:
    """By serial. That is made of the id, because a restore gives numbers out a second time."""
    listed = {}
    shared: dict[Marks, Marks] = {}  # most messages have the same few
    for start in range(0, len(contents.numbers), _HEADERS_AT_ONCE):
        numbers = contents.numbers[start : start + _HEADERS_AT_ONCE]
        records, _ = await read(store, partial(Snapshot.records, numbers=numbers))
        for number, record in records.items():
            serial, marks = int(ids.message(number)[1:], 16), _marks(record.state, contents)
            fixed, marks = record.fixed, shared.setdefault(marks, marks)
            entry = Entry(serial, fixed.size, marks, fixed.received_at)
            listed[serial] = _Listed(number, fixed.body, entry)
    return listed


def _groups(listed: Sequence[_Listed]) -> Iterator[Sequence[_Listed]]:
    start = size = 0
    for end, each in enumerate(listed, 1):
        size += each.entry.size
        if size >= _BYTES_AT_ONCE or end - start >= _HEADERS_AT_ONCE or end == len(listed):
            yield listed[start:end]
            start, size = end, 0


async def _write(store: AccountStore, writer: Writer, group: Sequence[_Listed]) -> list[int]:
    """Gives the numbers of the messages that have no body."""
    raws = await bodies.load_many(store, [each.body for each in group])
    by_folder: dict[NamePath, list[tuple[Entry, bytes]]] = defaultdict(list)
    for each, raw in zip(group, raws, strict=True):
        if raw is not None:
            by_folder[each.entry.marks.folder].append((each.entry, raw))
    for folder, messages in by_folder.items():
        await asyncio.to_thread(writer.write, folder, messages)
    return [each.number for each, raw in zip(group, raws, strict=True) if raw is None]


def _marks(state: MessageState, contents: _Contents) -> Marks:
    folders = contents.folders
    if state.folder >= contents.next_collection:  # made since the start
        folder = folders.get(state.previous_folder, folders[INBOX])
    else:  # the mail of a deleted folder is on its way to the trash
        folder = folders.get(state.folder, folders[TRASH])
    keywords = contents.keywords
    tags = {contents.tags[tag]: keywords[tag] for tag in state.tags if tag in contents.tags}
    return Marks(
        folder=folder,
        tags=tuple(tags),
        seen=state.seen,
        starred=state.starred,
        answered=state.answered,
        draft=state.draft,
        deleted=state.deleted,
        keywords=tuple(keywords[each] for each in state.keywords if each in keywords),
        tag_keywords=tuple(tags.items()),
        sent_by=state.sent_by,
    )
