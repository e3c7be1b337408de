"""What an account holds when an export starts, and the marks that its mail is written with."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pyroaring import BitMap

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
from mailstore.mail.storage import bitmaps
from mailstore.mail.storage.catalog import all_with_keywords
from mailstore.mail.storage.snapshot import Snapshot
from mailstore.mail.storage.worker import AccountStore
from mailstore.transfer.collections import paths_of
from mailstore.transfer.found import Collections, Marks, NamePath

T = TypeVar("T")

_HEADERS_AT_ONCE = 500
_BYTES_AT_ONCE = 8 * 2**20


@dataclass(frozen=True, slots=True)
class Contents:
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

    def folder_of(self, state: MessageState) -> NamePath:
        if state.folder >= self.next_collection:  # made since the start
            return self.folders.get(state.previous_folder, self.folders[INBOX])
        # The mail of a deleted folder is on its way to the trash.
        return self.folders.get(state.folder, self.folders[TRASH])

    def marks_of(self, state: MessageState) -> Marks:
        keywords = self.keywords
        tags = {self.tags[tag]: keywords[tag] for tag in state.tags if tag in self.tags}
        return Marks(
            folder=self.folder_of(state),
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


async def contents_of(snapshot: Snapshot) -> Contents:
    every = await all_with_keywords(snapshot)
    sets = await asyncio.gather(*(bitmaps.load_set(snapshot, n) for n in (ALL, DELETED, *HIDDEN)))
    folders, tags = paths_of(every, Kind.FOLDER), paths_of(every, Kind.TAG)
    keywords = {each.number: each.keyword for each in every}
    unsubscribed = tuple(folders[each.number] for each in every if not each.subscribed)
    numbers, next_collection = BitMap.union(*sets), snapshot.head.next_collection
    return Contents(numbers, folders, tags, keywords, unsubscribed, next_collection)


async def records_of(store: AccountStore, numbers: BitMap) -> AsyncIterator[list[MessageRecord]]:
    """Some at a time and in order, without those that have been destroyed."""
    for start in range(0, len(numbers), _HEADERS_AT_ONCE):
        some = numbers[start : start + _HEADERS_AT_ONCE]
        records, _ = await read(store, partial(Snapshot.records, numbers=some))
        yield [records[number] for number in some if number in records]


def groups(messages: Sequence[T], size_of: Callable[[T], int]) -> Iterator[Sequence[T]]:
    """So many at a time that their bodies can be in memory together."""
    start = size = 0
    for end, each in enumerate(messages, 1):
        size += size_of(each)
        if size >= _BYTES_AT_ONCE or end - start >= _HEADERS_AT_ONCE or end == len(messages):
            yield messages[start:end]
            start, size = end, 0
