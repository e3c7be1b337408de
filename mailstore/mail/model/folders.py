"""What a protocol that goes by UIDs asks of a folder, and is told."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace
from pyroaring import BitMap

from mailstore.mail.model.uids import Flags, UidIndex
from mailstore.mail.model.values import NO_PARENT, Collection, Head, Kind

Path = tuple[str, ...]  # a folder's name, and those above it, from the top down

_SYSTEM_FLAGS = ("seen", "starred", "answered", "deleted", "draft")


@dataclass(frozen=True, slots=True)
class FolderTree:
    head: Head
    folders: dict[Path, Collection]  # each after its parent
    keywords: dict[int, str]  # of tags and plain keywords, by collection

    def find(self, path: Path) -> Collection | None:
        """Names that differ only in case are the same. A built-in folder answers to its own too."""
        if found := self.folders.get(path):
            return found
        for at, each in self.folders.items():
            if each.keyword and same_path((each.name,), path[:1]):
                path = (*at, *path[1:])
            if same_path(at, path):
                return each
        return None


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenFolder:
    folder: Collection
    uid_validity: int
    uids: BitMap
    first_unseen: int | None  # a UID
    modseq: int  # this has every change up to it
    seq: int


@dataclass(frozen=True, slots=True)
class FolderChanges:
    folder: Collection
    uid_validity: int  # a repair may raise it, and the UIDs that were known then mean nothing
    changed: UidIndex  # messages that came, or whose flags changed
    vanished: BitMap  # UIDs that are not in the folder, among them all that went
    modseq: int  # this has every change up to it
    seq: int


@dataclass(frozen=True, slots=True)
class FlagChange:
    action: Literal["add", "remove", "replace"]
    flags: Flags

    def applied_to(self, old: Flags) -> Flags:
        if self.action == "replace":
            return self.flags
        named = {name: self.action == "add" for name in _SYSTEM_FLAGS if getattr(self.flags, name)}
        join = set.union if self.action == "add" else set.difference
        keywords = tuple(sorted(join(set(old.keywords), self.flags.keywords)))
        return replace(old, **named, keywords=keywords)


class FlagsStored(NamedTuple):
    entries: UidIndex  # as they now are, of the messages that passed the condition
    earlier_modseqs: dict[int, int]  # by UID, of those that this changed
    modified: BitMap  # the UIDs that failed the condition


@dataclass(frozen=True, slots=True)
class Appended:
    raw: bytes
    flags: Flags
    received_at: int


class Placed(NamedTuple):
    """The UIDs that messages were given in a folder. Both sets ascend together."""

    uid_validity: int
    sources: BitMap  # their UIDs where they came from; empty for new mail
    uids: BitMap


def folded(name: str) -> str:
    """What two names share if they differ only in case (Unicode's canonical caseless match)."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())


def same_path(one: Path, other: Path) -> bool:
    return len(one) == len(other) and all(
        folded(a).strip() == folded(b).strip() for a, b in zip(one, other, strict=True)
    )


def tree_of(collections: Sequence[Collection], head: Head) -> FolderTree:
    children: dict[int, list[Collection]] = defaultdict(list)
    for each in collections:
        if each.kind is Kind.FOLDER:
            children[each.parent].append(each)
    folders: dict[Path, Collection] = {}
    waiting: list[tuple[Path, Collection]] = [((), top) for top in reversed(children[NO_PARENT])]
    while waiting:
        above, folder = waiting.pop()
        folders[path := (*above, folder.keyword or folder.name)] = folder
        waiting += [(path, child) for child in reversed(children[folder.number])]
    keywords = {c.number: c.keyword for c in collections if c.keyword and c.kind is not Kind.FOLDER}
    return FolderTree(head, folders, keywords)
