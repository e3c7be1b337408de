"""POSIX extended regular expressions over bytes, run by RE2 in linear time.

RE2's own POSIX mode reads a backslash in brackets as an escape, and would fold the bytes of UTF-8
as if they were Latin-1 letters. So each character and each bracket is spelt out for it as the set
of bytes that it stands for.
"""

import re
import string
from collections.abc import Iterable

import re2

from mailstore.sieve.errors import Fault, quoted
from mailstore.sieve.limits import MAX_REGEX_MEMORY, STEP

_PIECE = re.compile(
    rb"""
      \[(?P<negated>\^?+)(?P<members>\]?+(?>\[:\w*+:\]|\[\..\.\]|\[=.=\]|[^]])*+)\]
    | \\(?P<escaped>.)
    | \{(?P<least>\d*+)(?P<most>,\d*+)?\}
    | (?P<operator>[()|*+?.^$])
    | (?P<letter>[^[\\])
    """,
    re.VERBOSE | re.DOTALL,
)
_MEMBER = re.compile(rb"\[:(\w*+):\]|\[[.=](.)[.=]\]|(.)(?:-(.))?", re.DOTALL)
_CLASSES = {
    b"alnum": (string.ascii_letters + string.digits).encode(),
    b"alpha": string.ascii_letters.encode(),
    b"blank": b" \t",
    b"cntrl": bytes([*range(32), 127]),
    b"digit": string.digits.encode(),
    b"graph": bytes(range(33, 127)),
    b"lower": string.ascii_lowercase.encode(),
    b"print": bytes(range(32, 127)),
    b"punct": string.punctuation.encode(),
    b"space": string.whitespace.encode(),
    b"upper": string.ascii_uppercase.encode(),
    b"xdigit": string.hexdigits.encode(),
}
# GNU's additions, which scripts from other servers use, and Perl's \d.
_ESCAPES = {
    **{letter.encode(): b"\\" + letter.encode() for letter in "wWsSbBdD"},
    b"<": rb"\b",
    b">": rb"\b",
    b"`": b"^",
    b"'": b"$",
}
_UPKEEP = 100  # what any compiled expression weighs, beside its instructions


class Regex:
    def __init__(self, pattern: bytes, *, ignore_case: bool, captures: bool) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.posix_syntax = options.longest_match = options.one_line = options.dot_nl = True
        options.perl_classes = options.word_boundary = True
        options.never_capture, options.log_errors = not captures, False
        options.max_mem = MAX_REGEX_MEMORY
        try:
            self._compiled = re2.compile(_spelt_out(pattern, ignore_case), options)
        except (re2.error, Fault) as error:
            why = error.args[0]
            why = why.partition(b":")[0].decode() if isinstance(why, bytes) else why
            raise Fault(f"the regular expression {quoted(pattern)} is not valid: {why}") from None
        size: int = self._compiled.programsize
        self.weight = size + _UPKEEP
        self.work = 5 * STEP
        # At worst, every instruction runs for every byte, and copies where the groups are.
        self.work_per_byte: int = size * (2 + self._compiled.groups // 8)

    def match(self, value: bytes) -> list[bytes] | None:
        """What it matched, and then each group."""
        found = self._compiled.search(value)
        return [found[0], *found.groups(b"")] if found else None

    def find(self, value: bytes, start: int, end: int) -> int:
        found = self._compiled.search(value, start, end)
        return int(found.start()) if found else -1


def _spelt_out(pattern: bytes, ignore_case: bool) -> bytes:
    pieces, position = [], 0
    while position < len(pattern):
        piece = _PIECE.match(pattern, position)
        if piece is None:
            raise Fault("missing ]" if pattern[position] == ord("[") else "it ends in a backslash")
        pieces.append(_piece(piece, ignore_case))
        position = piece.end()
    return b"".join(pieces)


def _piece(piece: re.Match[bytes], ignore_case: bool) -> bytes:
    if piece["operator"]:
        return piece[0]
    if piece["members"] is not None:
        return _one_of(_members(piece["members"]), ignore_case, piece["negated"])
    if piece["least"] is not None:
        return b"{%b%b}" % (piece["least"] or b"0", piece["most"] or b"")
    letter = piece["escaped"]
    if letter is None:
        return _one_of(piece["letter"], ignore_case)
    if letter in b"123456789":
        raise Fault("back-references are not supported")
    return _ESCAPES.get(letter) or _one_of(letter, ignore_case)


def _members(written: bytes) -> set[int]:
    members: set[int] = set()
    for member in _MEMBER.finditer(written):
        name, collated, first, last = member.groups()
        if name is not None:
            if name not in _CLASSES:
                raise Fault(f"there is no class {quoted(member[0])}")
            members.update(_CLASSES[name])
        elif last is None:
            members.update(collated or first)
        elif first > last:
            raise Fault(f"the range {quoted(member[0])} runs backwards")
        else:
            members.update(range(first[0], last[0] + 1))
    return members


def _one_of(members: Iterable[int], ignore_case: bool, negated: bytes = b"") -> bytes:
    listed = bytes(members)
    if ignore_case:
        listed += listed.swapcase()
    return b"[%b\\x%b]" % (negated, listed.hex(" ").replace(" ", "\\x").encode())
