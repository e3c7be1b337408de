"""Gmail shows a message in a folder for each of its labels. It is read once, with its labels."""

from array import array
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mailstore.errors import InvalidRequest
from mailstore.transfer.formats import names
from mailstore.transfer.found import Marks, NamePath
from mailstore.transfer.imap.folders import Folder, decode_name
from mailstore.transfer.imap.reading import Entry

CAPABILITY = b"X-GM-EXT-1"

# A message can have several of these labels, and goes to the folder of the first.
_FOLDERS = {b"\\draft": names.DRAFTS, b"\\inbox": names.INBOX, b"\\sent": names.SENT}


def with_all_mail(folders: Sequence[Folder]) -> list[Folder]:
    """All Mail, and then the two whose mail it lacks."""
    everything = [replace(f, path=(names.ARCHIVE,)) for f in folders if b"\\all" in f.attributes]
    if not everything:
        raise InvalidRequest(
            'Gmail hides All Mail. In its settings, under Labels, turn on "Show in IMAP" for it.'
        )
    apart = ((folder, folder.special_use) for folder in folders)
    return everything + [
        replace(folder, path=(use,))
        for folder, use in apart
        if use in (names.SPAM, names.TRASH) and use
    ]


def labels(folders: Sequence[Folder]) -> tuple[NamePath, ...]:
    """The tags that the owner's labels become, as they do from Takeout."""
    own = (f for f in folders if f.holds_mail and not f.is_view and not f.special_use)
    return tuple((decode_name(folder.name),) for folder in own if folder.name != b"INBOX")


def labelled(marks: Marks, labels: Sequence[bytes]) -> Marks:
    folder, own = marks.folder, [(decode_name(each),) for each in labels if each[:1] != b"\\"]
    if folder == (names.ARCHIVE,):
        has = {label.lower() for label in labels}
        folder = next(((name,) for label, name in _FOLDERS.items() if label in has), folder)
    return replace(marks, folder=folder, tags=(*own, *marks.tags))


class Met:
    """The messages of All Mail, so that one that is deleted during the import comes only once."""

    def __init__(self) -> None:
        self._ids = array("Q")

    def add(self, entries: Sequence[Entry]) -> None:
        self._ids.extend(entry.gmail_id for entry in entries if entry.gmail_id)

    def others(self, entries: Sequence[Entry]) -> list[Entry]:
        met = np.isin(np.array([entry.gmail_id or 0 for entry in entries], np.uint64), self._ids)
        return [entry for entry, is_met in zip(entries, met, strict=True) if not is_met]
