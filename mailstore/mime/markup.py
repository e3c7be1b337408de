"""Bringing a sender's HTML into a form that is cheap to sanitise.

HTML's tree builder walks all open elements for most tags, and copies unclosed formatting into
every later paragraph. So 200 kB of nested <b> take it seconds, and a megabyte can become
gigabytes. Here every tag is written out again in one regular form, and the builder's work is
estimated from above on the way. Nothing here is relied on for safety: that is `sanitise`.
"""

import re
from collections.abc import Set
from dataclasses import dataclass, field

from mailstore.mime.html_text import COMMENT, FLAGS, NAME_ENDS, TAG_REST

MAX_TAGS = 100_000
_MAX_BRACKETS = 10 * MAX_TAGS  # those that open no tag are all passed over in one call
_MAX_WORK = 20_000_000
# Writing the tree out scans the rest of a text at each of these, at some 30 GB a second.
_ESCAPED = "&" + "".join(map(chr, range(0x80, 0xC0)))
_MAX_ESCAPING = 50_000_000_000

_MARKUP = re.compile(
    rf"<(?:{COMMENT}"
    rf"|(?P<unseen>script|style|title|textarea|iframe|template){NAME_ENDS}(?P<opening>{TAG_REST})"
    r"(?P<content>.*?)(?:</(?P=unseen)[^>]*+>?|\Z)"
    rf"|(?P<slash>/?)(?P<name>[a-z][^\s/>]*+)(?P<rest>{TAG_REST}))",
    FLAGS,
)
_ATTRIBUTE = re.compile(
    r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""", FLAGS
)
_MAX_ATTRIBUTES = 100
_CELLS = {"td", "th", "tr", "tbody", "thead", "tfoot", "caption", "colgroup"}
# These hold nothing, or can stand inside their like only by way of a table.
_NEVER_DEEP = {"br", "col", "hr", "img", "wbr", "p", *_CELLS}
_FORMATTING = {
    "a",
    "b",
    "big",
    "code",
    "em",
    "font",
    "i",
    "s",
    "small",
    "strike",
    "strong",
    "tt",
    "u",
}


class TooIntricate(Exception):
    """Building the tree of this HTML would take too long."""


@dataclass(slots=True)
class Markup:
    html: str = ""
    style_sheets: list[tuple[str, str]] = field(default_factory=list)  # each with its `media`
    body: dict[str, str] = field(default_factory=dict)  # its attributes, still HTML-escaped


def regularise(source: str, tags: Set[str], attributes: Set[str]) -> Markup:
    """`source` with no other than these tags and attributes. <body> becomes a <div>."""
    if source.count("<") > _MAX_BRACKETS:
        raise TooIntricate
    markup, nesting, pieces, end = Markup(), _Nesting(), [], 0
    for count, match in enumerate(_MARKUP.finditer(source)):
        if count >= MAX_TAGS or nesting.work > _MAX_WORK:
            raise TooIntricate
        pieces.append(source[end : match.start()].replace("<", "&lt;"))
        end = match.end()
        name = (match["name"] or "").lower()
        if (match["unseen"] or "").lower() == "style":
            media = attributes_of(match["opening"]).get("media", "")
            markup.style_sheets.append((match["content"], media))
        if name not in tags and name != "body":
            continue
        found = attributes_of(match["rest"])
        if name == "body":
            markup.body, name = markup.body or found, "div"
        if match["slash"]:
            pieces += nesting.close(name), f"</{name}>"
        else:
            kept = "".join(
                [f' {key}="{value}"' for key, value in found.items() if key in attributes]
            )
            pieces += nesting.open(name, len(kept)), f"<{name}{kept}>"
    pieces.append(source[end:].replace("<", "&lt;"))
    markup.html = "".join(pieces)
    if sum(markup.html.count(each) for each in _ESCAPED) * len(markup.html) > _MAX_ESCAPING:
        raise TooIntricate
    return markup


def attributes_of(rest: str) -> dict[str, str]:
    """From what follows a tag's name. The values are still HTML-escaped."""
    found: dict[str, str] = {}
    for count, match in enumerate(_ATTRIBUTE.finditer(rest)):
        if count == _MAX_ATTRIBUTES:
            break
        value = match[2] or match[3] or match[4] or ""
        found.setdefault(match[1].lower(), value.replace('"', "&quot;"))
    return found


class _Nesting:
    """The elements that may still be open. When in doubt, one is.

    `open` and `close` return the end tags that must be written first for that to stay true.
    """

    def __init__(self) -> None:
        self.elements = [("", 0)]  # each with what a tag costs inside it
        self.tables: list[int] = []  # indexes into `elements`
        self.work = 0

    def open(self, name: str, attribute_bytes: int) -> str:
        end_tags = self._step(name in _CELLS)
        if name == "table":
            self.tables.append(len(self.elements))
        if name not in _NEVER_DEEP:
            cost = 50 + attribute_bytes if name in _FORMATTING else 2
            self.elements.append((name, self.elements[-1][1] + cost))
        return end_tags

    def close(self, name: str) -> str:
        end_tags = self._step(name == "table")
        if self.elements[-1][0] == name:
            self.elements.pop()
            if name == "table":
                self.tables.pop()
        return end_tags

    def _step(self, ends_cell: bool) -> str:
        self.work += self.elements[-1][1]
        if not (ends_cell and self.tables):
            return ""
        inside = self.elements[self.tables[-1] + 1 :]
        del self.elements[self.tables[-1] + 1 :]
        return "".join([f"</{name}>" for name, _ in reversed(inside)])
