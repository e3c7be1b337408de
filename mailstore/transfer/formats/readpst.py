"""The directories that `readpst` leaves, each of which is a folder of Outlook's.

| Option | The mail of the folder `Work` |
|---|---|
| `-r`, `-u` | `Top/Work/mbox` |
| `-e`, `-m` | `Top/Work/1.eml` |
| `-M`, `-S` | `Top/Work/1`, and with `-S` its attachments in `Top/Work/1-name.pdf` |
| `-k` | `.Top.directory/.Work.directory/Work.mbox` |

`Top` is Outlook's name for the whole file, and no folder. The path being imported may start above
it or at it, so it is told by its name or by the built-in folders in it.
"""

import re

from mailstore.mail.model import folder_names
from mailstore.transfer.disk.files import Place
from mailstore.transfer.formats import names
from mailstore.transfer.found import NamePath, Notice

NOT_MAIL = Notice("Outlook's contacts, calendars and journals are not mail, and are left out.")

_NUMBERED = re.compile(r"\d{1,9}(\.eml)?")
_ATTACHMENT = re.compile(r"(\d{1,9})-.")
_KMAIL = re.compile(r"\A\.(.+)\.directory\Z")
_SIGNATURE = re.compile(rb'\AFrom "[^\n]*" |boundary="--boundary-LibPST-iamunique-')
_OTHER_ITEMS = re.compile(r"(.*\.)?(contacts|calendar|journal)|\d{1,9}(\.vcf|\.ics)?")
_ROOT = re.compile(r"(?i)ipm_subtree|top of (information store|personal folders|outlook data file)")
_TOP = re.compile(r"(?i)(my )?outlook data file.*|(personal|archive) folders|.*\.[op]st")


def may_hold_mail(place: Place) -> bool:
    if len(place) < 2 or place[-2].lower().endswith((".mbox", ".sbd")):
        return False
    name = place[-1]
    in_kmail = name.endswith(".mbox") and place[-2] == f".{name[:-5]}.directory"
    return name == "mbox" or in_kmail or bool(_NUMBERED.fullmatch(name))


def holds_mail(place: Place, start: bytes) -> bool:
    """Other programs use such names too, so the content or a directory must show Outlook."""
    return may_hold_mail(place) and bool(
        _SIGNATURE.search(start) or any(map(_TOP.fullmatch, _unwrapped(place[:-1])))
    )


def holds_other_items(name: str, start: bytes) -> bool:
    return start.startswith((b"BEGIN:VC", b"BEGIN:VJ")) and bool(_OTHER_ITEMS.fullmatch(name))


def below_root(path: NamePath) -> NamePath:
    """Files that come from Exchange have further levels above the folders that Outlook shows."""
    roots = (depth for depth, name in enumerate(path, 1) if _ROOT.fullmatch(name))
    return path[next(roots, 0) :]


class Trees:
    """All such directories under one path."""

    def __init__(self) -> None:
        self._files: set[Place] = set()
        self._with_built_ins: set[NamePath] = set()

    def note(self, place: Place) -> None:
        self._files.add(place)
        path = _unwrapped(place[:-1])
        for depth, name in enumerate(path):
            # A whole file may be named as the archive is.
            if folder_names.built_in(name) not in (None, names.ARCHIVE):
                self._with_built_ins.add(path[:depth])

    def folder(self, place: Place) -> NamePath | None:
        """Of a file that was noted, by Outlook's names."""
        if place not in self._files:
            return None
        path = _unwrapped(place[:-1])
        if (rooted := below_root(path)) != path:
            return rooted
        for depth in range(len(path) + 1):
            if path[:depth] in self._with_built_ins or (depth and _TOP.fullmatch(path[depth - 1])):
                return path[depth:]
        return path

    def is_attachment(self, place: Place) -> bool:
        beside = _ATTACHMENT.match(place[-1]) if place else None
        return bool(beside and (*place[:-1], beside[1]) in self._files)

    def is_second_copy(self, place: Place) -> bool:
        """`-m` writes each message in Outlook's own format too."""
        return place[-1].endswith(".msg") and (*place[:-1], f"{place[-1][:-4]}.eml") in self._files


def _unwrapped(directory: Place) -> NamePath:
    return tuple(_KMAIL.sub(r"\1", name) for name in directory)
