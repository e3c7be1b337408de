"""Folders' names on the wire, in UTF-8 or in modified UTF-7."""

import re
from contextlib import suppress

from mailstore.imap.syntax.status import No
from mailstore.imap.syntax.strings import quoted
from mailstore.mime.utf7 import decode_utf7, encode_utf7

_CONTROL = re.compile(rb"[\x00-\x1f\x7f]")


def encode(name: str, *, utf8: bool) -> bytes:
    """Always in quotes: K-9 garbles a name that comes as a literal."""
    return quoted((name if utf8 else encode_utf7(name)).encode())


def as_spelt(name: bytes) -> bytes:
    """For a response that apps match to the name that they gave."""
    return b'"INBOX"' if name.upper() == b"INBOX" else quoted(name)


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
