"""Lists of flags, as variables hold them: names with spaces between (RFC 5232 section 2)."""

import re
from collections.abc import Iterable

from mailstore.sieve.errors import Fault
from mailstore.sieve.limits import MAX_FLAGS, MAX_VARIABLE_LENGTH

_SYSTEM = {
    flag.lower(): flag
    for flag in (rb"\Answered", rb"\Deleted", rb"\Draft", rb"\Flagged", rb"\Seen")
}
_KEYWORD = re.compile(rb'[^\0- (){%*"\\\]\x7f-\xff]+')


def flag_set(lists: Iterable[bytes]) -> dict[bytes, bytes]:
    """Each flag by its lower-case name. Those that IMAP cannot set are ignored."""
    flags: dict[bytes, bytes] = {}
    for flag in b" ".join(lists).split():
        if flag.lower() in _SYSTEM or _KEYWORD.fullmatch(flag):
            flags.setdefault(flag.lower(), flag)
    if len(flags) > MAX_FLAGS or len(b" ".join(flags)) > MAX_VARIABLE_LENGTH:
        raise Fault(f"a list may have at most {MAX_FLAGS} flags and {MAX_VARIABLE_LENGTH} bytes")
    return flags


def flag_names(lists: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(_SYSTEM.get(key, flag).decode() for key, flag in flag_set(lists).items())


def flag_work(lists: Iterable[bytes]) -> int:
    return 300 * sum(map(len, lists))
