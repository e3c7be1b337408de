"""What is kept: message by message for its owner, and in counts for an admin."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from mailstore.mail.model.destroyed import DeletedFolder, Kept, Totals
from mailstore.mail.model.values import INBOX, Collection, Kind
from mailstore.mail.storage import destroyed
from mailstore.mail.storage.catalog import all_collections
from mailstore.mail.storage.snapshot import Snapshot

Tree = Mapping[int, Collection | DeletedFolder]

_HOUR = 3600


class Page(NamedTuple):
    totals: Totals
    items: list[tuple[Kept, str]]  # each with the path of its folder
    next: int | None  # the place below which the next page begins


class Group(NamedTuple):
    hour: int
    folder: str
    total: int
    size: int


class Overview(NamedTuple):
    totals: Totals
    groups: list[Group]
    folders: list[tuple[DeletedFolder, str]]


async def page(since: int, below: int | None, limit: int, snapshot: Snapshot) -> Page:
    entries = []
    async for entry in destroyed.newest_first(snapshot, below):
        if entry.at >= since:
            entries.append(entry)
        if len(entries) > limit or entry.at < since - _HOUR:  # workers' clocks may differ a little
            break
    found = await destroyed.kept(snapshot, [entry.number for entry in entries[:limit]])
    tree = await destroyed.tree(snapshot, await destroyed.deleted_folders(snapshot))
    return Page(
        await destroyed.totals(snapshot),
        [(kept, _path(tree, kept.state.folder)) for kept in found.values()],
        entries[limit - 1].place if len(entries) > limit else None,
    )


async def folders(snapshot: Snapshot) -> list[tuple[DeletedFolder, str]]:
    """The deleted folders with their paths, the last to be deleted first."""
    deleted = await destroyed.deleted_folders(snapshot)
    return _listed(deleted, await destroyed.tree(snapshot, deleted))


async def paths(snapshot: Snapshot) -> list[tuple[int, str]]:
    """Of the deleted folders, the last to be deleted first, and then of the others."""
    live = {each.number: each for each in await all_collections(snapshot)}
    return [(folder.number, path) for folder, path in await folders(snapshot)] + [
        (number, _path(live, number)) for number, each in live.items() if each.kind is Kind.FOLDER
    ]


async def overview(snapshot: Snapshot) -> Overview:
    totals, sizes = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
    async for entry in destroyed.newest_first(snapshot):
        totals[key := (entry.at - entry.at % _HOUR, entry.folder)] += 1
        sizes[key] += entry.size
    deleted = await destroyed.deleted_folders(snapshot)
    tree = await destroyed.tree(snapshot, deleted)
    groups = [Group(key[0], _path(tree, key[1]), totals[key], sizes[key]) for key in totals]
    return Overview(await destroyed.totals(snapshot), groups, _listed(deleted, tree))


def _listed(deleted: Mapping[int, DeletedFolder], tree: Tree) -> list[tuple[DeletedFolder, str]]:
    newest_first = sorted(deleted.values(), key=lambda folder: -folder.seq)
    return [(folder, _path(tree, folder.number)) for folder in newest_first if not folder.is_back]


def _path(tree: Tree, number: int) -> str:
    """The mail of a folder that is forgotten would come back to the inbox."""
    names, folder = [], tree.get(number, tree[INBOX])
    while folder.parent in tree:
        names.append(folder.name)
        folder = tree[folder.parent]
    return "/".join(reversed([*names, folder.name]))
