"""Which attachments can be previewed. A file's label and its first bytes must both say so."""

import codecs
import math
import re
from typing import Literal

from mailstore.mime.charsets import ascii_compatible, decode
from mailstore.mime.file_types import UNKNOWN, type_for
from mailstore.mime.message import Attachment

Kind = Literal["image", "pdf", "text"]

PAGE_CHARACTERS = 100_000

_LONGEST_LINE = 2000  # a page may end inside a longer one
_IMAGE = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF.{4}WEBP|.{4}ftypavi[fs]|BM.{4}\0{4}|II\*\0|MM\0\*",
    re.DOTALL,
)
_TEXT_TYPES = re.compile(
    r"text/(?!html|rtf|calendar).*|application/(json|xml|(x-)?yaml)|message/delivery-status"
)
_TEXT_NAMES = (".csv", ".diff", ".ini", ".log", ".md", ".patch", ".toml", ".yaml", ".yml")
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16be"}


def preview_kind(file: Attachment) -> Kind | None:
    labelled = type_for(file.name) if file.content_type == UNKNOWN else file.content_type
    if labelled.startswith("image/") or labelled.endswith("pdf"):
        if file.content.startswith(b"%PDF-"):
            return "pdf"
        return "image" if _IMAGE.match(file.content) else None
    if _TEXT_TYPES.fullmatch(labelled) or (file.name or "").lower().endswith(_TEXT_NAMES):
        charset = _charset(file)
        is_wide = ascii_compatible(charset) != charset
        return "text" if is_wide or b"\0" not in file.content[:4096] else None
    return None


def text_page(file: Attachment, page: int) -> tuple[str, int]:
    """That page, counted from 1, and how many there are."""
    text = decode(file.content, _charset(file))

    def end_of(page: int) -> int:
        most = page * PAGE_CHARACTERS
        if not 0 < most < len(text):
            return most
        return text.rfind("\n", most - _LONGEST_LINE, most) + 1 or most

    return text[end_of(page - 1) : end_of(page)], math.ceil(len(text) / PAGE_CHARACTERS) or 1


def _charset(file: Attachment) -> str | None:
    """A byte order mark counts for more than a label."""
    marked = (charset for mark, charset in _MARKS.items() if file.content.startswith(mark))
    return next(marked, file.charset)
