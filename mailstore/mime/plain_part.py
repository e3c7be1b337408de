"""The plain text that goes out beside someone's HTML.

`text_from_html` gives the words that are searched and previewed. A reader of plain text also needs
what only the markup says, so that is first spelled out: bullets, numbers, the targets of links,
images and empty lines.
"""

import html
import re
from collections.abc import Iterator
from itertools import count, repeat

from mailstore.mime.html_text import (
    BLOCKS,
    MAX_HTML_READ,
    TAG,
    text_from_html,
    unescape,
    without_embedded_data,
    without_unseen,
)
from mailstore.mime.markup import attributes_of

_SPACE = "&nbsp;"
_DEEPEST = 8
_LINK = re.compile(r"(?:https?://|mailto:|tel:)(.+)", re.IGNORECASE)
_START = re.compile(r"[0-9]{1,9}")


def plain_part(source: str) -> str:
    source = without_unseen(without_embedded_data(source)[:MAX_HTML_READ])
    spelling, end = _Spelling(), 0
    for tag in TAG.finditer(source):
        spelling.text(source[end : tag.start()])
        spelling.tag(tag[1].lower(), tag[0])
        end = tag.end()
    spelling.text(source[end:])
    lines = text_from_html("".join(spelling.pieces), keep_spaces=True).split("\n")
    # The line above a signature ends in a space (RFC 3676 section 4.3).
    return "\n".join(line if line == "-- " else line.rstrip() for line in lines).rstrip()


class _Spelling:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._lists: list[Iterator[str]] = []  # the markers to come, of each list that is open
        self._marker = ""  # waits for its item's first word, which may be within a paragraph
        self._line_is_empty = True
        self._target = ""
        self._link_words: list[str] = []

    def text(self, text: str) -> None:
        if text.strip():
            self.pieces.append(self._marker)
            self._marker, self._line_is_empty = "", False
            self._link_words.append(text)
        self.pieces.append(text.replace("<", "&lt;"))

    def tag(self, name: str, written: str) -> None:
        attributes = attributes_of(written[len(name) + 1 :]) if name in ("a", "img", "ol") else {}
        match name:
            case "ul" | "ol":
                self._lists.append(repeat("-") if name == "ul" else _numbers(attributes))
                written = "<div>"
            case "/ul" | "/ol":
                del self._lists[-1:]
                self._marker, written = "", "</div>"
            case "li" if self._lists:
                indent = 3 * _SPACE * (min(len(self._lists), _DEEPEST) - 1)
                self._marker = f"{indent}{next(self._lists[-1])} "
            case "a":
                self._target, self._link_words = unescape(attributes.get("href", "")), []
            case "/a":
                self._end_link()
            case "img" if alt := attributes.get("alt", "").strip():
                self.text(f"[image: {alt}]")
            case "br" if self._line_is_empty:
                self.text(_SPACE)
        self._line_is_empty |= name == "br" or name.lstrip("/") in BLOCKS
        self.pieces.append(written)

    def _end_link(self) -> None:
        link, self._target = _LINK.fullmatch(self._target.strip()), ""
        words = link and unescape("".join(self._link_words)).strip().rstrip("/")
        if link and words and words not in (link[0].rstrip("/"), link[1].rstrip("/")):
            self.text(html.escape(f" <{link[0]}>"))


def _numbers(attributes: dict[str, str]) -> Iterator[str]:
    start = _START.fullmatch(attributes.get("start", ""))
    return (f"{number}." for number in count(int(start[0]) if start else 1))
