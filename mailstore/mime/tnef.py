"""Outlook's winmail.dat (MS-OXTNEF): a message's text and files as length-prefixed attributes."""

import struct
from contextlib import suppress
from dataclasses import dataclass, field

from mailstore.mime.charsets import decode

SIGNATURE = b"\x78\x9f\x3e\x22"
MEDIA_TYPE = "application/ms-tnef"

# Attributes, without the half of their number that gives the type.
_BODY, _FILE_DATA, _FILE_TITLE = 0x800C, 0x800F, 0x8010
_NEXT_FILE, _MESSAGE_PROPERTIES, _FILE_PROPERTIES, _CODE_PAGE = 0x9002, 0x9003, 0x9005, 0x9007
# MAPI properties (MS-OXPROPS), and their types.
_TEXT, _RTF, _HTML, _HTML_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE
_DISPLAY_NAME, _DATA, _SHORT_NAME, _LONG_NAME = 0x3001, 0x3701, 0x3704, 0x3707
_MIME_TYPE, _CONTENT_ID, _FIRST_NAMED = 0x370E, 0x3712, 0x8000
_OBJECT, _STRING, _UNICODE, _BINARY, _MULTIPLE = 0x0D, 0x1E, 0x1F, 0x102, 0x1000
_WIDTHS = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, 0x40: 8, 0x48: 16}  # the other types take 4 bytes
_GUID_BYTES = 16
_CHARSETS = {
    20127: "us-ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    50220: "iso-2022-jp",
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
    **{28590 + part: f"iso-8859-{part}" for part in range(1, 16)},
}

_Properties = dict[int, tuple[int, bytes]]  # each with its type


@dataclass(frozen=True, slots=True)
class File:
    name: str
    content_type: str
    cid: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Contents:
    text: str
    html: str
    compressed_rtf: bytes
    files: list[File]
    is_whole: bool


@dataclass(slots=True)
class _Found:
    message: _Properties = field(default_factory=dict)
    files: list[_Properties] = field(default_factory=list)
    charset: str | None = None


class _Damaged(Exception):
    """The data ends inside a value."""


class _Reader:
    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def take(self, length: int, *, padded: bool = False) -> bytes:
        start, self.position = self.position, self.position + length
        if self.position > len(self.data):
            raise _Damaged
        self.position += -length % 4 if padded else 0
        return self.data[start : start + length]

    def number(self) -> int:
        return int.from_bytes(self.take(4), "little")


def read(data: bytes, *, max_files: int) -> Contents:
    """Of a damaged file, what comes before the damage."""
    found, is_whole = _Found(), False
    with suppress(_Damaged):
        is_whole = _read_attributes(_Reader(data, len(SIGNATURE) + 2), found, max_files)
    message, charset = found.message, found.charset
    html_charset = _charset(message[_HTML_CODE_PAGE][1]) if _HTML_CODE_PAGE in message else charset
    files = [_file(each, charset) for each in found.files if _DATA in each]
    return Contents(
        _text(message, _TEXT, charset),
        _text(message, _HTML, html_charset),
        message[_RTF][1] if _RTF in message else b"",
        files,
        is_whole,
    )


def _read_attributes(reader: _Reader, found: _Found, max_files: int) -> bool:
    """Whether all were read. A few stray bytes at the end are common."""
    while len(reader.data) - reader.position >= 11:
        _level, name, _type, length = struct.unpack("<BHHI", reader.take(9))
        value = reader.take(length)
        reader.take(2)  # the checksum
        if name == _CODE_PAGE:
            found.charset = _charset(value)
        elif name == _BODY:
            found.message[_TEXT] = _STRING, value
        elif name == _MESSAGE_PROPERTIES:
            _read_properties(_Reader(value), found.message)
        elif name == _NEXT_FILE:
            if len(found.files) >= max_files:
                return False
            found.files.append({})
        elif found.files and name == _FILE_TITLE:
            found.files[-1][_SHORT_NAME] = _STRING, value
        elif found.files and name == _FILE_DATA:
            found.files[-1][_DATA] = _BINARY, value
        elif found.files and name == _FILE_PROPERTIES:
            _read_properties(_Reader(value), found.files[-1])
    return True


def _read_properties(reader: _Reader, into: _Properties) -> None:
    for _ in range(reader.number()):
        kind, name = struct.unpack("<HH", reader.take(4))
        if name >= _FIRST_NAMED:
            reader.take(_GUID_BYTES)
            has_string_name, number = reader.number(), reader.number()
            if has_string_name:
                reader.take(number, padded=True)
        is_multiple, kind = kind & _MULTIPLE, kind & ~_MULTIPLE
        if kind in (_OBJECT, _STRING, _UNICODE, _BINARY):
            for _ in range(reader.number()):
                value = reader.take(reader.number(), padded=True)
                into[name] = kind, value[_GUID_BYTES:] if kind == _OBJECT else value
        else:
            count = reader.number() if is_multiple else 1
            into[name] = kind, reader.take(count * _WIDTHS.get(kind, 4))


def _file(properties: _Properties, charset: str | None) -> File:
    names = (_text(properties, each, charset) for each in (_LONG_NAME, _SHORT_NAME, _DISPLAY_NAME))
    return File(
        next(filter(None, names), ""),
        _text(properties, _MIME_TYPE, charset),
        _text(properties, _CONTENT_ID, charset),
        properties[_DATA][1],
    )


def _text(properties: _Properties, name: int, charset: str | None) -> str:
    kind, value = properties.get(name, (_STRING, b""))
    return decode(value, "utf-16-le" if kind == _UNICODE else charset).replace("\r", "")


def _charset(code_page: bytes) -> str:
    number = int.from_bytes(code_page[:4], "little")
    return _CHARSETS.get(number, f"cp{number}")
