"""The files that a user has uploaded, copied from the store to disk and read from there.

Each is alone in a directory that is named by its number. Only its own name comes from the user,
and nothing that is inside it is ever written to disk.
"""

import asyncio
import errno
import re
import shutil
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mailstore.mail.model.values import MAX_COLLECTIONS
from mailstore.mail.storage.worker import AccountStore
from mailstore.service.folders import MAX_DEPTH
from mailstore.service.moving import uploaded
from mailstore.service.moving.uploaded import Import
from mailstore.transfer.finding import sources
from mailstore.transfer.found import Collections, Found, Item, NamePath, Notice, Skipped

_MAX_NAME_BYTES = 240
_SPARE_BYTES = 256 << 20  # of the disk, for the mail that others send and fetch meanwhile
_SPARE_ITEMS, _ITEM_BYTES = 10_000, 50
_TOO_DENSE = Skipped("The rest", "is packed more tightly than mail can be; unpack it first")
_LIBRARY_WORDS = re.compile(r"(is damaged|cannot be read):.*", re.DOTALL)


def paths_in(top: Path, of: Import) -> list[Path]:
    return [top / str(number) / _file_name(file.name) for number, file in enumerate(of.files)]


async def copy_to_disk(store: AccountStore, of: Import, top: Path) -> AsyncIterator[int]:
    """Gives the number of bytes that have been copied, now and then."""
    parts, held, copied = iter(range(of.parts)), memoryview(b""), 0
    for path, file in zip(paths_in(top, of), of.files, strict=True):
        await asyncio.to_thread(_append, path, b"")
        left = file.size
        while left:
            await asyncio.to_thread(_require_room, top, of.size - copied)
            held = held or memoryview(await uploaded.load_part(store, of, next(parts)))
            piece, held = held[:left], held[left:]
            await asyncio.to_thread(_append, path, piece)
            left, copied = left - len(piece), copied + len(piece)
            yield copied


def most_items(of: Import) -> int:
    """A message costs the store far more than the few bytes to which an archive can shrink it."""
    return _SPARE_ITEMS + of.size // _ITEM_BYTES


def mail_in(top: Path, paths: Sequence[Path], most: int) -> Iterator[Item]:
    """What is said of a file names it as its owner does, and quotes no library."""
    where = re.compile(rf"{re.escape(str(top))}/\d+/?")
    for item in sources.find(paths, is_upload=True):
        if isinstance(item, Found | Skipped | Collections) and (most := most - 1) < 0:
            yield _TOO_DENSE
            return
        match item:
            case Skipped(name, reason):
                yield Skipped(where.sub("", name), _LIBRARY_WORDS.sub(r"\1", reason))
            case Notice(text):
                yield replace(item, text=where.sub("", text))
            case Found(marks=marks) if _too_deep(marks.folder, *marks.tags):
                folder, tags = marks.folder[:MAX_DEPTH], tuple(t[:MAX_DEPTH] for t in marks.tags)
                yield replace(item, marks=replace(marks, folder=folder, tags=tags, tag_keywords=()))
            case Collections(folders, tags, keywords, unsubscribed):
                keywords = tuple(pair for pair in keywords if not _too_deep(pair[0]))
                keywords, unsubscribed = keywords[:MAX_COLLECTIONS], unsubscribed[:MAX_COLLECTIONS]
                yield Collections(
                    _shallow(folders), _shallow(tags), keywords, _shallow(unsubscribed)
                )
            case _:
                yield item


def _too_deep(*paths: NamePath) -> bool:
    """What a folder or tag costs the worker grows with the square of its depth."""
    return any(len(path) > MAX_DEPTH for path in paths)


def _shallow(paths: Sequence[NamePath]) -> tuple[NamePath, ...]:
    return tuple(path for path in paths if not _too_deep(path))


def _file_name(name: str) -> str:
    """A long one keeps its end, which may say what it is."""
    name = re.sub(r"[\x00-\x1f\x7f/\\]", "_", name)
    name = name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore")
    return name if name.strip(". ") else "mail"


def _require_room(top: Path, size: int) -> None:
    """Other imports may be filling the same disk."""
    if shutil.disk_usage(top).free < size + _SPARE_BYTES:
        raise OSError(errno.ENOSPC, f"{top.parent} has no room for {size:,} bytes")


def _append(path: Path, data: bytes | memoryview) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(data)
