"""Writes out a whole mailbox, a few megabytes at a time.

It goes by message number and not folder by folder, so that mail which is moved meanwhile is
written exactly once. Mail that arrives after the start is left out.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyroaring import BitMap

from mailstore.errors import MailstoreError
from mailstore.mail.model.ids import Ids
from mailstore.mail.model.values import (
    ALL,
    DELETED,
    HIDDEN,
    INBOX,
    TRASH,
    Kind,
    MessageRecord,
    MessageState,
)
from mailstore.mail.reads.reading import read
from mailstore.mail.storage import bitmaps, bodies
from mailstore.mail.storage.catalog import all_with_keywords
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.transfer.collections import paths_of
from mailstore.transfer.found import Collections, Marks, NamePath, Position
from mailstore.transfer.writers import Format, Message, Writer, open_writer

_HEADERS_AT_ONCE = 500
_BYTES_AT_ONCE = 8 * 2**20


@dataclass(frozen=True, slots=True)
class Exported:
    messages: int
    folders: int
    missing: tuple[str, ...]  # the ids of messages whose bodies the store has lost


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
    contents, _ = await read(store, _contents)
    written, unwritten = 0, []
    try:
        writer = await asyncio.to_thread(open_writer, top, format, contents.folders.values())
        for start in range(0, len(contents.numbers), _HEADERS_AT_ONCE):
            numbers = contents.numbers[start : start + _HEADERS_AT_ONCE]
            for group in _groups(await _records(store, numbers)):
                bodiless = await _write(store, writer, contents, group)
                unwritten += bodiless
                written += len(group) - len(bodiless)
                on_progress(Position(written, len(contents.numbers)))
        await asyncio.to_thread(writer.finish, contents.collections)
    except OSError as error:
        raise MailstoreError(f"The export to {top} is incomplete: {error.strerror}.") from error
    # A message that was destroyed meanwhile has lost its record too.
    lost, head = await read(store, partial(Snapshot.records, numbers=unwritten))
    missing = map(Ids(store.account, head.epoch).message, lost)
    return Exported(written, len(contents.folders), tuple(missing))


async def _contents(snapshot: Snapshot) -> _Contents:
    every = await all_with_keywords(snapshot)
    sets = await asyncio.gather(*(bitmaps.load_set(snapshot, n) for n in (ALL, DELETED, *HIDDEN)))
    folders, tags = paths_of(every, Kind.FOLDER), paths_of(every, Kind.TAG)
    keywords = {each.number: each.keyword for each in every}
    unsubscribed = tuple(folders[each.number] for each in every if not each.subscribed)
    numbers, next_collection = BitMap.union(*sets), snapshot.head.next_collection
    return _Contents(numbers, folders, tags, keywords, unsubscribed, next_collection)


async def _records(store: AccountStore, numbers: Iterable[int]) -> list[MessageRecord]:
    records, _ = await read(store, partial(Snapshot.records, numbers=numbers))
    return list(records.values())


def _groups(records: Sequence[MessageRecord]) -> Iterator[Sequence[MessageRecord]]:
    start = size = 0
    for end, record in enumerate(records, 1):
        size += record.fixed.size
        if size >= _BYTES_AT_ONCE or end == len(records):
            yield records[start:end]
            start, size = end, 0


async def _write(
    store: AccountStore, writer: Writer, contents: _Contents, group: Sequence[MessageRecord]
) -> list[int]:
    """Gives the numbers of the messages that have no body."""
    raws = await bodies.load_many(store, [record.fixed.body for record in group])
    by_folder: dict[NamePath, list[Message]] = defaultdict(list)
    for record, raw in zip(group, raws, strict=True):
        if raw is not None:
            marks = _marks(record.state, contents)
            by_folder[marks.folder].append((raw, marks, record.fixed.received_at))
    for folder, messages in by_folder.items():
        await asyncio.to_thread(writer.write, folder, messages)
    return [record.number for record, raw in zip(group, raws, strict=True) if raw is None]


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
    )
