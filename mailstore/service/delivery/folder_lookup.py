"""From the names of folders and flags in a script to what they mean in the mailbox.

A script names a folder as IMAP shows it. But one that came from Dovecot may say `INBOX.Lists.Go`,
or `Junk` for the folder that an import has made into Spam. So a name has several readings.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from mailstore.mail.commit.plan import Plan
from mailstore.mail.model import keywords
from mailstore.mail.model.folder_names import SPECIAL_USES, built_in, name_of, path_of
from mailstore.mail.model.folders import FolderTree, Path, same_path
from mailstore.mail.model.uids import Flags
from mailstore.mail.model.values import BUILT_IN, INBOX, MAX_TAGS, NO_PARENT, SPAM, TRASH, Kind
from mailstore.mail.storage.catalog import find_named
from mailstore.mail.storage.worker import AccountStore
from mailstore.mail.writes import collections
from mailstore.mime.utf7 import decode_utf7, encode_utf7
from mailstore.sieve import FileInto

_DEEPEST = 32
_HINT_BYTES = 200
_BY_USE = {use.lower(): number for number, use in SPECIAL_USES.items()}
_SYSTEM_FLAGS = {
    r"\seen": "seen",
    r"\flagged": "starred",
    r"\answered": "answered",
    r"\deleted": "deleted",
    r"\draft": "draft",
}


class Folders(Mapping[str, Collection[str]]):
    """What a script's tests see. Without a tree it is empty, and notes whether that mattered."""

    def __init__(self, tree: FolderTree | None) -> None:
        self._tree = tree
        self.was_missed = False

    def __getitem__(self, name: str) -> Collection[str]:
        if tree := self._asked():
            for path in _readings(name):
                if folder := tree.find(path):
                    return [SPECIAL_USES[folder.number]] if folder.number in SPECIAL_USES else []
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return map(name_of, tree.folders if (tree := self._asked()) else ())

    def __len__(self) -> int:
        return len(tree.folders) if (tree := self._asked()) else 0

    def _asked(self) -> FolderTree | None:
        self.was_missed = self._tree is None
        return self._tree


def means_spam(action: FileInto) -> bool:
    special = _BY_USE.get((action.special_use or "").lower())
    spam = (BUILT_IN[SPAM].name,)
    return special == SPAM if special else any(same_path(p, spam) for p in _readings(action.folder))


def hints(store: AccountStore, folders: Iterable[str], flags: Iterable[str]) -> list[int]:
    """The collections that these names meant last time, for the commit to read in its first round.

    They are checked before they are used, and then a look-up by name is spared.
    """
    keys = [_key(store, Kind.FOLDER, name) for name in folders]
    keys += [_key(store, Kind.KEYWORD, flag) for flag in flags]
    return [number for key in keys for number in store.worker.cache.get(key) or ()]


async def folder_for(plan: Plan, action: FileInto) -> int | None:
    """None if it is missing, and not to be made."""
    if special := _BY_USE.get((action.special_use or "").lower()):
        return special
    cache, key = plan.store.worker.cache, _key(plan.store, Kind.FOLDER, action.folder)
    if not (readings := _readings(action.folder, is_new=action.create)):
        return None
    if (line := cache.get(key)) and await _is_at(plan, line, readings[0]):
        return int(line[-1])
    begun = []
    for path in readings:
        if len(line := await _standing(plan, path)) == len(path):
            cache.put(key, line, _HINT_BYTES)
            return int(line[-1])
        begun.append((len(line), path))
    if not action.create:
        return None
    _, path = max(begun, key=lambda each: each[0])  # of equals, the first
    return await collections.ensure(plan, Kind.FOLDER, path)


async def flags_for(plan: Plan, names: Iterable[str]) -> Flags:
    """Makes the tags that are missing. What is no flag is passed over (RFC 5232 section 2)."""
    fields = {_SYSTEM_FLAGS[name.lower()]: True for name in names if name.lower() in _SYSTEM_FLAGS}
    words = list(filter(keywords.is_keyword, names))[:MAX_TAGS]
    numbers = {await _keyword(plan, word) for word in words}
    return replace(Flags(), **fields, keywords=tuple(sorted(numbers)))


def _readings(name: str, *, is_new: bool = False) -> list[Path]:
    """The likeliest first. A folder that `is_new` is never taken for the trash by another name."""
    spellings, paths = [name], list[Path]()
    if encode_utf7(decoded := decode_utf7(name)) == name:  # as Roundcube's editor writes it
        spellings.insert(0 if is_new else 1, decoded)
    for spelling in spellings:
        exact = path_of(spelling)
        paths += [exact, path_of(spelling.replace(".", "/"))] if len(exact) == 1 else [exact]
    paths += [path[1:] for path in paths if path[0] == BUILT_IN[INBOX].name and path[1:]]
    for top, *rest in list(paths):
        if (meant := built_in(top)) and not (is_new and meant == BUILT_IN[TRASH].name):
            paths.append((meant, *rest))
    return [path for path in dict.fromkeys(paths) if len(path) <= _DEEPEST]


async def _standing(plan: Plan, path: Path) -> tuple[int, ...]:
    """The folders along as much of the path as exists."""
    line: tuple[int, ...] = ()
    for name in path:
        found = await find_named(plan, Kind.FOLDER, name, line[-1] if line else NO_PARENT)
        if found is None:
            break
        line += (found,)
    return line


async def _is_at(plan: Plan, line: tuple[int, ...], path: Path) -> bool:
    found = [each for each in (await plan.collections(line)).values() if not each.deleted]
    return (
        same_path(tuple(each.keyword or each.name for each in found), path)
        and [each.parent for each in found] == [NO_PARENT, *line[:-1]]
        and all(each.kind is Kind.FOLDER for each in found)
    )


async def _keyword(plan: Plan, word: str) -> int:
    cache, key = plan.store.worker.cache, _key(plan.store, Kind.KEYWORD, word)
    for each in (await plan.collections(cache.get(key) or ())).values():
        if (
            each.kind is not Kind.FOLDER
            and not each.deleted
            and each.keyword.lower() == word.lower()
        ):
            return each.number
    number = await collections.ensure_keyword(plan, word)
    cache.put(key, (number,), _HINT_BYTES)
    return number


def _key(store: AccountStore, kind: Kind, name: str) -> tuple[str, str, Kind, int]:
    return ("named in a script", store.account, kind, hash(name))
