"""Maildir's file names, which hold a message's flags, and Dovecot's keywords and subscriptions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from mailstore.transfer import compression, marks, names
from mailstore.transfer.found import Marks, NamePath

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


def read_marks(file_name: str, keywords: Mapping[str, str]) -> Marks | None:
    """None if the name has no place for flags, as that of new mail."""
    info = _INFO.search(file_name)
    if info is None:
        return None
    letters = info[1]
    return Marks(
        folder=(names.TRASH,) if "T" in letters else (),
        tags=marks.tags(keywords[letter] for letter in letters if letter in keywords),
        seen="S" in letters,
        starred="F" in letters,
        answered="R" in letters,
    )


def read_exported(file_name: str) -> Exported | None:
    match = _EXPORTED.match(file_name)
    return Exported(int(match[1]), int(match[2])) if match else None


def file_name(serial: int, size: int, exported: Exported, marks: Marks, letters: str) -> str:
    flags = "F" * marks.starred + "R" * marks.answered + "S" * marks.seen
    unique = f"{exported.received_at}.Q{serial}T{exported.tag_set}.mailstore"
    return f"{unique},S={size}:2,{flags}{''.join(sorted(letters))}"


def read_keywords(data: bytes) -> dict[str, str]:
    """Keywords by the letter that stands for each."""
    lines = re.findall(r"(?m)^(\d\d?) (.+)", data.decode("utf-8-sig", errors="replace"))
    return {LETTERS[int(n)]: word.strip() for n, word in lines if int(n) < len(LETTERS)}


def write_subscriptions(directories: Iterable[str]) -> bytes:
    """Version 2 of Dovecot's file, in which a tab parts the names of a folder. The top is ""."""
    folders = (directory[1:].replace(".", "\t") or "INBOX" for directory in directories)
    return "".join(f"{line}\n" for line in ("V\t2", "", *folders)).encode()


def write_keywords(tags: Sequence[NamePath]) -> bytes:
    return "".join(f"{n} {names.keyword(tag)}\n" for n, tag in enumerate(tags)).encode()
