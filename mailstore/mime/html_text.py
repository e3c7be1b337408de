"""Plain text from HTML, and HTML from plain text.

Text needs no tree, and HTML's tree builders take time that is quadratic in the nesting. So tags
are replaced in a few linear passes: first by marks, which say where lines, paragraphs and
quotations break, and at the end by the breaks themselves.
"""

import html
import re
from itertools import repeat

from mailstore.mime.scanning import WINDOW

MAX_HTML_READ = 4 * 1024 * 1024  # characters of a message, not counting embedded images

# What follows a tag's name. An unclosed tag, value or comment runs to the end, as in a browser.
TAG_REST = r"""[^>=]*+(?>=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)[^>=]*+)*+>?"""
COMMENT = r"!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+>?"
NAME_ENDS = r"(?![^\s/>])"
FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII

_ALL_MARKS = "\x01\x02\x03\x04\x05\x06"
_LINE, _BREAK, _PARAGRAPH, _QUOTE, _UNQUOTE, _SPACE = tuple(_ALL_MARKS)
_MARKS = {
    "br": _BREAK,
    "blockquote": _QUOTE,
    "/blockquote": _UNQUOTE,
    "td": " ",
    "th": " ",
    **{
        slash + name: mark
        for mark, names in [
            (_LINE, "div tr li dt dd center caption address section article header footer"),
            (_LINE, "details summary figcaption main nav aside"),
            (_PARAGRAPH, "p h1 h2 h3 h4 h5 h6 ul ol dl table pre hr figure"),
        ]
        for name in names.split()
        for slash in ("", "/")
    },
}
BLOCKS = {name for name, mark in _MARKS.items() if mark in (_LINE, _PARAGRAPH, _QUOTE)}
_MAX_QUOTE_DEPTH = 10

_EMBEDDED_DATA = re.compile(r";base64,[\w+/=\n]++", re.ASCII)
_UNSEEN = re.compile(
    rf"<(?:{COMMENT}|(script|style|title){NAME_ENDS}.*?(?:</\1[^>]*+>?|\Z))", FLAGS
)
_WORDLESS = re.compile(
    rf"(?>[\s\u200b-\u200d\xa0\ufeff]++|&(?:nbsp|zwnj|#160|#xa0|#8203);|<(?:{COMMENT}"
    rf"|(?:script|style|title){NAME_ENDS}(?>[^<]++|<(?!/(?:script|style|title)))*+"
    rf"|/?[a-z][^\s/>]*+{TAG_REST}))*+",
    FLAGS,
)
_IMAGE = re.compile(rf"<img{NAME_ENDS}{TAG_REST}", FLAGS)
_TINY = re.compile(r"""(?<![\w-])(?:width|height)\s*+[=:][\s"']*+[0-2](?![\d%])""", FLAGS)
_PREFORMATTED = re.compile(rf"(<pre{NAME_ENDS}{TAG_REST})(.*?)(?=</pre|\Z)", FLAGS)
TAG = re.compile(rf"<(/?[a-zA-Z][^\s/>]*+){TAG_REST}", re.ASCII)
_BREAKS = re.compile("[\x01-\x05][ \x01-\x05]*+")
_ENDLESS_NUMBER = re.compile(r"&#\d{10,}+;?")  # `int` refuses thousands of digits
_META_CHARSET = re.compile(rb"""<meta\s[^<>]*?charset\s*+=[\s"']*+([\w:.-]++)""", re.IGNORECASE)


def text_from_html(source: str, *, keep_spaces: bool = False) -> str:
    """The words that a reader sees, with quotations marked by "> " as in plain mail.

    With `keep_spaces`, each `&nbsp;` stays as a space.
    """
    if len(source) > MAX_HTML_READ:
        source = without_embedded_data(source)[:MAX_HTML_READ]
    for mark in _ALL_MARKS:
        source = source.replace(mark, "")
    source = _tags_as_marks(_PREFORMATTED.sub(_keep_layout, without_unseen(source)))
    marked = " ".join(unescape(source.replace("&nbsp;", _SPACE if keep_spaces else " ")).split())
    depth = 0

    def line_break(run: re.Match[str]) -> str:
        nonlocal depth
        marks, before = run[0], depth
        depth = max(0, depth + marks.count(_QUOTE) - marks.count(_UNQUOTE))
        blank = _PARAGRAPH in marks or marks.count(_BREAK) + marks.startswith(_LINE) > 1
        between = "\n" + _quote_marks(min(before, depth)).rstrip() if blank else ""
        return f"{between}\n{_quote_marks(depth)}"

    text = _BREAKS.sub(line_break, marked).replace(" \n", "\n")
    text = text.strip().replace(_SPACE, " ")
    return text if keep_spaces else text.strip()


def is_wordless(source: str) -> bool:
    return len(source) <= 4 * WINDOW and _WORDLESS.fullmatch(source) is not None


def shows_image(source: str) -> bool:
    """Other than a dot that is there to track the reader."""
    return any(not _TINY.search(image[0]) for image in _IMAGE.finditer(source))


def without_unseen(source: str) -> str:
    return _UNSEEN.sub("", source)


def without_embedded_data(source: str) -> str:
    return _EMBEDDED_DATA.sub("", source)


def html_from_text(text: str) -> str:
    return f'<div style="white-space:pre-wrap">{html.escape(text, quote=False)}</div>'


def unescape(source: str) -> str:
    return html.unescape(_ENDLESS_NUMBER.sub("\ufffd", source))


def meta_charset(content: bytes) -> str | None:
    meta = _META_CHARSET.search(content, 0, 4096)
    return meta[1].decode() if meta else None


def _tags_as_marks(source: str) -> str:
    if len(source) > WINDOW:  # slower, but other threads get their turn at each tag
        return TAG.sub(lambda tag: _MARKS.get(tag[1].lower(), ""), source)
    pieces = TAG.split(source)
    pieces[1::2] = map(_MARKS.get, map(str.lower, pieces[1::2]), repeat(""))
    return "".join(pieces)


def _keep_layout(pre: re.Match[str]) -> str:
    # A space stays in front of each mark, in case that it stands inside a tag.
    text = pre[2].replace("\n ", f"\n{_SPACE}").replace("  ", f" {_SPACE}")
    return pre[1] + text.replace("\n", f" {_BREAK}")


def _quote_marks(depth: int) -> str:
    return ">" * min(depth, _MAX_QUOTE_DEPTH) + " " if depth else ""
