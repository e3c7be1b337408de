"""Which folder a file's place stands for.

That can depend on files that come later: in a tar, a Maildir's keywords or an export's manifest
may follow the mail. So the source is walked once beforehand, if and when such a question comes up.
"""

import re
from array import array
from collections.abc import Iterable
from pathlib import Path

from mailstore.mail.model import folder_names
from mailstore.mime.utf7 import decode_utf7
from mailstore.transfer.disk import compression, forms
from mailstore.transfer.disk.files import File, Place, Walk
from mailstore.transfer.finding.arrivals import FileTimes
from mailstore.transfer.formats import dovecot, maildir, manifest, names, readpst
from mailstore.transfer.found import Collections, NamePath

_MBOX_SUFFIX = re.compile(rf"(?i)(\.(mbox|mbx|mbs))?({compression.SUFFIX})?$")
_APPLE_SUFFIX = re.compile(r"(?i)\.(imap)?mbox$")


class Layout:
    def __init__(self, root: Path, choose: names.Choose) -> None:
        self._choose = choose
        self._maildirs: set[Place] = set()
        self._with_subfolders: set[Place] = set()  # the tops of Maildir++ trees
        self._mailboxes: set[Place] = set()  # less the suffix that showed them to be one
        self._keywords: dict[Place, dict[str, str]] = {}
        self.uid_lists: dict[Place, dovecot.UidList | None] = {}
        self._subscriptions: dict[Place, set[str]] = {}
        self._manifests: dict[Place, manifest.ExportManifest] = {}
        self._exported: dict[Place, NamePath] = {}
        self._spellings = names.Spellings()
        self._maildir_folders: dict[Place, NamePath] = {}
        self._times = array("q")
        self.outlook = readpst.Trees()
        # The path itself names a folder only if it is Apple's `Name.mbox`, or the mbox in one.
        whole = root.absolute()
        own = whole.parent if whole.name == "mbox" else whole
        self._apple_root = (own.name,) if own.is_dir() and _APPLE_SUFFIX.search(own.name) else ()
        for _ in Walk(root, self._note, sealed=lambda place: place[-2:-1] == ("cur",)):
            pass  # what cannot be read is reported by the walk that imports
        self.file_times = FileTimes(self._times)
        for place in sorted(self._maildirs):  # so that the order of an archive decides nothing
            self._spellings.distinct(self._maildir_path(place))

    def _note(self, file: File) -> Iterable[None]:
        place = file.place
        if not place or "__MACOSX" in place:
            return ()
        above, name = place[:-1], place[-1]
        directory = above if file.stream else place
        if directory[-1:] in (("cur",), ("new",)):
            self._times.append(file.time)
        if (
            file.stream
            and readpst.may_hold_mail(place)
            and readpst.holds_mail(place, file.stream.peek(forms.SNIFF_BYTES))
        ):
            self.outlook.note(place)
        if _shows_maildir(directory, name):
            self._maildirs.add(directory[:-1])
            if len(directory) > 1 and _is_subfolder(directory[-2]):
                self._with_subfolders.add(directory[:-2])
        for depth, part in enumerate(place):
            if part.lower().endswith((".msf", ".sbd", ".mbox")):
                self._mailboxes.add((*place[:depth], part.rpartition(".")[0]))
        if file.stream and name == maildir.KEYWORDS:
            self._keywords[above] = maildir.read_keywords(file.stream.read_fully(2**16))
        if file.stream and name == maildir.SUBSCRIPTIONS:
            self._subscriptions[above] = maildir.read_subscriptions(file.stream.read_fully(2**22))
        if file.stream and name == dovecot.UID_LIST:
            self.uid_lists[above] = dovecot.read_uid_list(file.stream.read_fully(dovecot.MAX_BYTES))
        if file.stream and name == manifest.NAME:
            self._note_export(above, file.stream.read_fully(manifest.MAX_BYTES))
        return ()

    def _note_export(self, top: Place, data: bytes) -> None:
        if found := manifest.decode(data):
            self._manifests[top] = found
            for folder, path in found.paths.items():
                self._exported[_composed((*top, *filter(None, path.split("/"))))] = folder

    def settings(self) -> Collections:
        """The keywords of the source's tags, and the folders that it has no subscription to."""
        exports = [each.collections for each in self._manifests.values()]
        unsubscribed = [folder for each in exports for folder in each.unsubscribed]
        for place in sorted(self._maildirs):
            listed = self._subscriptions.get(place[:-1])
            if (
                place
                and _is_subfolder(place[-1])
                and listed is not None
                and place[-1] not in listed
            ):
                unsubscribed.append(self.maildir_folder(place))
        keywords = tuple(pair for each in exports for pair in each.tag_keywords)
        return Collections(tag_keywords=keywords, unsubscribed=tuple(unsubscribed))

    def is_maildir(self, place: Place) -> bool:
        return place in self._maildirs

    def is_mailbox(self, place: Place) -> bool:
        """Whether what stands beside a file shows it to be an mbox, even if it is empty."""
        return place in self._mailboxes or any(part.lower().endswith(".sbd") for part in place)

    def keywords(self, place: Place) -> dict[str, str]:
        return self._keywords.get(place, {})

    def tag_set(self, place: Place, number: int) -> manifest.TagSet | None:
        found = self._manifests.get(place) or self._manifests.get(place[:-1])
        return found.tag_sets[number] if found and number < len(found.tag_sets) else None

    def outlook_folder(self, place: Place) -> NamePath:
        return self._usual(*self.outlook.folder(place) or ())

    def mbox_folder(self, place: Place) -> NamePath:
        if self.outlook.folder(place) is not None:
            return self.outlook_folder(place)
        name = compression.without_suffix(place[-1]) if place else "mbox"
        if name.lower() == "mbox":
            return self.apple_folder(place[:-1])
        return self._exported_folder((*place[:-1], name)) or self._usual(
            *self._parents(place[:-1]), _MBOX_SUFFIX.sub("", place[-1], count=1)
        )

    def apple_folder(self, directory: Place) -> NamePath:
        """Of a file anywhere below `Name.mbox/`; of other files, no folder."""
        inside = [depth for depth, part in enumerate(directory) if _APPLE_SUFFIX.search(part)]
        own = (_APPLE_SUFFIX.sub("", name) for name in self._apple_root)
        return self._usual(*own, *self._parents(directory[: inside[-1] + 1] if inside else ()))

    def maildir_folder(self, place: Place) -> NamePath:
        if place not in self._maildir_folders:
            exported = self._exported_folder(place)
            self._maildir_folders[place] = exported or self._usual(*self._maildir_path(place))
        return self._maildir_folders[place]

    def _maildir_path(self, place: Place) -> NamePath:
        if self._is_top(place):
            return (names.INBOX,) if place in self._with_subfolders else ()
        own = place[-1].split(".") if _is_subfolder(place[-1]) else [place[-1]]
        return (*self._parents(place[:-1]), *map(decode_utf7, own))

    def _usual(self, *path: str) -> NamePath:
        return names.usual(self._spellings.distinct(path), self._choose)

    def _exported_folder(self, place: Place) -> NamePath | None:
        """An export's names are true: its `Junk` is its owner's own folder."""
        folder = self._exported.get(_composed(place))
        if folder and folder_names.built_in(folder[0]) == folder[0]:
            self._choose(folder[:1], folder[0])
        return folder

    def _is_top(self, place: Place) -> bool:
        return not place or place in self._with_subfolders or place[-1].lower() in _TOPS

    def _parents(self, directory: Place) -> Iterable[str]:
        """The directories that are mailboxes. The others, like `backup/`, name nothing."""
        for depth, name in enumerate(directory, 1):
            place = directory[:depth]
            if name.lower().endswith(".sbd"):
                yield _MBOX_SUFFIX.sub("", name[:-4], count=1)
            elif _APPLE_SUFFIX.search(name):
                yield _APPLE_SUFFIX.sub("", name)
            elif place in self._mailboxes:
                yield name
            elif place in self._maildirs and not self._is_top(place):
                yield from map(decode_utf7, name.split(".") if name[0] == "." else [name])


_TOPS = ("maildir", ".maildir")


def _is_subfolder(name: str) -> bool:
    return name.startswith(".") and name.lower() not in _TOPS


def _shows_maildir(directory: Place, name: str) -> bool:
    """Archives often leave out empty directories, and `new` alone could be anything."""
    if directory[-1:] == ("new",):
        dotted = len(directory) > 1 and directory[-2].startswith(".")
        return dotted or bool(re.match(r"\d{9,}\.", name))
    return directory[-1:] == ("cur",)


def _composed(place: Place) -> Place:
    return tuple(names.fold(name) for name in place)
