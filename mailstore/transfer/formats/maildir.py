"""Maildir's file names, which hold a message's flags, and Dovecot's keywords and subscriptions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from string import ascii_lowercase

from mailstore.transfer.disk import compression
from mailstore.transfer.formats import marks, names
from mailstore.transfer.found import Marks

KEYWORDS = "dovecot-keywords"
SUBSCRIPTIONS = "subscriptions"
LETTERS = ascii_lowercase

# Where a colon cannot be in a file's name, programs and archivers put one of the others.
_INFO = re.compile(rf"[:;!_\uf022\uf03a]2,([A-Za-z]*)(?:{compression.SUFFIX})?$")
_EXPORTED = re.compile(r"(-?\d{1,12})\.Q\d+T(\d{1,9})\.mailstore,")


@dataclass(frozen=True, slots=True)
class Exported:
    received_at: int
    tag_set: int


def unique_part(file_name: str) -> str:
    """What stays of a file's name when its flags change."""
    return _INFO.sub("", file_name).partition(":")[0]


def read_marks(
    file_name: str, keywords: Mapping[str, str], *, has_uid: bool = False
) -> Marks | None:
    """None if the name has no place for flags, as that of new mail.

    Mail that another program holds as deleted goes to the trash, where its owner can see it.
    If it `has_uid`, apps know it as it is, and it stays.
    """
    info = _INFO.search(file_name)
    if info is None:
        return None
    letters, stays = info[1], has_uid or read_exported(file_name) is not None
    return replace(
        marks.of_keywords(keywords[letter] for letter in letters if letter in keywords),
        folder=(names.TRASH,) if "T" in letters and not stays else (),
        seen="S" in letters,
        starred="F" in letters,
        answered="R" in letters,
        draft="D" in letters,
        deleted="T" in letters and stays,
    )


def read_exported(file_name: str) -> Exported | None:
    match = _EXPORTED.match(file_name)
    return Exported(int(match[1]), int(match[2])) if match else None


def file_name(serial: int, size: int, exported: Exported, marks: Marks, letters: str) -> str:
    held = (marks.draft, marks.starred, marks.answered, marks.seen, marks.deleted)
    flags = "".join(compress("DFRST", held))
    unique = f"{exported.received_at}.Q{serial}T{exported.tag_set}.mailstore"
    return f"{unique},S={size}:2,{flags}{''.join(sorted(letters))}"


def read_keywords(data: bytes) -> dict[str, str]:
    """Keywords by the letter that stands for each."""
    lines = re.findall(r"(?m)^(\d\d?) (.+)", data.decode("utf-8-sig", errors="replace"))
    return {LETTERS[int(n)]: word.strip() for n, word in lines if int(n) < len(LETTERS)}


def read_subscriptions(data: bytes) -> set[str]:
    """The names of the folders' directories, from either version of Dovecot's file."""
    lines = data.decode("utf-8-sig", errors="replace").replace("\t", ".").splitlines()
    return {f".{name}" for line in lines for name in (line, line.removeprefix("INBOX."))}


def write_subscriptions(directories: Iterable[str]) -> bytes:
    """Version 2 of Dovecot's file, in which a tab parts the names of a folder. The top is ""."""
    folders = (directory[1:].replace(".", "\t") or "INBOX" for directory in directories)
    return "".join(f"{line}\n" for line in ("V\t2", "", *folders)).encode()


def write_keywords(keywords: Sequence[str]) -> bytes:
    return "".join(f"{n} {keyword}\n" for n, keyword in enumerate(keywords)).encode()
