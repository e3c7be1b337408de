"""Writes folders of mail into a new directory, as mbox files or as a Maildir++.

No name is used as a path before it has been made a harmless file name, and every file is created
exclusively, so nothing lands outside the directory or on top of something else.
"""

import os
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import IO

from mailstore.errors import Conflict
from mailstore.mime.utf7 import encode_utf7
from mailstore.transfer import maildir, manifest, mbox, names
from mailstore.transfer.found import Collections, Marks, NamePath

# File systems allow 255 and 1,024 or more. The rest is for suffixes and the directory's own path.
_MAX_NAME_BYTES = 200
_MAX_PATH_BYTES = 600
_MAX_MAILDIR_BYTES = 230  # one name holds the whole path of a folder

# A message's bytes, marks and `received_at`.
Message = tuple[bytes, Marks, int]


class Format(StrEnum):
    MBOX = "mbox"
    MAILDIR = "maildir"


class MboxWriter:
    """`Work.mbox`, with its subfolders in `Work.mbox.sbd/`, where Thunderbird looks for them."""

    def __init__(self, top: Path, folders: Iterable[NamePath]) -> None:
        self._top = top
        self._paths: dict[NamePath, str] = {}
        taken: set[str] = set()
        for folder in sorted(folders):
            name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]', "_", folder[-1])
            parent = f"{self._paths[folder[:-1]]}.sbd/" if folder[:-1] in self._paths else ""
            if len(parent.encode()) > _MAX_PATH_BYTES:
                parent = ""
            path = self._paths[folder] = _unused(parent, name, taken) + ".mbox"
            _at(top, parent).mkdir(mode=0o700, exist_ok=True)
            _create(_at(top, path)).close()

    def write(self, folder: NamePath, messages: Iterable[Message]) -> None:
        with _at(self._top, self._paths[folder]).open("ab") as file:
            for raw, marks, received_at in messages:
                file.writelines(mbox.exported(raw, marks, received_at))

    def finish(self, collections: Collections) -> None:
        _write_manifest(self._top, manifest.ExportManifest(collections, self._paths))


class MaildirWriter:
    """The inbox at the top and the other folders in `.Work.Plans`, with the messages untouched."""

    def __init__(self, top: Path, folders: Iterable[NamePath]) -> None:
        self._top = top
        self._paths: dict[NamePath, str] = {}
        self._keywords: dict[NamePath, list[str]] = {}
        self._tag_sets: dict[manifest.TagSet, int] = {((), ()): 0}
        self._written = 0
        taken: set[str] = set()
        for folder in sorted(folders):
            path = ""
            if folder != (names.INBOX,):
                path = _maildir_name(self._paths.get(folder[:-1]), folder[-1], taken)
                (top / path).mkdir(mode=0o700)
                _create(top / path / "maildirfolder").close()
            for part in ("cur", "new", "tmp"):
                (top / path / part).mkdir(mode=0o700)
            self._paths[folder] = path

    def write(self, folder: NamePath, messages: Iterable[Message]) -> None:
        directory = self._top / self._paths[folder]
        for raw, marks, received_at in messages:
            self._written += 1
            tag_set = self._tag_sets.setdefault((marks.tags, marks.keywords), len(self._tag_sets))
            exported = maildir.Exported(received_at, tag_set)
            letters = self._letters(folder, list(dict.fromkeys(marks.all_keywords)))
            name = maildir.file_name(self._written, len(raw), exported, marks, letters)
            with _create(directory / "tmp" / name) as file:
                file.write(raw)
            os.utime(directory / "tmp" / name, (received_at, received_at))
            (directory / "tmp" / name).rename(directory / "cur" / name)

    def _letters(self, folder: NamePath, words: Sequence[str]) -> str:
        known = self._keywords.setdefault(folder, [])
        known += [word for word in words if word not in known][: len(maildir.LETTERS) - len(known)]
        return "".join(maildir.LETTERS[known.index(word)] for word in words if word in known)

    def finish(self, collections: Collections) -> None:
        for folder, keywords in self._keywords.items():
            if keywords:
                with _create(self._top / self._paths[folder] / maildir.KEYWORDS) as file:
                    file.write(maildir.write_keywords(keywords))
        unsubscribed = set(collections.unsubscribed)
        subscribed = (path for folder, path in self._paths.items() if folder not in unsubscribed)
        with _create(self._top / maildir.SUBSCRIPTIONS) as file:
            file.write(maildir.write_subscriptions(subscribed))
        content = manifest.ExportManifest(collections, self._paths, tuple(self._tag_sets))
        _write_manifest(self._top, content)


Writer = MboxWriter | MaildirWriter


def open_writer(top: Path, format: Format, folders: Iterable[NamePath]) -> Writer:
    """Makes `top`, unless it is an empty directory, and an empty mailbox for each folder."""
    if os.path.lexists(top) and (not top.is_dir() or any(top.iterdir())):
        raise Conflict(f"{top} exists, and an export never overwrites: name a new directory")
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    return (MboxWriter if format is Format.MBOX else MaildirWriter)(top, folders)


def _maildir_name(parent: str | None, name: str, taken: set[str]) -> str:
    """A directory that Dovecot opens, under its parent's if there is room.

    Dovecot has no way to write `.` or `/` in a name, takes a first `~` for a home directory, and
    refuses UTF-7 that is cut short.
    """
    prefix = "." if parent is None else f"{parent or '.INBOX'}."
    if len(prefix) > _MAX_NAME_BYTES:
        prefix = "."
    room = min(_MAX_MAILDIR_BYTES - len(prefix), _MAX_NAME_BYTES - 20)
    name = re.sub(r"[./]|^~", "_", name)
    while len(encoded := encode_utf7(name)) > room:
        name = name[:-1]
    return _unused(prefix, encoded, taken)


def _unused(prefix: str, name: str, taken: set[str]) -> str:
    """A path that differs from all `taken`, even where case and accents' forms do not count."""
    stem = prefix + name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    path = stem
    while names.fold(path) in taken:
        path = f"{stem if path == stem else path}-{len(taken)}"
    taken.add(names.fold(path))
    return path


def _at(top: Path, path: str) -> Path:
    """File names are UTF-8, whatever the locale."""
    return top / os.fsdecode(path.encode())


def _create(path: Path) -> IO[bytes]:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _write_manifest(top: Path, content: manifest.ExportManifest) -> None:
    with _create(top / manifest.NAME) as file:
        file.write(manifest.encode(content))
