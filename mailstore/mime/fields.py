"""The header fields of a message or a part, and the parameters of a field.

Which charset a raw header is in is known only once the body has been found. Until then a value
is *undecoded*: a string with one character for each byte.
"""

import re
from itertools import islice
from urllib.parse import unquote_to_bytes

from mailstore.mime.charsets import decode
from mailstore.mime.encoded_words import decode_words, with_raw_bytes_escaped

MAX_FIELDS = 1000
MAX_FIELD_BYTES = 64 * 1024

_NAME = rb"[!-9;-~]++[ \t]*+:"
# A stray line between two fields is a fold that lost its indent. Any other begins the body.
# They are matched a thousand at a time, between which other threads get their turn.
_LINES = re.compile(rb"(?:(?:%b|[ \t]).*+\n?|[^\r\n].*+\n(?=%b)){1,1000}" % (_NAME, _NAME))
_FIRST_NAME = re.compile(_NAME)
_BLANK_LINE = re.compile(rb"\r?\n")
_FOLD = re.compile(r"\n[ \t]")
_FIELD = re.compile(r"\n([!-9;-~]++)[ \t]*+:[ \t]*+(.*)")
_PARAMETER = re.compile(
    r'[; \t]([^\s;="]++)[ \t]*+=[ \t]*+(?:"((?>[^"\\]++|\\.?)*+)"?|((?>[^; ]++| (?![\w-]++="))*+))',
    re.ASCII,
)
_QUOTED_PAIR = re.compile(r'\\(["\\])')


def read_fields(raw: bytes, start: int, end: int) -> tuple[list[tuple[str, str]], int]:
    """The unfolded, undecoded fields that begin at `start`, and where their body begins."""
    body_start = _end_of_header(raw, start, end)
    lines = "\n" + raw[start:body_start].translate(None, b"\r\0").decode("latin-1")
    if len(lines) <= MAX_FIELD_BYTES:
        return _FIELD.findall(_FOLD.sub(" ", lines))[:MAX_FIELDS], body_start
    lines = lines.replace("\n\t", " ").replace("\n ", " ")  # faster where folds are dense
    fields = islice(_FIELD.finditer(lines), MAX_FIELDS)
    return [
        (field[1][:MAX_FIELD_BYTES], field[2][:MAX_FIELD_BYTES]) for field in fields
    ], body_start


def _end_of_header(raw: bytes, position: int, end: int) -> int:
    if _FIRST_NAME.match(raw, position, end):
        while lines := _LINES.match(raw, position, end):
            position = lines.end()
    blank = _BLANK_LINE.match(raw, position, end)
    return blank.end() if blank else position


def decode_raw(value: str, body_charset: str | None) -> str:
    """An undecoded value as text: UTF-8 (RFC 6532) if it can be, else like the body."""
    if value.isascii() and "\x1b" not in value:
        return value
    if "=?" in value:
        value = with_raw_bytes_escaped(value)
    return decode(value.encode("latin-1"), None, otherwise=body_charset)


def parameters(value: str) -> dict[str, str]:
    """The undecoded parameters of a field by their lower-case names. The first of a name wins."""
    if "=" not in value:
        return {}
    return {
        name.lower(): _QUOTED_PAIR.sub(r"\1", quoted)
        if "\\" in quoted
        else quoted or bare.strip(" \t")
        for name, quoted, bare in reversed(_PARAMETER.findall(value))
    }


def parameter_text(found: dict[str, str], name: str, body_charset: str | None) -> str:
    """One parameter as text. Its extended form (RFC 2231) wins over its plain one."""
    pieces = _pieces(found, name)
    if not pieces:
        return decode_words(decode_raw(found.get(name, ""), body_charset))
    label = None
    first, extended = pieces[0]
    if extended and first.count("'") >= 2:
        label, _language, first = first.split("'", 2)
        pieces[0] = first, True
    # A break between pieces may fall inside a character, so the bytes are joined first.
    data = b"".join(
        unquote_to_bytes(piece.encode("latin-1")) if extended else piece.encode("latin-1")
        for piece, extended in pieces
    )
    return decode_words(decode(data, label, otherwise=body_charset))


def _pieces(found: dict[str, str], name: str) -> list[tuple[str, bool]]:
    """The pieces of an RFC 2231 parameter in order, each with whether it is percent-encoded."""
    if whole := found.get(f"{name}*"):
        return [(whole, True)]
    pieces = []
    for number in range(len(found) + 1):
        if f"{name}*{number}*" in found:
            pieces.append((found[f"{name}*{number}*"], True))
        elif f"{name}*{number}" in found:
            pieces.append((found[f"{name}*{number}"], False))
    return pieces
