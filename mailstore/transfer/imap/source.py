"""An account on another IMAP server, as the import takes it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import lru_cache, partial

from mailstore.transfer.formats import marks
from mailstore.transfer.found import (
    Collections,
    Item,
    Listed,
    Listing,
    Marks,
    NamePath,
    Notice,
    Numbering,
    Position,
    Skipped,
)
from mailstore.transfer.imap import gmail
from mailstore.transfer.imap.client import Refused
from mailstore.transfer.imap.folders import Folder, decode_name, named_here, own_folders
from mailstore.transfer.imap.login import Login
from mailstore.transfer.imap.reading import Entry, Opened, Reader

_PER_POSITION = 100


def read(login: Login) -> Iterator[Item]:
    """Positions count messages, and the last has the number that the server holds."""
    with closing(Reader(login)) as reader:
        yield from _Account(reader).items()


class _Account:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._is_gmail = reader.persist(lambda client: gmail.CAPABILITY in client.capabilities)
        self._met = gmail.Met()
        self._done = self._total = 0

    def items(self) -> Iterator[Item]:
        folders = self._reader.persist(own_folders)
        if self._is_gmail:
            yield Collections(tags=gmail.labels(folders))
            folders = gmail.with_all_mail(folders)
        else:
            for view in (_called(folder) for folder in folders if folder.is_view):
                yield Notice(f"Left out: {view} only shows mail that is in other folders.")
            folders, choices = named_here([folder for folder in folders if not folder.is_view])
            yield from choices
            unsubscribed = tuple(folder.path for folder in folders if not folder.is_subscribed)
            yield Collections(unsubscribed=unsubscribed)
        counts = {each: self._reader.count(each.name) for each in folders if each.holds_mail}
        self._total = sum(counts.values())
        for folder in folders:
            try:
                if folder.holds_mail:
                    yield from self._folder(folder, counts[folder])
                else:
                    yield Collections((folder.path,))
            except Refused as refusal:
                yield Skipped(_called(folder), f"could not be read ({refusal})")
        yield Position(self._total, self._total)

    def _folder(self, folder: Folder, expected: int) -> Iterator[Item]:
        opened = self._reader.open(folder.name)
        numbering = Numbering(
            folder.path, opened.uid_validity, opened.uid_next, opened.highest_modseq,
            is_folder=not folder.is_view,
        )  # fmt: skip
        fetch = partial(self._fetch, folder)
        self._total += opened.messages - expected
        yield Collections((folder.path,))
        listed = 0
        for entries in self._reader.entries(opened, gmail=self._is_gmail):
            listed += len(entries)
            wanted = self._once(folder, entries)
            self._total -= len(entries) - len(wanted)
            yield Listing(numbering, [_listed(folder.path, entry) for entry in wanted], fetch)
            self._done += len(wanted)
            yield Position(self._done, self._total)
        if not opened.messages:
            yield Listing(numbering, [], fetch)
        self._account_for(opened, listed)

    def _once(self, folder: Folder, entries: list[Entry]) -> list[Entry]:
        if folder.is_view:
            self._met.add(entries)
        return self._met.others(entries) if self._is_gmail and not folder.is_view else entries

    def _account_for(self, opened: Opened, listed: int) -> None:
        """Mail that was counted and not listed must have been expunged meanwhile."""
        if listed < opened.messages:
            now = self._reader.open(opened.name)
            if now.messages - (now.uid_next - opened.uid_next) > listed:
                raise Refused(f"the server counts {opened.messages} messages, and lists {listed}")
        self._total -= opened.messages - listed

    def _fetch(
        self, folder: Folder, uids: Sequence[int]
    ) -> Iterator[tuple[int, bytes] | Skipped | Position]:
        try:
            for count, (uid, body) in enumerate(self._reader.bodies(uids), 1):
                if isinstance(body, bytes):
                    yield uid, body
                elif body.reason:
                    yield Skipped(f"the message with UID {uid} in {_called(folder)}", body.reason)
                else:
                    self._total -= 1
                if count % _PER_POSITION == 0:
                    yield Position(self._done + count, self._total)
        except Refused as refusal:
            yield Skipped(f"the rest of {_called(folder)}", f"could not be read ({refusal})")


def _called(folder: Folder) -> str:
    return f'the folder "{decode_name(folder.name)}"'


def _listed(folder: NamePath, entry: Entry) -> Listed:
    found = _marks(folder, entry.flags)
    if entry.gmail_labels:
        found = gmail.labelled(found, entry.gmail_labels)
    return Listed(entry.uid, found, entry.received_at)


@lru_cache(256)
def _marks(folder: NamePath, flags: tuple[bytes, ...]) -> Marks:
    system = {flag.lower() for flag in flags}
    return replace(
        marks.of_keywords(flag.decode(errors="replace") for flag in flags if flag[:1] != b"\\"),
        folder=folder,
        seen=b"\\seen" in system,
        starred=b"\\flagged" in system,
        answered=b"\\answered" in system,
        draft=b"\\draft" in system,
        deleted=b"\\deleted" in system,
    )
