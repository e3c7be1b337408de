"""What mail programs call the built-in folders, and how they spell names on disk."""

import unicodedata
from collections.abc import Callable

from mailstore.mail.model.folder_names import BUILT_IN_NAMES, built_in
from mailstore.transfer.found import NamePath

INBOX, SENT, DRAFTS, ARCHIVE, SPAM, TRASH = "Inbox", "Sent", "Drafts", "Archive", "Spam", "Trash"

# Whether a source's folder or label, whose name fits a built-in folder, becomes that folder.
Choose = Callable[[NamePath, str], bool]

_ORDER = {name: place for place, name in enumerate(BUILT_IN_NAMES)}
# Gmail keeps its own folders under these, and some servers keep every folder under the inbox.
_GMAIL = ("[gmail]", "[google mail]")
_PREFIXES = (*_GMAIL, "inbox")


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def rank(source: NamePath) -> tuple[bool, bool, bool, int, NamePath]:
    """Sorts the folders that fit one built-in folder, the best first."""
    name = fold(source[-1]).strip()
    is_exact = name == fold(BUILT_IN_NAMES[name])
    is_same = is_exact and len(source) == 1  # it could not stand beside the built-in folder
    return not is_same, fold(source[0]) not in _GMAIL, not is_exact, _ORDER[name], source


def usual(path: NamePath, choose: Choose) -> NamePath:
    """Another program's folder as it is known here."""
    # macOS stores names decomposed.
    path = tuple(unicodedata.normalize("NFC", name) for name in path if name.strip())
    for depth in (2, 1) if len(path) > 1 and fold(path[0]) in _PREFIXES else (1,):
        if path and (name := built_in(path[depth - 1])) and choose(path[:depth], name):
            return (name, *path[depth:])
    return path


class Spellings:
    """A mailbox would take `Work` and `work` for one folder, so the second gets a number."""

    def __init__(self) -> None:
        self._known: dict[tuple[NamePath, str], dict[str, int]] = {}

    def distinct(self, path: NamePath) -> NamePath:
        done: NamePath = ()
        for name in filter(str.strip, path):
            known = self._known.setdefault((tuple(map(fold, done)), fold(name)), {})
            number = known.setdefault(unicodedata.normalize("NFC", name), len(known) + 1)
            is_special = built_in(name) or fold(name) in _GMAIL
            done += (name if number == 1 or is_special else f"{name} ({number})",)
        return done
