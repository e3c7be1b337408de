"""Folders' names as IMAP spells them: one string for a whole path."""

import re
from contextlib import suppress

from mailstore.imap.syntax.status import No
from mailstore.imap.syntax.strings import quoted
from mailstore.mail.model.folders import Path
from mailstore.mail.model.values import BUILT_IN, INBOX
from mailstore.mime.utf7 import decode_utf7, encode_utf7

SEPARATOR = "/"

# A slash inside a name is shown as a division slash, which looks the same. So that both can be
# told apart, the escape signs before either are doubled, and a true division slash gets one more.
_DIVISION, _ESCAPE = "\N{DIVISION SLASH}", "\N{SYMBOL FOR ESCAPE}"
_SLASH = re.compile(f"(?<!{_ESCAPE})({_ESCAPE}*+)([/{_DIVISION}])")

_CONTROL = re.compile(rb"[\x00-\x1f\x7f]")


def name_of(path: Path) -> str:
    top = "INBOX" if _is_inbox(path[0]) else path[0]
    return SEPARATOR.join(_SLASH.sub(_escaped, name) for name in (top, *path[1:]))


def path_of(name: str) -> Path:
    """A separator at the end only says that folders will go inside (RFC 9051 section 6.3.4)."""
    top, *rest = (_SLASH.sub(_unescaped, n) for n in name.removesuffix(SEPARATOR).split(SEPARATOR))
    return (BUILT_IN[INBOX].name if _is_inbox(top) else top, *rest)


def encode(name: str, *, utf8: bool) -> bytes:
    """Always in quotes: K-9 garbles a name that comes as a literal."""
    return quoted((name if utf8 else encode_utf7(name)).encode())


def decode(data: bytes, *, utf8: bool) -> str:
    """Some apps send UTF-8 without having enabled it, and nothing else can be meant by it."""
    if _CONTROL.search(data):
        raise No("A name cannot hold control characters.", "CANNOT")
    with suppress(ValueError):
        text = data.decode()
        if utf8 or not text.isascii():
            return text
        name = decode_utf7(text)
        if encode_utf7(name) == text and not _CONTROL.search(name.encode()):
            return name
    raise No(f"That name is not valid {'UTF-8' if utf8 else 'modified UTF-7'}.", "CANNOT")


def _is_inbox(name: str) -> bool:
    return name.lower() == "inbox"


def _escaped(found: re.Match[str]) -> str:
    return _ESCAPE * (2 * len(found[1]) + (found[2] == _DIVISION)) + _DIVISION


def _unescaped(found: re.Match[str]) -> str:
    escapes, is_division = divmod(len(found[1]), 2)
    return _ESCAPE * escapes + (_DIVISION if is_division else "/")
