"""The tokens of RFC 5228 section 8.1. A line may end in LF, but within a string it ends in CRLF."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from mailstore.sieve.errors import ScriptError, quoted
from mailstore.sieve.limits import MAX_NUMBER, MAX_SCRIPT_BYTES

_TOKEN = re.compile(
    rb"""
      (?P<space>[ \t\n]++|\#[^\n]*+|/\*.*?\*/)
    | "(?P<string>(?>[^"\\]++|\\.)*+)"
    | (?P<text>text:)
    | (?P<word>[a-z_]\w*+)
    | (?P<tag>:[a-z_]\w*+)
    | (?P<number>\d++[kmg]?)
    | (?P<mark>[][(){},;])
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_TEXT_START = re.compile(rb"[ \t]*+(?:#[^\n]*+)?\n")
_TEXT_END = re.compile(rb"^\.$", re.MULTILINE)
_STUFFED_DOT = re.compile(rb"^\.(?=\.)", re.MULTILINE)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)
_FORBIDDEN = re.compile(rb"[\0\r]")
_SHIFTS = {b"k": 10, b"m": 20, b"g": 30}


class Token(NamedTuple):
    kind: str  # string, word, tag, number, end, or the punctuation mark itself
    line: int
    text: bytes = b""
    number: int = 0


def tokens(source: bytes) -> Iterator[Token]:
    source = _normalised(source)
    position, line, last_line = 0, 1, 1
    while position < len(source):
        found = _TOKEN.match(source, position)
        if found is None:
            raise ScriptError(line, _why_no_token(source[position : position + 4]))
        kind, end = found.lastgroup, found.end()
        if kind == "string":
            text = _ESCAPE.sub(rb"\1", found[kind]) if b"\\" in found[kind] else found[kind]
            yield Token(kind, line, text.replace(b"\n", b"\r\n"))
        elif kind == "text":
            text, end = _multi_line(source, end, line)
            yield Token("string", line, text)
        elif kind == "word" or kind == "tag":
            yield Token(kind, line, found[0].lower())
        elif kind == "number":
            yield Token(kind, line, number=_number(found[0].lower(), line))
        elif kind == "mark":
            yield Token(found[0].decode(), line)
        line += source.count(b"\n", position, end)
        if kind != "space":
            last_line = line
        position = end
    yield Token("end", last_line)


def _normalised(source: bytes) -> bytes:
    if len(source) > MAX_SCRIPT_BYTES:
        raise ScriptError(1, f"the script is larger than {MAX_SCRIPT_BYTES} bytes")
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ScriptError(1, "the script is in UTF-16; save it as UTF-8")
    source = source.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if found := _FORBIDDEN.search(source):
        what = "a NUL character" if found[0] == b"\0" else "a carriage return without a line feed"
        raise ScriptError(source.count(b"\n", 0, found.start()) + 1, f"{what} is not allowed")
    return source


def _why_no_token(start: bytes) -> str:
    if start.startswith(b'"'):
        return "this string has no closing quote"
    if start.startswith(b"/*"):
        return 'this comment has no closing "*/"'
    letter = start.decode(errors="replace")[0]
    if letter in "'‘’“”„":
        return f'a string needs plain double quotes ("), not {letter}'
    return f"unexpected character {quoted(letter) if letter.isprintable() else ascii(letter)}"


def _multi_line(source: bytes, position: int, line: int) -> tuple[bytes, int]:
    start = _TEXT_START.match(source, position)
    if start is None:
        raise ScriptError(line, 'the text must begin on the line after "text:"')
    end = _TEXT_END.search(source, start.end())
    if end is None:
        raise ScriptError(line, "this text does not end: it needs a line with only a dot")
    text = _STUFFED_DOT.sub(b"", source[start.end() : end.start()])
    return text.replace(b"\n", b"\r\n"), end.end()


def _number(written: bytes, line: int) -> int:
    digits = written.rstrip(b"kmg").lstrip(b"0") or b"0"
    number = int(digits[:30]) << _SHIFTS.get(written[-1:], 0)
    if number > MAX_NUMBER:
        raise ScriptError(line, "this number is too large")
    return number
