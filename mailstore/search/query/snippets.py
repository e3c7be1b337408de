"""A line of a message's text around what the query matched."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice, pairwise

import numpy as np
from numpy.typing import NDArray

from mailstore.search.text import words
from mailstore.search.text.syntax import Phrase, Query, conditions
from mailstore.search.text.tokens import Field

LENGTH = 200
_LEAD = 40  # characters before the first match
_PIECE = 8_192  # a long text is folded only as far as its first match
_OVERLAP = 2_048
# Letters that join the one before, as marks do: Hangul's later jamo, and half-width voicing.
_JOINING = re.compile("[\u1160-\u11ff\uff9e\uff9f]")

Range = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Snippet:
    text: str
    ranges: tuple[Range, ...]  # [start, end) in code points, in order and apart


class Marker:
    """Finds a query's words in a text, by folding it and tracing the matches back."""

    def __init__(self, query: Query, field: Field | None = None) -> None:
        self._patterns = set(map(_pattern, marked_phrases(query, field)))
        self.key = frozenset(pattern.pattern for pattern in self._patterns)  # for caches

    @property
    def marks_text(self) -> bool:
        return bool(self._patterns)

    def marked(self, text: str) -> Snippet | None:
        """The whole of a short text, if it has a match."""
        if not self._patterns:
            return None
        text = words.compose(text)
        ranges = _join(sorted(self._matches(text)))
        return Snippet(text, tuple(ranges)) if ranges else None

    def ranges(self, text: str, limit: int) -> list[Range]:
        """The first matches, as places in `text` itself, which need not be composed."""
        if not self._patterns:
            return []
        if words.compose(text) == text:
            return _join(sorted(self._matches(text, limit)))[:limit]
        cuts = [0, *(at for at in range(1, len(text)) if not _joins(text[at])), len(text)]
        letters = [words.compose(text[start:end]) for start, end in pairwise(cuts)]
        composed_cuts = [0, *accumulate(map(len, letters))]
        traced = (
            (cuts[bisect_right(composed_cuts, start) - 1], cuts[bisect_left(composed_cuts, end)])
            for start, end in self._matches("".join(letters), limit)
        )
        return _join(sorted(traced))[:limit]

    def snippet(self, text: str) -> Snippet:
        """Around the first match, or else from the start."""
        before, after = self._split_at_match(text)
        lead = _collapse(before)
        if len(lead) > _LEAD:
            lead = "…" + (lead[-_LEAD:].partition(" ")[2] or lead[-_LEAD:])
        line = (lead + _collapse(after)).strip()
        # Marking comes before cutting, so that half a word at the cut is not taken for a match.
        ranges = _join(sorted(self._matches(line[: LENGTH + _OVERLAP // 8])))
        if len(line) > LENGTH:
            space = line.rfind(" ", LENGTH - _LEAD, LENGTH)
            end = space if space > 0 else LENGTH
            line = line[:end] + "…"
            ranges = [(start, min(stop, end)) for start, stop in ranges if start < end]
        return Snippet(line, tuple(ranges))

    def _split_at_match(self, text: str) -> tuple[str, str]:
        for start in range(0, len(text) if self._patterns else 0, _PIECE):
            # A piece has a margin on each side, so that no word in it is cut in two.
            margin = min(start, _OVERLAP)
            piece = words.compose(text[start - margin : start + _PIECE + _OVERLAP])
            last = start + _PIECE + _OVERLAP >= len(text)
            for at, end in sorted(self._matches(piece, limit=3)):
                if (at > 0 or start == 0) and (last or end < len(piece) - _OVERLAP // 2):
                    return piece[max(0, at - 4 * _LEAD) : at], piece[at : at + _OVERLAP // 2]
        return "", words.compose(text[: _OVERLAP // 2])

    def _matches(self, text: str, limit: int | None = None) -> Iterator[Range]:
        folded, ends = _folded(text)
        for pattern in self._patterns:
            for match in islice(pattern.finditer(f" {folded} "), limit):
                start, end = match.start(1) - 1, match.end(1) - 1
                if ends is not None:
                    start, last = ends.searchsorted((start, end - 1), "right").tolist()
                    end = last + 1
                    while end < len(text) and not _spaced(text[end]):
                        end += 1  # an accent or a skin tone belongs to what it follows
                yield start, end


def marked_phrases(query: Query, field: Field | None) -> list[Phrase]:
    """Those that are asked for, and may be in that field."""
    asked = (each for each, wanted in conditions(query) if wanted and isinstance(each, Phrase))
    return [phrase for phrase in asked if phrase.typed and phrase.field in (None, field)]


def _joins(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or _JOINING.match(character) is not None


def _folded(text: str) -> tuple[str, NDArray[np.int64] | None]:
    """With where each character ends in the result, unless `text` is ASCII and none has moved."""
    if text.isascii():
        return words.fold_ascii(text).decode(), None
    widths = bytearray([1]) * len(text)

    def fold(stretch: re.Match[str]) -> str:
        parts = list(map(_spaced, stretch[0]))
        widths[stretch.start() : stretch.end()] = map(len, parts)
        return "".join(parts)

    folded = words.fold_ascii(words.BEYOND_ASCII.sub(fold, text)).decode()
    return folded, np.frombuffer(widths, np.uint8).cumsum(dtype=np.int64)


@lru_cache(maxsize=20_000)
def _spaced(character: str) -> str:
    """Folds a character, and makes a word of it if its script has no spaces."""
    folded = words.fold_character(character).replace("\n", " ")
    return "".join(f" {each} " if words.is_unspaced(each) else each for each in folded)


def _pattern(phrase: Phrase) -> re.Pattern[str]:
    parts = "".join(map(_spaced, words.compose(phrase.typed))).split()
    ending = "[^ ]*" if phrase.words[-1].prefix else ""
    return re.compile(f" ({' +'.join(map(re.escape, parts))}{ending})(?= )")


def _collapse(text: str) -> str:
    """Makes each run of white space one space, at the ends too."""
    return " ".join(f"|{text}|".split())[1:-1]


def _join(ranges: list[Range]) -> list[Range]:
    joined: list[Range] = []
    for start, end in ranges:
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
