"""Brings a directory to hold folders of mail, as mbox files or as a Maildir++.

A writer is told all the mail that there is, and answers with that whose bytes it lacks. Whatever
else an earlier export wrote is removed last, so mail that has moved is never missing from both
places. No name is used as a path before it has been made a harmless file name.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from mailstore.errors import Conflict
from mailstore.mime.utf7 import encode_utf7
from mailstore.transfer.formats import maildir, manifest, mbox, names
from mailstore.transfer.found import Collections, Marks, NamePath
from mailstore.transfer.outbound.export_directory import (
    ExportDirectory,
    create,
    partial_of,
    replace_file,
)

# File systems allow 255 and 1,024 or more. The rest is for suffixes and the directory's own path.
_MAX_NAME_BYTES = 200
_MAX_PATH_BYTES = 600
_MAX_MAILDIR_BYTES = 230  # one name holds the whole path of a folder
_MAILDIR_PARTS = ("cur", "new", "tmp")
_MAILDIR_FOLDER = "maildirfolder"
_SERIAL = re.compile(r"-?\d+\.Q(\d+)T\d+\.mailstore,")
_NO_TAGS = manifest.TagSet()


class Format(StrEnum):
    MBOX = "mbox"
    MAILDIR = "maildir"


class Entry(NamedTuple):
    """A message, but for its bytes."""

    serial: int  # stands for this message in every export of its account
    size: int
    marks: Marks
    received_at: int


class MboxWriter:
    """`Work.mbox`, with its subfolders in `Work.mbox.sbd/`, where Thunderbird looks for them.

    A file is added to if its folder has only gained new mail, and is otherwise written anew.
    """

    def __init__(self, directory: ExportDirectory, collections: Collections) -> None:
        self._directory, self._collections = directory, collections
        self._paths = mbox_paths(collections.folders)
        self._written: dict[NamePath, list[Entry]] = {}
        self._files: dict[NamePath, Path] = {}  # those that are being written to

    def begin(self, entries: Sequence[Entry]) -> list[Entry]:
        directory, sound = self._directory, self._sound_files()
        by_folder: dict[NamePath, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_folder[entry.marks.folder].append(entry)
        for folder, path in self._paths.items():
            old, now = sound.get(path), by_folder[folder]
            if old is None or _digest(now[: old.messages]) != old.digest:
                self._written[folder], self._files[folder] = [], partial_of(directory.at(path))
                continue
            self._written[folder] = now[: old.messages]
            if len(now) > old.messages:
                self._files[folder] = directory.at(path)
        directory.begin(self._paths[folder] for folder in self._files)
        for folder, file in self._files.items():
            if file != directory.at(self._paths[folder]):
                file.parent.mkdir(mode=0o700, exist_ok=True)
                create(file).close()
        there = {entry.serial for written in self._written.values() for entry in written}
        return [entry for entry in entries if entry.serial not in there]

    def write(self, folder: NamePath, messages: Iterable[tuple[Entry, bytes]]) -> None:
        with self._files[folder].open("ab") as file:
            for entry, raw in messages:
                file.writelines(mbox.exported(raw, entry.marks, entry.received_at))
                self._written[folder].append(entry)

    def finish(self) -> None:
        directory, contents = self._directory, {}
        for folder, path in self._paths.items():
            if folder in self._files:
                self._files[folder].replace(directory.at(path))
            written, size = self._written[folder], directory.at(path).stat().st_size
            contents[path] = manifest.MboxContent(len(written), _digest(written), size)
        for path in sorted(directory.own - contents.keys(), reverse=True):
            directory.at(path).unlink(missing_ok=True)
            partial_of(directory.at(path)).unlink(missing_ok=True)
            if "/" in path:
                _remove_if_empty(directory.at(path).parent)
        directory.finish(
            manifest.ExportManifest(self._collections, self._paths, (), directory.origin, contents)
        )

    def _sound_files(self) -> dict[str, manifest.MboxContent]:
        directory, sound = self._directory, {}
        for path, content in directory.earlier.mboxes.items():
            if path not in directory.touched and (file := directory.at(path)).exists():
                if file.stat().st_size != content.size:
                    raise Conflict(
                        f"Another program has changed {file}, and an export never overwrites "
                        "that: move it away, or name a new directory"
                    )
                sound[path] = content
        return sound


class MaildirWriter:
    """The inbox at the top and the other folders in `.Work.Plans`, with the messages untouched.

    A file's place and name say all about its message, so any change is a rename.
    """

    def __init__(self, directory: ExportDirectory, collections: Collections) -> None:
        self._directory, self._collections = directory, collections
        self._paths: dict[NamePath, str] = {}
        self._keywords: dict[NamePath, list[str]] = defaultdict(list)
        self._left_over: list[Path] = []
        # Each keeps its number, so that one new set does not rename the files of all the others.
        tags = set(collections.tags)
        earlier = directory.earlier.tag_sets or [_NO_TAGS]
        self._tag_sets = [each if tags.issuperset(each.tags) else _NO_TAGS for each in earlier]
        self._set_numbers = {each: n for n, each in reversed(list(enumerate(self._tag_sets)))}
        taken: set[str] = set()
        for folder in sorted(collections.folders):
            parent, is_inbox = self._paths.get(folder[:-1]), folder == (names.INBOX,)
            self._paths[folder] = "" if is_inbox else _maildir_name(parent, folder[-1], taken)

    def begin(self, entries: Sequence[Entry]) -> list[Entry]:
        self._directory.begin(self._paths.values())
        for path in self._paths.values():
            (folder := self._directory.at(path)).mkdir(mode=0o700, exist_ok=True)
            for part in _MAILDIR_PARTS:
                (folder / part).mkdir(mode=0o700, exist_ok=True)
            if path:
                replace_file(folder / _MAILDIR_FOLDER, b"")
        there, lacking = self._earlier_files(), []
        for entry in entries:
            old, new = there.pop(entry.serial, None), self._file_of(entry)
            if old and old.stat().st_size != entry.size:
                old.unlink()
                old = None
            if old is None:
                lacking.append(entry)
            elif old != new:
                old.rename(new)
        self._left_over += there.values()
        return lacking

    def write(self, folder: NamePath, messages: Iterable[tuple[Entry, bytes]]) -> None:
        for entry, raw in messages:
            path = self._file_of(entry)
            with create(draft := path.parent.with_name("tmp") / path.name) as file:
                file.write(raw)
            os.utime(draft, (entry.received_at, entry.received_at))
            draft.rename(path)

    def finish(self) -> None:
        directory = self._directory
        for file in self._left_over:
            file.unlink()
        for path in directory.own - set(self._paths.values()):
            _remove_maildir(directory.at(path))
        for folder, path in self._paths.items():
            if keywords := self._keywords[folder]:
                replace_file(
                    directory.at(path) / maildir.KEYWORDS, maildir.write_keywords(keywords)
                )
            else:
                (directory.at(path) / maildir.KEYWORDS).unlink(missing_ok=True)
        unsubscribed = set(self._collections.unsubscribed)
        subscribed = (path for folder, path in self._paths.items() if folder not in unsubscribed)
        replace_file(directory.top / maildir.SUBSCRIPTIONS, maildir.write_subscriptions(subscribed))
        tag_sets = tuple(self._tag_sets)
        directory.finish(
            manifest.ExportManifest(self._collections, self._paths, tag_sets, directory.origin)
        )

    def _earlier_files(self) -> dict[int, Path]:
        """By serial. Files that other programs have put there are left alone."""
        found: dict[int, Path] = {}
        for path in sorted(self._directory.own):
            folder = self._directory.at(path)
            for file in [file for part in _MAILDIR_PARTS for file in (folder / part).glob("*")]:
                if match := _SERIAL.match(file.name):
                    if file.parent.name == "tmp" or int(match[1]) in found:
                        file.unlink()
                    else:
                        found[int(match[1])] = file
        return found

    def _file_of(self, entry: Entry) -> Path:
        marks = entry.marks
        tag_set = manifest.TagSet(marks.tags, marks.keywords, marks.sent_by)
        if tag_set not in self._set_numbers:
            self._set_numbers[tag_set] = len(self._tag_sets)
            self._tag_sets.append(tag_set)
        exported = maildir.Exported(entry.received_at, self._set_numbers[tag_set])
        letters = self._letters(marks.folder, list(dict.fromkeys(marks.all_keywords)))
        name = maildir.file_name(entry.serial, entry.size, exported, marks, letters)
        return self._directory.at(self._paths[marks.folder]) / "cur" / name

    def _letters(self, folder: NamePath, words: Sequence[str]) -> str:
        known = self._keywords[folder]
        known += [word for word in words if word not in known][: len(maildir.LETTERS) - len(known)]
        return "".join(maildir.LETTERS[known.index(word)] for word in words if word in known)


Writer = MboxWriter | MaildirWriter


def writer_for(directory: ExportDirectory, collections: Collections) -> Writer:
    is_mbox = directory.origin.format == Format.MBOX
    return (MboxWriter if is_mbox else MaildirWriter)(directory, collections)


def mbox_paths(folders: Iterable[NamePath]) -> dict[NamePath, str]:
    paths: dict[NamePath, str] = {}
    taken: set[str] = set()
    for folder in sorted(folders):
        name = re.sub(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[. ]', "_", folder[-1])
        parent = f"{paths[folder[:-1]]}.sbd/" if folder[:-1] in paths else ""
        if len(parent.encode()) > _MAX_PATH_BYTES:
            parent = ""
        paths[folder] = _unused(parent, name, taken) + ".mbox"
    return paths


def _digest(entries: Iterable[Entry]) -> str:
    digest = blake2b(digest_size=16)
    for serial, _, m, _ in entries:
        flags = (m.seen, m.starred, m.answered, m.draft, m.deleted)
        digest.update(msgpack.encode((serial, flags, m.tags, m.all_keywords, m.sent_by)))
    return digest.hexdigest()


def _remove_maildir(folder: Path) -> None:
    """Unless another program has put mail there."""
    if not any(any((folder / part).glob("*")) for part in _MAILDIR_PARTS):
        for name in (_MAILDIR_FOLDER, maildir.KEYWORDS):
            (folder / name).unlink(missing_ok=True)
        for part in _MAILDIR_PARTS:
            _remove_if_empty(folder / part)
        _remove_if_empty(folder)


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()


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
