"""Folders and tags go by name on disk and by number in a mailbox. This translates, both ways."""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.folders import folded
from mailstore.mail.model.keywords import is_keyword, is_tag
from mailstore.mail.model.origins import Link
from mailstore.mail.model.values import INBOX, NO_PARENT, Collection, Kind, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_collections, find_keyword, find_named
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from mailstore.mail.writes.origins import set_link
from mailstore.transfer.found import Marks, NamePath

_PER_COMMIT = 100


def paths_of(every: Sequence[Collection], kind: Kind) -> dict[int, NamePath]:
    by_number = {collection.number: collection for collection in every if collection.kind is kind}
    paths = {}
    for number, collection in by_number.items():
        names = [collection.name]
        while collection.parent != NO_PARENT:
            collection = by_number[collection.parent]
            names.append(collection.name)
        paths[number] = tuple(reversed(names))
    return paths


async def choose_folder(store: AccountStore, name: str | None) -> int:
    """The folder that a person means by `name`, or by `Parent/Child`; made if there is none."""
    if name is None:
        return INBOX
    every, _ = await read(store, all_collections)
    paths = paths_of(every, Kind.FOLDER)
    wanted = folded(name)
    for spell in ("/".join, lambda path: path[-1]):
        found = [n for n, path in paths.items() if folded(spell(path)) == wanted]
        if len(found) == 1:
            return found[0]
    number, _ = await commit(store, partial(collections.ensure, kind=Kind.FOLDER, path=[name]))
    return number


class Numbers:
    """The numbers of a source's folders and tags. Its links find them whatever their names."""

    def __init__(
        self,
        store: AccountStore,
        source: bytes,
        default_folder: tuple[NamePath, int],
        links: Iterable[Link],
        every: Iterable[Collection],
    ) -> None:
        self._store, self._source = store, source
        self._known: dict[Kind, dict[NamePath, int]] = {
            Kind.FOLDER: {},
            Kind.TAG: {},
            Kind.KEYWORD: {},
        }
        self._deleted: set[tuple[Kind, NamePath]] = set()  # by their owner, since the last import
        standing = {collection.number for collection in every}
        for link in links:
            if link.number in standing:
                self._known[link.kind][link.path] = link.number
            else:
                self._deleted.add((link.kind, link.path))
        path, number = default_folder
        self._known[Kind.FOLDER] |= {(): number, path: number}
        # For those that the import makes. Any that is there already stays as its owner has it.
        self.tag_keywords: dict[NamePath, str] = {}
        self.unsubscribed: set[NamePath] = set()

    def find(self, kind: Kind, path: NamePath) -> int | None:
        return self._known[kind].get(path)

    async def ensure_listed(self, kind: Kind, paths: Iterable[NamePath]) -> None:
        """One that its owner has deleted comes back only for new mail."""
        await self.ensure(kind, (path for path in paths if (kind, path) not in self._deleted))

    async def ensure(self, kind: Kind, paths: Iterable[NamePath]) -> None:
        known = self._known[kind]
        missing = [path for path in dict.fromkeys(paths) if path not in known]
        for start in range(0, len(missing), _PER_COMMIT):
            some = missing[start : start + _PER_COMMIT]
            numbers, _ = await commit(self._store, partial(self._ensure, kind, some))
            known.update(zip(some, numbers, strict=True))

    async def states(self, marks: Iterable[Marks]) -> dict[Marks, MessageState]:
        """Makes the folders and tags that are missing."""
        distinct = dict.fromkeys(marks)
        self.tag_keywords = dict(p for m in distinct for p in m.tag_keywords) | self.tag_keywords
        await self.ensure(Kind.FOLDER, (each.folder for each in distinct))
        await self.ensure(Kind.TAG, (tag for each in distinct for tag in each.tags))
        await self.ensure(Kind.KEYWORD, ((word,) for each in distinct for word in each.keywords))
        folders, tags, keywords = self._known.values()
        return {
            each: MessageState(
                folder=folders[each.folder],
                tags=tuple(sorted({tags[tag] for tag in each.tags})),
                seen=each.seen,
                starred=each.starred,
                answered=each.answered,
                draft=each.draft,
                deleted=each.deleted,
                keywords=tuple(sorted({keywords[word,] for word in each.keywords})),
                sent_by=each.sent_by,
            )
            for each in distinct
        }

    async def _ensure(self, kind: Kind, paths: Sequence[NamePath], plan: Plan) -> list[int]:
        if kind is Kind.KEYWORD:
            numbers = [await collections.ensure_keyword(plan, word) for (word,) in paths]
        else:
            numbers = [await self._find_or_make(plan, kind, path) for path in paths]
        for path, number in zip(paths, numbers, strict=True):
            set_link(plan, self._source, Link(kind, path, number, path))
        return numbers

    async def _find_or_make(self, plan: Plan, kind: Kind, path: NamePath) -> int:
        number = NO_PARENT
        for depth, name in enumerate(path, 1):
            found = self.find(kind, path[:depth]) or await find_named(plan, kind, name, number)
            number = found or await self._make(plan, kind, path[:depth], number)
        return number

    async def _make(self, plan: Plan, kind: Kind, path: NamePath, parent: int) -> int:
        keyword = self.tag_keywords.get(path, "") if kind is Kind.TAG else ""
        if not (is_keyword(keyword) and is_tag(keyword)) or await find_keyword(plan, keyword):
            keyword = ""
        made = await collections.create(plan, kind, path[-1], parent, keyword=keyword)
        if kind is Kind.FOLDER and path in self.unsubscribed:
            plan.set_collection(made.number, replace(made, subscribed=False))
        return made.number
