"""`:matches` (RFC 5228 section 2.7.1), in one pass over the value.

The stars cut a pattern into stretches of fixed length. The first is held to the start and the last
to the end. Each of the others is taken at the first place where it fits, which can never spoil a
match, and leaves each star as short as RFC 5229 section 3.2 wants it.
"""

import re

from mailstore.sieve.limits import COMPARISON
from mailstore.sieve.matching.comparators import Fold
from mailstore.sieve.matching.regex import Regex

_PIECE = re.compile(rb"\\(.)|([*?])|([^\\*?]+|\\)", re.DOTALL)
_OPERATOR = re.compile(rb"[][\\(){}|*+?.^$]")


def quote_regex(text: bytes) -> bytes:
    return _OPERATOR.sub(rb"\\\g<0>", text)


class _Stretch:
    def __init__(self, pieces: list[bytes | None]) -> None:
        """None stands for a question mark."""
        self.holes: list[int] = []
        self.length = 0
        for piece in pieces:
            if piece is None:
                self.holes.append(self.length)
            self.length += 1 if piece is None else len(piece)
        self._text = b"".join(filter(None, pieces))
        self.regex = None
        if self.holes:
            pattern = b"".join(b"." if piece is None else quote_regex(piece) for piece in pieces)
            self.regex = Regex(pattern, ignore_case=False, captures=False)

    def find(self, value: bytes, start: int, end: int) -> int:
        if self.regex:
            return self.regex.find(value, start, end)
        return value.find(self._text, start, end)


class Wildcards:
    def __init__(self, pattern: bytes, fold: Fold) -> None:
        stretches: list[list[bytes | None]] = [[]]
        for escaped, wildcard, text in _PIECE.findall(fold(pattern)):
            if wildcard == b"*":
                stretches.append([])
            else:
                stretches[-1].append(escaped or text or None)
        self._fold = fold
        self._stretches = [_Stretch(pieces) for pieces in stretches]
        self._length = sum(stretch.length for stretch in self._stretches)
        regexes = [stretch.regex for stretch in self._stretches if stretch.regex]
        self.weight = len(stretches) + sum(regex.weight for regex in regexes)
        self.work_per_byte = 2 + max((regex.work_per_byte for regex in regexes), default=0)
        self.work = self.weight * COMPARISON * 2

    def match(self, value: bytes) -> list[bytes] | None:
        """The value, and then what each wildcard matched."""
        starts = self._starts(self._fold(value))
        if starts is None:
            return None
        matched, end = [value], None
        for stretch, start in zip(self._stretches, starts, strict=True):
            if end is not None:
                matched.append(value[end:start])
            matched += [value[start + hole : start + hole + 1] for hole in stretch.holes]
            end = start + stretch.length
        return matched

    def _starts(self, value: bytes) -> list[int] | None:
        first, last = self._stretches[0], self._stretches[-1]
        if len(value) < self._length or first.find(value, 0, first.length) < 0:
            return None
        if first is last:
            return [0] if len(value) == self._length else None
        end = len(value) - last.length
        if last.find(value, end, len(value)) < 0:
            return None
        starts, position = [0], first.length
        for stretch in self._stretches[1:-1]:
            start = stretch.find(value, position, end)
            if start < 0:
                return None
            starts.append(start)
            position = start + stretch.length
        return [*starts, end]
