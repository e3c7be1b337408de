"""Folders and tags go by name on disk and by number in a mailbox. This translates, both ways."""

from collections.abc import Iterable, Sequence
from functools import partial

from mailstore.mail.commit.plan import Plan
from mailstore.mail.commit.queue import commit
from mailstore.mail.model.folders import folded
from mailstore.mail.model.values import INBOX, NO_PARENT, Collection, Kind, MessageState
from mailstore.mail.reads.reading import read
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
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
    (number,), _ = await commit(store, partial(_ensure, Kind.FOLDER, [(name,)]))
    return number


class Numbers:
    """The numbers of the folders and tags that an import has met."""

    def __init__(self, store: AccountStore, default_folder: int) -> None:
        self._store = store
        self._known: dict[Kind, dict[NamePath, int]] = {
            Kind.FOLDER: {(): default_folder},
            Kind.TAG: {},
        }

    async def ensure(self, kind: Kind, paths: Iterable[NamePath]) -> None:
        known = self._known[kind]
        missing = [path for path in dict.fromkeys(paths) if path not in known]
        for start in range(0, len(missing), _PER_COMMIT):
            some = missing[start : start + _PER_COMMIT]
            numbers, _ = await commit(self._store, partial(_ensure, kind, some))
            known.update(zip(some, numbers, strict=True))

    async def states(self, marks: Iterable[Marks]) -> dict[Marks, MessageState]:
        """Makes the folders and tags that are missing."""
        distinct = dict.fromkeys(marks)
        await self.ensure(Kind.FOLDER, (each.folder for each in distinct))
        await self.ensure(Kind.TAG, (tag for each in distinct for tag in each.tags))
        folders, tags = self._known[Kind.FOLDER], self._known[Kind.TAG]
        return {
            each: MessageState(
                folder=folders[each.folder],
                tags=tuple(sorted({tags[tag] for tag in each.tags})),
                seen=each.seen,
                starred=each.starred,
                answered=each.answered,
            )
            for each in distinct
        }


async def _ensure(kind: Kind, paths: Sequence[NamePath], plan: Plan) -> list[int]:
    return [await collections.ensure(plan, kind, path) for path in paths]
