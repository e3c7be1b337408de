"""Checks of the names that both commands and tests take."""

import re

from mailstore.sieve.errors import Fault, quoted

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")
_SPECIAL_USE = re.compile(rb'\\[^\0- (){%*"\\\]\x7f-\xff]+')


def printable_name(written: bytes, what: str) -> str:
    name = written.decode(errors="ignore")
    if not name or name.encode() != written or _UNPRINTABLE.search(name):
        raise Fault(f"{quoted(written)} is not a valid name for {what}")
    return name


def folder_name(written: bytes) -> str:
    return "INBOX" if written.upper() == b"INBOX" else printable_name(written, "a folder")


def special_use(written: bytes) -> str:
    if not _SPECIAL_USE.fullmatch(written):
        raise Fault(rf'{quoted(written)} is not a special use; write it like "\\Junk"')
    return "\\" + written[1:].decode().capitalize()
