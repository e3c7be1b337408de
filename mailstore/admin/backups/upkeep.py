"""Verifying backups, and deleting old ones. Everything here blocks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from mailstore.admin.backups import contents, files
from mailstore.admin.backups.contents import Contents, Shelf, name_of, page_names
from mailstore.admin.backups.files import Damaged


def verify(
    top: Path, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> list[str]:
    """Reads each file that any backup needs, once, and tells of those that are not sound."""
    faults, shared, lists = [], set(), defaultdict(set)
    for name in contents.backups_in(top):
        try:
            manifest = contents.read_manifest(top, name)
        except Damaged as damage:
            faults.append(str(damage))
            continue
        shared.update(page_names(manifest.pages))
        for listed in manifest.accounts:
            lists[listed.account.id, listed.account.address].add(listed.contents)
    faults += _faults(map(contents.store_shelf(top).page_file, shared))
    parts: set[Path] = set()
    for done, ((account, address), names) in enumerate(lists.items(), 1):
        found = _account_faults(contents.account_shelf(top, account), names, parts)
        faults += [f"{address}: {fault}" for fault in found]
        on_progress(done, len(lists))
    return [*faults, *_faults(parts)]


def _account_faults(shelf: Shelf, lists: Iterable[str], parts: set[Path]) -> Iterator[str]:
    """It adds to `parts`, which other accounts may need too."""
    needed: set[Path] = set()
    for name in lists:
        try:
            listed = shelf.contents(name)
        except Damaged as damage:
            yield str(damage)
            continue
        needed.update(map(shelf.page_file, page_names(listed.pages)))
        needed.update(map(shelf.body_file, listed.bodies))
        parts.update(map(shelf.parts.file, listed.parts))
    yield from _faults(needed)


def _faults(paths: Iterable[Path]) -> Iterator[str]:
    for path in sorted(paths):
        try:
            files.read(path)
        except Damaged as damage:
            yield str(damage)


def prune(top: Path, keep: int | None) -> list[str]:
    """Deletes all but the latest `keep` backups, and the files that the others do not need.

    It gives the names of those that went. While somebody is
    reading, all is left to the next run.
    """
    with files.writing(top), files.deleting(top) as is_alone:
        if not is_alone:
            return []
        names = contents.backups_in(top)
        old = names[:-keep] if keep else []
        shared, lists = set(), defaultdict(set)
        for name in names[len(old) :]:
            manifest = contents.read_manifest(top, name)
            shared.update(page_names(manifest.pages))
            for listed in manifest.accounts:
                lists[listed.account.id].add(listed.contents)
        for name in old:  # first, so that a backup that is listed is always whole
            contents.manifest_file(top, name).unlink()
        files.sync(top / "backups")
        files.remove_all_but(contents.store_shelf(top).path, shared)
        parts: set[str] = set()
        for account in files.names_in(top / "accounts"):
            shelf = contents.account_shelf(top, account)
            found = [shelf.contents(name) for name in lists[account]]
            files.remove_all_but(shelf.path, lists[account].union(*map(_needed, found)))
            parts.update(*(each.parts for each in found))
        files.remove_all_but(contents.parts_in(top).path, parts)
        return old


def _needed(listed: Contents) -> set[str]:
    return {*page_names(listed.pages), *map(name_of, listed.bodies)}
