"""The flags and labels that mail programs keep in a message's own headers."""

import csv
import email.errors
import email.header
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from mailstore.mail.model import folder_names
from mailstore.mail.model.keywords import is_keyword, is_tag, tag_name_for
from mailstore.mail.model.values import MAX_TAGS
from mailstore.mime.utf7 import decode_utf7
from mailstore.transfer.formats import names
from mailstore.transfer.found import Marks

_MAX_HEADER_BYTES = 2**16
_REMEMBERED_CHARACTERS = 200
_BLANK_LINE = re.compile(rb"\n\r?\n")
_FIELD = re.compile(
    rb"\n(status|x-(?:status|keywords|imap|mozilla-(?:status2?|keys)|gmail-labels|gm-thrid))"
    rb":(.*(?:\n[ \t].*)*)",
    re.IGNORECASE,
)
_TAKEOUT = ("x-gm-thrid", "x-gmail-labels")

# Thunderbird's nsMsgMessageFlags.
_READ, _REPLIED, _MARKED, _EXPUNGED, _IMAP_DELETED = 0x1, 0x2, 0x4, 0x8, 0x200000

# Takeout writes its own labels in the language of the account.
_UNREAD = re.compile("unread|ungelesen|non lus?|no leídos?|da leggere|não lidas?|ongelezen")
_STARRED = re.compile("starred|markiert|favoris|suivis|destacados?|speciali|com estrela|met ster")
_GMAILS_OWN = re.compile(
    "opened|geöffnet|ouverts?|abiertos?|aperti|abertas?|geopend"
    "|archived|archiviert|archivés|archivados|archiviati|arquivadas|gearchiveerd"
    "|アーカイブ済み|已归档"
    "|importante?s?|importanti|wichtig|belangrijk|chat|snoozed|scheduled|muted|imap_.*"
    "|(category|kategorie|catégorie|categoría|categoria|categorie)[ _:].*"
)
# A message can have several of these labels, and is in one folder.
_PRECEDENCE = (names.TRASH, names.SPAM, names.DRAFTS, names.INBOX, names.SENT)
# Gmail's are only these; `Junk` or `Sent Items` is a label that the user or a mail program made.
_USERS_OWN = re.compile("junk.*|deleted.*|sent[ -].*|bulk mail")

Fields = dict[str, str]


def fields(raw: bytes) -> Fields:
    """The headers that hold marks, by lower-case name, in order. The first of a name counts."""
    blank = _BLANK_LINE.search(raw, 0, _MAX_HEADER_BYTES)
    head = b"\n" + raw[: blank.start() if blank else _MAX_HEADER_BYTES]
    found: Fields = {}
    for name, value in _FIELD.findall(head):
        unfolded = value.replace(b"\r", b"").replace(b"\n", b"")
        found.setdefault(name.decode().lower(), unfolded.decode(errors="replace").strip())
    return found


def is_gone(raw: bytes, fields: Fields) -> bool:
    """Deleted mail that waits for Thunderbird to compact, or an IMAP server's note to itself."""
    if is_takeout(fields):
        return False
    if "x-imap" in fields and b"FOLDER INTERNAL DATA" in raw:
        return True
    return bool(_hex(fields, "x-mozilla-status") & _EXPUNGED)


def of_mbox_message(fields: Fields, choose: names.Choose) -> Marks:
    return _takeout(fields, choose) if is_takeout(fields) else of_message(fields)


def of_message(fields: Fields) -> Marks:
    is_short = sum(map(len, fields.values())) <= _REMEMBERED_CHARACTERS
    return (_remembered if is_short else _of_message)(*fields.items())


def _of_message(*pairs: tuple[str, str]) -> Marks:
    fields = dict(pairs)
    if "x-mozilla-status" in fields:
        status = _hex(fields, "x-mozilla-status")
        keys = fields.get("x-mozilla-keys", "").split()
        return replace(
            of_keywords(keys),
            folder=(names.TRASH,) if _hex(fields, "x-mozilla-status2") & _IMAP_DELETED else (),
            seen=bool(status & _READ),
            starred=bool(status & _MARKED),
            answered=bool(status & _REPLIED),
        )
    # Only flag letters count: a bounce has a `Status: 5.1.1`, a ticket an `X-Status: Draft`.
    values = (fields.get(name, "") for name in ("status", "x-status"))
    letters = "".join(value for value in values if not value.strip("ROAFDTNU "))
    keywords = fields.get("x-keywords", "")
    return replace(
        of_keywords(keywords.split("," if "," in keywords else None)),
        folder=(names.TRASH,) if "D" in letters else (),
        seen="R" in letters,
        starred="F" in letters,
        answered="A" in letters,
        draft="T" in letters,
    )


_remembered = lru_cache(maxsize=256)(_of_message)  # most mail has one of a few sets of flags


def of_keywords(keywords: Iterable[str]) -> Marks:
    """The IMAP keywords that a person set become tags. A program's stay plain keywords."""
    words = [word for word in map(str.strip, keywords) if word]
    tags = {(tag_name_for(decode_utf7(w)),): w for w in words if is_tag(w)}
    plain = [word for word in words if is_keyword(word) and not is_tag(word)]
    return Marks(tags=tuple(tags), keywords=tuple(plain[:MAX_TAGS]), tag_keywords=(*tags.items(),))


def is_takeout(fields: Fields) -> bool:
    """Mail that has been through several programs has the last one's headers first."""
    writers = (name for name in fields if name in _TAKEOUT or name == "x-mozilla-status")
    return next(writers, None) in _TAKEOUT


def _takeout(fields: Fields, choose: names.Choose) -> Marks:
    folders, own = set(), []
    seen, starred = True, False
    for label in _labels(fields.get("x-gmail-labels", "")):
        folded = names.fold(label)
        folder = None if _USERS_OWN.fullmatch(folded) else folder_names.built_in(label)
        if folder and folder in _PRECEDENCE and choose((label,), folder):
            folders.add(folder)
        elif _UNREAD.fullmatch(folded):
            seen = False
        elif _STARRED.fullmatch(folded):
            starred = True
        elif not _GMAILS_OWN.fullmatch(folded):
            own.append((label,))
    folder = next((name for name in _PRECEDENCE if name in folders), names.ARCHIVE)
    return Marks((folder,), tuple(own), seen, starred)


def _labels(value: str) -> list[str]:
    """Labels are a line of CSV, which is RFC 2047 encoded as a whole if it is not ASCII."""
    try:
        if "=?" in value and value.isascii():
            value = str(email.header.make_header(email.header.decode_header(value)))
    except (email.errors.MessageError, LookupError, ValueError):
        pass  # the label is kept as it was written
    row = next(csv.reader([re.sub(r"[\r\n\t]", " ", value)], skipinitialspace=True), [])
    return [label.strip() for label in row if label.strip()]


def _hex(fields: Fields, name: str) -> int:
    value = fields.get(name, "")
    return int(value, 16) if value and re.fullmatch("[0-9a-fA-F]{1,8}", value) else 0
