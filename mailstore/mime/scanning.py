"""Searching a long text a window at a time, since a pattern holds the GIL until it matches."""

import re
from collections.abc import Iterator
from typing import AnyStr

WINDOW = 64 * 1024
_LONGEST_MATCH = 4096


def scan(pattern: re.Pattern[AnyStr], text: AnyStr) -> Iterator[re.Match[AnyStr]]:
    """Like `finditer`, for a pattern whose matches are short."""
    position = 0
    while position < len(text):
        end = position + WINDOW
        for match in pattern.finditer(text, position, end + _LONGEST_MATCH):
            if match.start() >= end:
                break
            position = match.end()
            yield match
        position = max(position, end)
