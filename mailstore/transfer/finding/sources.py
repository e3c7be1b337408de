"""Finds the mail under a path, telling its forms apart by their content."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from mailstore.mail.model import folder_names
from mailstore.mail.model.values import MAX_MESSAGE_BYTES
from mailstore.transfer.disk import forms
from mailstore.transfer.disk.files import File, Place, Walk
from mailstore.transfer.disk.streams import Stream, Unreadable
from mailstore.transfer.finding.arrivals import first_past, in_maildir_name
from mailstore.transfer.finding.built_ins import BuiltIns
from mailstore.transfer.finding.layout import Layout
from mailstore.transfer.formats import (
    dovecot,
    dovecot_sieve,
    emlx,
    maildir,
    manifest,
    marks,
    mbox,
    names,
    pst,
    readpst,
)
from mailstore.transfer.found import (
    TOO_LARGE,
    Collections,
    Found,
    Item,
    Marks,
    NamePath,
    Notice,
    Numbering,
    Position,
    Skipped,
)

_NO_FLAGS = (
    "Thunderbird keeps no flags or tags in the files of ImapMail, so read, starred and answered "
    "may be wrong for that mail."
)
_FROM_THE_SERVER = (
    "To keep them, import from the server instead, with "
    "`mailstore import ADDRESS imaps://user@host`."
)
_OUTLOOK = "is an Outlook data file, which only the operator of this server can import"
_DETACHED = "is an attachment that `readpst -S` took out of its message; import the .pst itself"

# The folders of each Outlook file that has been unpacked, so that a survey need not do it again.
_PstFolders = dict[str, list[NamePath]]


def name_of(paths: Sequence[Path]) -> str:
    """By which a later import of the same paths is known to be of the same source."""
    return "\0".join(sorted({os.path.realpath(path) for path in paths}))


def find(paths: Sequence[Path], *, is_upload: bool = False) -> Iterator[Item]:
    """Everything under `paths`, with a `Position` in bytes on disk now and then.

    An upload is never given to `readpst`, which would unpack it to disk without bound.
    """
    pst_folders: _PstFolders = {}
    built_ins = BuiltIns(partial(_survey, paths, pst_folders, is_upload))
    walks = [_Source(path, built_ins.choose, pst_folders, is_upload).walk() for path in paths]
    told: set[Notice] = set()
    before, total = 0, sum(walk.size() for walk in walks)
    for path, walk in zip(paths, walks, strict=True):
        for count, item in enumerate(walk):
            if count % 100 == 0 or (isinstance(item, Found) and len(item.raw) > 2**20):
                yield Position(before + walk.position(), total)
            yield from built_ins.news()
            if isinstance(item, Skipped) and dovecot_sieve.is_own_file(path, item.name):
                continue
            if isinstance(item, Notice):
                if item in told:
                    continue
                told.add(item)
            yield item
        before += walk.position()
    yield Position(total, total)


def _survey(
    paths: Sequence[Path], pst_folders: _PstFolders, is_upload: bool, choose: names.Choose
) -> None:
    sources = (_Source(path, choose, pst_folders, is_upload, is_survey=True) for path in paths)
    for _ in chain.from_iterable(source.walk() for source in sources):
        pass


def _is_exported(place: Place) -> bool:
    return bool(place and maildir.read_exported(place[-1]))


class _Source:
    """One of the paths being imported."""

    def __init__(
        self,
        root: Path,
        choose: names.Choose,
        pst_folders: _PstFolders,
        is_upload: bool,
        *,
        is_survey: bool = False,
    ) -> None:
        self._root = root
        self._above = Path(os.path.realpath(root)).parts
        self._choose = choose
        self._pst_folders = pst_folders
        self._is_upload, self._is_survey = is_upload, is_survey
        self._untold: list[Collections] = []
        self._met_readpst = False  # until then, loose messages are spared the layout's walk

    def walk(self) -> Walk[Item]:
        return Walk(self._root, self._visit, lambda at: _is_exported(at) or self._is_detached(at))

    def _is_detached(self, place: Place) -> bool:
        return self._met_readpst and self._layout.outlook.is_attachment(place)

    @cached_property
    def _layout(self) -> Layout:
        layout = Layout(self._root, self._choose)
        if (settings := layout.settings()) != Collections():
            self._untold.append(settings)
        return layout

    def _visit(self, file: File) -> Iterator[Item]:
        if file.stream and ("ImapMail" in file.place or "ImapMail" in self._above):
            yield Notice(_NO_FLAGS if self._is_upload else f"{_NO_FLAGS} {_FROM_THE_SERVER}")
        for item in self._items(file):
            if self._untold:  # before the first folder, which it took the layout to name
                yield self._untold.pop()
            if isinstance(item, Found):  # a path that is given twice is two containers
                item = replace(item, container=f"{id(self)} {item.container or file.place[:-1]}")
            yield item

    def _items(self, file: File) -> Iterator[Item]:
        place, stream = file.place, file.stream
        name = place[-1] if place else self._root.name
        if "__MACOSX" in place:
            return
        if stream is None:
            if place[-1:] == ("cur",):
                yield _folder(self._layout.maildir_folder(place[:-1]))
        elif self._in_maildir(place):
            # `tmp` holds deliveries that were never finished.
            if place[-2] != "tmp" and not name.startswith(".") and not forms.LITTER.fullmatch(name):
                yield from self._maildir_message(file, stream)
        elif self._is_detached(place):
            yield Skipped(stream.name, _DETACHED)
        elif place and name == dovecot.UID_LIST:
            yield from self._uid_list(place[:-1], stream.name)
        elif name == manifest.NAME:
            yield _exported_collections(stream)
        elif not place or forms.LITTER_DIRECTORIES.isdisjoint(place):
            yield from self._by_content(file, stream, name)

    def _in_maildir(self, place: Place) -> bool:
        inside = len(place) > 1 and place[-2] in ("cur", "new", "tmp")
        return inside and self._layout.is_maildir(place[:-2])

    def _uid_list(self, directory: Place, name: str) -> Iterator[Numbering | Notice]:
        if self._layout.is_maildir(directory):
            damaged = Notice(f"{name} is damaged, so that folder's mail gets new UIDs.")
            yield self._numbering(directory) or damaged

    def _numbering(self, directory: Place) -> Numbering | None:
        uids = self._layout.uid_lists.get(directory)
        if uids is None:
            return None
        return Numbering(self._layout.maildir_folder(directory), uids.uid_validity, uids.uid_next)

    def _by_content(self, file: File, stream: Stream, name: str) -> Iterator[Item]:
        start = stream.peek(forms.SNIFF_BYTES)
        length = emlx.LENGTH.match(start)
        from_readpst = readpst.holds_mail(file.place, start)
        self._met_readpst |= from_readpst
        if start.startswith(pst.MAGIC):
            yield from self._pst(file, stream)
        elif readpst.holds_other_items(name, start):
            yield readpst.NOT_MAIL
        elif mbox.starts(start):
            yield from self._mbox(file, stream, name)
        elif length and forms.is_message(start[length.end() :], name):
            found = emlx.read(stream, file.time)
            yield _filed(found, self._layout.apple_folder(file.place[:-1]))
            if emlx.lacks_attachments(name, found.raw):
                reason = "are not in that file; use Apple Mail's Export Mailbox to get them"
                yield Skipped(f"the attachments of {stream.name}", reason)
        elif forms.is_message(start, name) or _is_exported((name,)):
            found = _single(_read_message(stream), name, file.time)
            yield _filed(found, self._layout.outlook_folder(file.place) if from_readpst else ())
        elif self._is_litter(file.place, name):
            return
        elif stream.read_fully(2 * forms.SNIFF_BYTES).removeprefix(b"\xef\xbb\xbf").strip():
            raise Unreadable(stream.name, forms.why_not_mail(start))
        elif (
            forms.named_mbox(name)
            or folder_names.built_in(name)
            or self._layout.is_mailbox(file.place)
        ):
            yield _folder(self._layout.mbox_folder(file.place))
        else:
            raise Unreadable(stream.name, "is empty")

    def _is_litter(self, place: Place, name: str) -> bool:
        return (
            bool(forms.LITTER.fullmatch(name))
            or forms.is_takeout_setting((*self._above, *place))
            or (self._met_readpst and self._layout.outlook.is_second_copy(place))
        )

    def _pst(self, file: File, stream: Stream) -> Iterator[Item]:
        if self._is_upload:
            raise Unreadable(stream.name, _OUTLOOK)
        if self._is_survey and stream.name in self._pst_folders:
            for path in self._pst_folders[stream.name]:
                yield _folder(names.usual(path, self._choose))
            return
        with pst.unpacked(file, stream) as unpacked:
            self._pst_folders[stream.name] = list(unpacked.folders.values())
            for directory, path in unpacked.folders.items():
                folder = names.usual(path, self._choose)
                if not self._is_survey:
                    for each in pst.messages(directory, folder, stream.name, file.time):
                        yield _held(each, str(directory)) if isinstance(each, Found) else each
            yield from unpacked.remarks

    def _maildir_message(self, file: File, stream: Stream) -> Iterator[Found]:
        directory, name = file.place[:-2], file.place[-1]
        raw, keywords = _read_message(stream), self._layout.keywords(directory)
        uids = self._layout.uid_lists.get(directory)
        uid, uidl = uids.messages.get(maildir.unique_part(name), (0, "")) if uids else (0, "")
        if exported := maildir.read_exported(name):
            flags = maildir.read_marks(name, keywords) or Marks()
            if tag_set := self._layout.tag_set(directory, exported.tag_set):
                flags = replace(flags, **tag_set._asdict(), tag_keywords=())
            found = Found(raw, flags, exported.received_at)
        elif forms.is_opaque(raw[: forms.SNIFF_BYTES]):
            raise Unreadable(stream.name, forms.why_not_mail(raw))
        elif raw:
            written = first_past(in_maildir_name(name), file.time)
            found = _single(mbox.drop_envelope(raw), name, written, keywords, has_uid=bool(uid))
            found = replace(found, received_at=self._layout.file_times.arrival(file.time))
        else:
            raise Unreadable(stream.name, "is empty")
        numbering, container = self._numbering(directory), str(directory)
        found = replace(found, numbering=numbering, uid=uid, uidl=uidl, container=container)
        yield _filed(found, self._layout.maildir_folder(directory))

    def _mbox(self, file: File, stream: Stream, name: str) -> Iterator[Item]:
        entries = mbox.split(stream)
        first = next(entries)
        in_thunderbird = any(part.lower().endswith(".sbd") for part in file.place)
        if first.last and not in_thunderbird and forms.is_saved_message(name, first.envelope):
            raw = first.take()
            if raw is None or len(raw) > MAX_MESSAGE_BYTES:
                raise Unreadable(stream.name, TOO_LARGE)
            yield _single(
                raw, name, first_past(mbox.delivery_time(first.envelope) or None, file.time)
            )
            return
        folder: NamePath | None = None  # Takeout never needs it, and is spared the second walk
        for number, entry in enumerate(chain([first], entries), 1):
            called = f"message {number} of {stream.name}"
            found = _mbox_message(entry, file.time, called, self._choose)
            if isinstance(found, Found):
                found = _held(found, str(file.place))
            if isinstance(found, Skipped) or (found and found.marks.folder):
                yield found
                continue
            if folder is None:
                folder = self._layout.mbox_folder(file.place)
                yield _folder(folder)
            if found:
                yield _filed(found, folder)


def _mbox_message(
    entry: mbox.MboxEntry, file_time: int, name: str, choose: names.Choose
) -> Found | Skipped | None:
    content = entry.take()
    if content is None:
        return Skipped(name, TOO_LARGE)
    found = mbox.read_exported(entry.envelope, content)
    if found is None:
        raw = mbox.message(content, is_escaped=entry.is_escaped)
        fields = marks.fields(raw)
        if marks.is_gone(raw, fields) or not raw or raw.isspace():
            return None
        time = first_past(mbox.delivery_time(entry.envelope) or None, file_time)
        filed = marks.of_mbox_message(fields, choose)
        found = Found(raw, filed, file_time=time, is_labelled=marks.is_takeout(fields))
    return found if len(found.raw) <= MAX_MESSAGE_BYTES else Skipped(name, TOO_LARGE)


def _read_message(stream: Stream) -> bytes:
    raw = stream.read_fully(MAX_MESSAGE_BYTES + 1)
    if len(raw) > MAX_MESSAGE_BYTES:
        raise Unreadable(stream.name, TOO_LARGE)
    return raw


def _single(
    raw: bytes,
    name: str,
    time: int,
    keywords: Mapping[str, str] | None = None,
    *,
    has_uid: bool = False,
) -> Found:
    flags = maildir.read_marks(name, keywords or {}, has_uid=has_uid)
    return Found(raw, flags or marks.of_message(marks.fields(raw)), file_time=time)


def _held(found: Found, container: str) -> Found:
    return replace(found, container=container)


def _filed(found: Found, folder: NamePath) -> Found:
    if found.marks.folder or not folder:
        return found
    return replace(found, marks=replace(found.marks, folder=folder))


def _folder(folder: NamePath) -> Collections:
    return Collections((folder,) if folder else ())


def _exported_collections(stream: Stream) -> Collections:
    found = manifest.decode(stream.read_fully(manifest.MAX_BYTES))
    if found is None:
        raise Unreadable(stream.name, "is damaged, so folders are named after their files")
    return found.collections
